import os
import shutil
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

import scenedex
from tests import scenes, services

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
for name in list(os.environ):
    if name.startswith(("AWS_", "CELERY_", "SCENEDEX_")) and name != "SCENEDEX_TEST_DATA":
        del os.environ[name]
os.environ.update(services.DUMMY_AWS, AWS_ENDPOINT_URL="http://127.0.0.1:9", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["SCENEDEX_CACHE"] = str(Path(__file__).parents[1] / ".services/cache")


def require(*programs):
    """The path of one of the programs. Without it a test is skipped, except in CI."""
    found = next(filter(None, map(shutil.which, programs)), None)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{programs[0]} is not on PATH")
    return found


@pytest.fixture(scope="session")
def s3_server():
    require("weed")
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory() as folder, services.S3(Path(folder)) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The URL of an empty prefix."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.endpoint)
    return f"s3://scenedex/{uuid.uuid4().hex[:8]}"


@pytest.fixture
def redis(tmp_path):
    require("redis-server")
    with services.Redis(tmp_path, password="hunter2-secret") as server:
        yield server


@pytest.fixture
def spawn(tmp_path):
    """Starts `scenedex` commands in the background."""
    with ExitStack() as stack:
        yield lambda *arguments, **environment: stack.enter_context(
            services.Process(
                [*services.SCENEDEX, *arguments], tmp_path / f"{uuid.uuid4().hex}.log", environment
            )
        )


@pytest.fixture
def worker(redis, tmp_path):
    """Starts workers of one process each."""
    with ExitStack() as stack:
        yield lambda *options, **environment: stack.enter_context(
            services.Worker(
                redis.url, tmp_path / f"{uuid.uuid4().hex}.log", *options, environment=environment
            )
        )


@pytest.fixture(scope="session")
def training_set(tmp_path_factory):
    return scenes.write_scenes(tmp_path_factory.mktemp("training"), range(9))


@pytest.fixture(scope="session")
def unseen_set(tmp_path_factory):
    return scenes.write_scenes(tmp_path_factory.mktemp("unseen"), range(100, 148))


@pytest.fixture(scope="session")
def model(training_set, tmp_path_factory):
    """Its context model is the 2010 one, which leaves the islands work on nearly every photo."""
    path = tmp_path_factory.mktemp("model") / "scenes.model"
    scenedex.train(training_set, path, detail="fast", context="2010", workers=1)
    return path


@pytest.fixture(scope="session")
def reference(unseen_set, model, tmp_path_factory):
    """The index of an undisturbed local run."""
    path = tmp_path_factory.mktemp("reference") / "index"
    scenedex.index(unseen_set / "images", path, model=model, workers=1)
    return path


@pytest.fixture
def photos(unseen_set, tmp_path):
    """Six photos that a test may change."""
    (tmp_path / "photos").mkdir()
    for path in sorted((unseen_set / "images").iterdir())[:6]:
        shutil.copy2(path, tmp_path / "photos")
    return tmp_path / "photos"
