"""The deployment files, checked by their own tools, and their commands run without containers."""

import json
import os
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import kubernetes_validate
import redis
import yaml

import scenedex
from scenedex_storage.store import open_store
from scenedex_workers.broker import queue_of
from scenedex_workers.stages.messages import STAGES
from tests.conftest import require
from tests.scenes import run
from tests.services import DUMMY_AWS, S3, SCENEDEX, Process, free_ports, wait_until

DEPLOY = Path(__file__).parents[1] / "deploy"
SECRETS = {
    "REDIS_PASSWORD": "a1b2c3",
    "S3_ACCESS_KEY": DUMMY_AWS["AWS_ACCESS_KEY_ID"],
    "S3_SECRET_KEY": DUMMY_AWS["AWS_SECRET_ACCESS_KEY"],
    "FLOWER_AUTH": "ann:d4e5",
}


def compose(secrets):
    command = [
        require("docker-compose"),
        "--env-file",
        os.devnull,
        "-f",
        DEPLOY / "compose.yaml",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | secrets)


def test_compose_has_no_default_secrets():
    for missing in SECRETS:
        assert missing in compose(SECRETS | {missing: ""}).stderr


def test_composes_commands_make_a_working_cluster(photos, model, tmp_path, tmp_path_factory, monkeypatch):
    """Only addresses and folders are changed: to loopback, free ports and temporary ones."""
    require("weed"), require("redis-server")
    services, (port, flower_port) = json.loads(compose(SECRETS).stdout)["services"], free_ports(2)

    def start(name, program, *options):
        command = [part.replace("$$", "$") for part in services[name]["command"]]
        environment = {
            key: value.replace("redis:6379", f"127.0.0.1:{port}").replace("http://s3:8333", s3.endpoint)
            for key, value in services[name]["environment"].items()
        }
        return stack.enter_context(
            Process([*program, *command, *options], tmp_path / f"{name}.log", environment)
        )

    with ExitStack() as stack:
        flags = [flag.replace("0.0.0.0", "127.0.0.1") for flag in services["s3"]["command"][1:]]
        s3 = stack.enter_context(S3(tmp_path_factory.mktemp("s3"), flags))
        assert (
            httpx.get(services["s3"]["healthcheck"]["test"][-1].replace("8333", str(s3.port))).status_code
            == 200
        )
        start("redis", [], "--bind", "127.0.0.1", "--port", port, "--dir", tmp_path)
        url = f"redis://:a1b2c3@127.0.0.1:{port}/0"
        client = stack.enter_context(redis.Redis.from_url(url))
        assert wait_until(lambda: client.config_get("appendonly"), errors=[redis.RedisError]) == {
            "appendonly": "yes"
        }
        check = services["worker"]["healthcheck"]["test"][2:]
        run(*check, status=1, SCENEDEX_BROKER=url)
        start("worker", SCENEDEX)
        start("flower", SCENEDEX, "--host", "127.0.0.1", "--port", flower_port)
        monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
        open_store("s3://scenedex/photos").write("a.jpg", (photos / "100.jpg").read_bytes())
        assert (
            scenedex.index("s3://scenedex/photos", "s3://scenedex/index", model=model, broker=url).indexed
            == 1
        )
        run(*check, SCENEDEX_BROKER=url)
        probe = services["flower"]["healthcheck"]["test"][-1].replace("5555", str(flower_port))
        subprocess.run([SCENEDEX[0], "-c", probe], check=True)


def test_kubernetes_manifests():
    files = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["resources"]
    for manifest in (
        each for name in files for each in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
    ):
        if manifest["kind"] == "ScaledObject":
            assert [each["metadata"]["listName"] for each in manifest["spec"]["triggers"]] == [
                *map(queue_of, STAGES)
            ]
        elif "keda.sh" not in manifest["apiVersion"]:
            kubernetes_validate.validate(manifest, kubernetes_validate.latest_version(), strict=True)
        if manifest["kind"] == "Deployment":
            run(*manifest["spec"]["template"]["spec"]["containers"][0]["args"], "--help")


def test_the_image_does_not_run_as_root():
    users = [
        shlex.split(line)[1]
        for line in (DEPLOY / "Dockerfile").read_text().splitlines()
        if line.startswith("USER")
    ]
    assert int(users[-1]) > 0
