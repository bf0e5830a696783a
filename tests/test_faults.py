"""Whatever is killed on the way, a job ends with the index of an undisturbed run."""

import os
import shutil
import signal
import threading
import time

import psutil
import pytest

import scenedex
from scenedex.cluster.runner import CeleryRunner
from scenedex_storage.errors import MissingError
from scenedex_storage.manifest import read_manifest, swap_manifest
from scenedex_storage.store import open_store
from tests.relay import Relay
from tests.scenes import contents, run
from tests.services import wait_until


@pytest.fixture
def start(spawn, unseen_set, model, tmp_path):
    """Starts the reference job, and returns when its first features have been stored."""

    def start(*options):
        job = spawn("index", unseen_set / "images", tmp_path / "index", "--model", model, *options)
        wait_until(lambda: any(tmp_path.glob("index/batches/*/*.features")))
        assert job.popen.poll() is None
        return job

    return start


@pytest.fixture
def ends_whole(reference, tmp_path):
    def check(job=None, seconds=120):
        assert job is None or job.popen.wait(seconds) == 0, job.output()
        assert contents(tmp_path / "index") == contents(reference)

    return check


def children(process):
    return psutil.Process(process.popen.pid).children()


def freeze_in_a_task(process):
    """Stop a worker's children just after it has taken a task."""
    taken = process.output().count("] received")
    wait_until(lambda: process.output().count("] received") > taken)
    for child in (frozen := children(process)):
        child.suspend()
    return frozen


def test_a_killed_child_of_the_local_pool(start, ends_whole):
    job = start("--workers", "1")
    children(job)[0].kill()
    ends_whole(job)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_local_job_resumes(start, ends_whole, unseen_set, tmp_path, number, status):
    job = start("--workers", "1")
    pool = children(job)
    job.popen.send_signal(number)
    assert job.popen.wait(30) == status and "Traceback" not in job.output()
    wait_until(
        lambda: not any(each.is_running() and each.status() != "zombie" for each in pool), 10, [psutil.Error]
    )
    assert scenedex.status(tmp_path / "index").state == "interrupted"
    run("index", unseen_set / "images", tmp_path / "index", "--workers", "1")
    ends_whole()


def test_a_job_killed_before_its_first_beat_is_interrupted(reference, tmp_path):
    store = open_store(shutil.copytree(reference, tmp_path / "index"))
    manifest, version = read_manifest(store)
    manifest["job"]["state"] = "queued"
    swap_manifest(store, manifest, version)
    assert scenedex.status(store.url).state == "interrupted"


def test_a_killed_child_of_a_worker_then_a_killed_orchestrator(redis, worker, start, ends_whole):
    only = worker()
    job = start("--broker", redis.url)
    for child in freeze_in_a_task(only):
        child.kill() if "spawn_main" in " ".join(child.cmdline()) else child.resume()
    wait_until(lambda: "SIGKILL" in only.output())
    job.kill()
    ends_whole(start("--broker", redis.url))


def test_a_dead_workers_batches_run_elsewhere_within_a_minute(redis, worker, start, ends_whole):
    doomed = worker()
    job = start("--broker", redis.url)
    freeze_in_a_task(doomed)
    time.sleep(1.5)  # Its last beat names the task, which is the slowest loss to notice.
    doomed.kill()
    worker()
    ends_whole(job, seconds=60)


def test_redis_killed_with_all_its_data(redis, worker, start, ends_whole):
    worker()
    job = start("--broker", redis.url)
    redis.kill()
    wait_until(lambda: "is not taking tasks" in job.output())
    redis.start()
    ends_whole(job)


def test_every_task_delivered_twice(redis, worker, unseen_set, model, ends_whole, tmp_path, monkeypatch):
    for each in [worker(), worker()]:
        each.ready()
    publish = CeleryRunner._publish
    monkeypatch.setattr(CeleryRunner, "_publish", lambda self, task: [publish(self, task) for _ in range(2)])
    scenedex.index(unseen_set / "images", tmp_path / "index", model=model, broker=redis.url)
    ends_whole()


def test_s3_down_for_thirty_seconds(s3, s3_server, spawn, unseen_set, model, reference):
    with Relay(s3_server.port) as relay:
        job = spawn(
            "index",
            unseen_set / "images",
            s3,
            "--model",
            model,
            "--workers",
            1,
            AWS_ENDPOINT_URL=relay.endpoint,
        )
        wait_until(lambda: scenedex.status(s3).state == "running", errors=[MissingError])
        relay.down = True
        time.sleep(30)
        assert job.popen.poll() is None, job.output()
        relay.down = False
        assert job.popen.wait(120) == 0, job.output()
    assert contents(s3) == contents(reference)


def test_a_full_disk_stops_the_job_and_loses_nothing(unseen_set, model, ends_whole, tmp_path):
    # The job's processes write to /dev/full, the kernel's own full disk, once the index holds some batches.
    (tmp_path / "sitecustomize.py").write_text(
        "import glob, os, sys\n"
        "from fnmatch import fnmatch\n"
        "def fill(event, arguments):\n"
        f"    if event == 'open' and fnmatch(str(arguments[0]), {str(tmp_path / '*.partial')!r}):\n"
        f"        if len(glob.glob({str(tmp_path / 'index/batches/*/*.graphs')!r})) > 1:\n"
        "            os.symlink('/dev/full', arguments[0])\n"
        "sys.addaudithook(fill)\n"
    )
    command = ["index", unseen_set / "images", tmp_path / "index", "--model", model, "--workers", 1]
    assert "free some space" in run(*command, status=1, PYTHONPATH=str(tmp_path)).stderr
    run(*command)
    ends_whole()


def test_a_photo_that_hangs_is_isolated_and_can_be_retried(photos, model, tmp_path, monkeypatch):
    from scenedex.jobs.listing import Source

    # After it has been listed, the photo turns into a pipe that nobody writes to: reading it never returns.
    stuck, entries = photos / "102.jpg", Source.entries
    data = stuck.read_bytes()

    def list_then_swap(self, index):
        listed = list(entries(self, index))
        stuck.unlink()
        os.mkfifo(stuck)
        return iter(listed)

    with monkeypatch.context() as patch:
        patch.setattr(Source, "entries", list_then_swap)
        patch.setenv("SCENEDEX_PHOTO_TIMEOUT", "3")
        status = scenedex.index(photos, tmp_path / "index", model=model, workers=2)
    assert (status.indexed, status.failed) == (5, 1)
    (failure,) = scenedex.failures(tmp_path / "index")
    assert (failure.photo, failure.stage, failure.cause) == (
        "102.jpg",
        "segment",
        "the photo took more than 3 s",
    )
    stuck.unlink()
    stuck.write_bytes(data)
    assert scenedex.retry(tmp_path / "index", workers=1).indexed == 6


def test_readers_see_whole_snapshots_while_a_job_runs(unseen_set, model, tmp_path, monkeypatch):
    monkeypatch.setattr("scenedex.jobs.lease.BEAT", 0.05)
    monkeypatch.setattr("scenedex.jobs.publisher.MIN_INTERVAL", 0)
    job = threading.Thread(
        target=scenedex.index, args=(unseen_set / "images", tmp_path), kwargs={"model": model, "workers": 1}
    )
    job.start()
    index, totals = wait_until(lambda: scenedex.open(tmp_path), errors=[MissingError]), []
    while job.is_alive():
        hits = index.search("sky")
        assert len({hit.photo for hit in hits}) == hits.total
        totals.append(hits.total)
        time.sleep(0.05)
    assert totals == sorted(totals) and any(0 < total < 48 for total in totals)
