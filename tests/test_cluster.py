"""Real Redis, real workers and a real S3 server."""

import re
import signal
import subprocess

import httpx
import psutil
import pytest

import scenedex
from scenedex_storage.store import open_store
from scenedex_workers.broker import WORKERS, Broker
from tests.conftest import require
from tests.scenes import contents, run
from tests.services import Process, Worker, free_ports, wait_until


def upload(folder, url):
    for path in folder.iterdir():
        open_store(url).write(path.name, path.read_bytes())
    return url


def flower_address(process):
    return wait_until(lambda: re.search(r"Flower is at (\S+)", process.output()))[1]


def test_two_workers_on_s3_match_the_local_run_and_show_in_flower(
    s3, redis, worker, spawn, unseen_set, model, reference, tmp_path
):
    source = upload(unseen_set / "images", f"{s3}/photos")
    flower = spawn("flower", "--port", "0", SCENEDEX_BROKER=redis.url)
    # With an empty cache and no hub, the weights can only come from storage.
    offline = {
        "SCENEDEX_CACHE": str(tmp_path / "cache"),
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    workers = [each.ready() for each in [worker(**offline), worker(**offline)]]
    address = flower_address(flower)
    job = spawn("index", source, f"{s3}/index", "--model", model, "--broker", redis.url)
    metrics = wait_until(
        lambda: re.search(
            r'(?s).*scenedex_photos\{job="\w+",state="pending"\}.*', httpx.get(f"{address}metrics").text
        )
    )[0]
    assert "scenedex_queue_depth" in metrics and "scenedex_photos_per_second" in metrics
    assert job.popen.wait(120) == 0, job.output()
    assert contents(f"{s3}/index") == contents(reference)
    assert scenedex.open(f"{s3}/index").search("car left of house") == scenedex.open(reference).search(
        "car left of house"
    )

    tasks = httpx.get(f"{address}api/tasks").json().values()
    steps = ("segment", "features", "label", "island", "index", "merge")
    assert {task["name"] for task in tasks} >= {f"scenedex.{step}" for step in steps}
    islands = [
        task
        for task in tasks
        if task["name"] == "scenedex.island" and "migrants_from" in (task["result"] or "")
    ]
    assert re.fullmatch(r"job \w+, batch \w+, \d+ photos, island \d, round 1", islands[0]["args"])
    assert any(task["worker"] not in task["result"] for task in islands), (
        "no migrant came from another worker"
    )
    assert redis.client.info("commandstats")["cmdstat_mget"]["calls"] >= len(islands)
    assert not redis.client.keys("scenedex:mail:*")

    pages = [httpx.get(f"{address}{page}").text for page in ("api/workers?refresh=1", "broker", "tasks")]
    assert "broker_url" in pages[0]
    logs = [each.output() for each in (*workers, flower, job)]
    assert not any(
        "hunter2" in text
        for text in [*pages, *logs, open_store(f"{s3}/index").read("manifest.json").decode()]
    )


def test_a_job_waits_for_its_workers_and_says_so(redis, worker, spawn, photos, model, tmp_path):
    job = spawn("index", photos, tmp_path / "index", "--model", model, "--broker", redis.url)
    wait_until(lambda: "no worker is listening" in job.output())
    first = worker("--stages", "segment,label,index")
    wait_until(lambda: "for features;" in job.output())
    worker("--stages", "features")
    assert job.popen.wait(120) == 0
    assert "scenedex.features[" not in first.output()
    assert scenedex.status(tmp_path / "index").indexed == 6


def test_detached_jobs_share_the_cluster_and_outlive_a_drained_worker(
    redis, worker, unseen_set, model, reference, tmp_path
):
    indexes = [tmp_path / "one", tmp_path / "two"]
    for index in indexes:
        assert (
            scenedex.index(unseen_set / "images", index, model=model, broker=redis.url, detach=True).state
            == "queued"
        )
    first = worker()
    wait_until(lambda: "scenedex.features[" in first.output())
    worker()
    first.popen.terminate()
    assert first.popen.wait(60) == 0
    assert first.output().count("] received") == first.output().count("] succeeded")
    for index in indexes:
        run("status", index, "--watch")
        assert contents(index) == contents(reference)
    wait_until(lambda: not redis.client.smembers("scenedex:detached"))


def test_a_running_job_excludes_another_and_can_be_cancelled(redis, spawn, photos, model, tmp_path):
    index = tmp_path / "index"
    job = spawn("index", photos, index, "--model", model, "--broker", redis.url)
    wait_until(lambda: "no worker is listening" in job.output())
    with pytest.raises(scenedex.ScenedexError, match="another job is running"):
        scenedex.index(photos, index)
    assert scenedex.gc(index).busy
    assert scenedex.cancel(index)
    assert job.popen.wait(30) == 1
    assert (scenedex.status(index).state, scenedex.status(index).pending) == ("cancelled", 6)


def test_training_on_workers_gives_the_same_model(redis, worker, training_set, model, tmp_path):
    worker()
    scenedex.train(
        training_set, tmp_path / "out/remote.model", detail="fast", context="2010", broker=redis.url
    )
    assert (tmp_path / "out/remote.model").read_bytes() == model.read_bytes()
    assert [path.name for path in (tmp_path / "out").rglob("*") if path.is_file()] == ["remote.model"]


def test_broker_errors_name_the_cause_and_not_the_password(redis, photos, model, tmp_path):
    causes = {
        redis.url.replace("hunter2", "hunter3"): (1, "refused the password"),
        "redis://:hunter2@127.0.0.1:9": (1, "cannot use the broker redis://127.0.0.1:9/0"),
        "redis://:hun/ter2@127.0.0.1:9": (2, "percent-encode"),
    }
    for url, (status, cause) in causes.items():
        error = run(
            "index", photos, tmp_path / "index", "--model", model, "--broker", url, status=status
        ).stderr
        assert cause in error and not re.search("ter[23]", error) and error.count("\n") == 1


def test_flower_needs_auth_beyond_loopback(redis, spawn):
    assert "needs a password" in run("flower", "--broker", redis.url, "--host", "0.0.0.0", status=2).stderr
    address = flower_address(
        spawn("flower", "--broker", redis.url, "--port", "0", SCENEDEX_FLOWER_AUTH="ann:pass,word")
    )
    assert httpx.get(f"{address}api/tasks").status_code == 401
    assert httpx.get(f"{address}api/tasks", auth=("ann", "pass,word")).status_code == 200
    assert (
        httpx.post(f"{address}api/task/send-task/scenedex.merge", auth=("ann", "pass,word")).status_code
        == 403
    )


def test_tls_checks_the_certificate(photos, model, tmp_path):
    key, certificate, (port,) = tmp_path / "key.pem", tmp_path / "cert.pem", free_ports(1)
    request = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1".split()
    )
    subprocess.run(
        [require("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    options = [
        "--bind",
        "127.0.0.1",
        "--port",
        0,
        "--save",
        "",
        "--tls-port",
        port,
        "--tls-auth-clients",
        "no",
    ]
    options += ["--tls-cert-file", certificate, "--tls-key-file", key]
    url = f"rediss://127.0.0.1:{port}/0"
    with Process([require("redis-server"), *options], tmp_path / "redis.log") as server:
        wait_until(lambda: "Ready to accept" in server.output())
        assert "CERTIFICATE_VERIFY_FAILED" in run("worker", "--broker", url, status=1).stderr
        url += f"?ssl_ca_certs={certificate}"
        with Worker(url, tmp_path / "worker.log"):
            run("index", photos, tmp_path / "index", "--model", model, "--broker", url)
    assert scenedex.status(tmp_path / "index").indexed == 6


def test_cluster_starts_and_stops_its_parts(spawn, photos, model, tmp_path):
    require("redis-server")
    port, flower_port = free_ports(2)
    cluster = spawn("cluster", "--workers", "1", "--port", port, "--flower-port", flower_port)
    try:
        url = wait_until(lambda: re.search(r"--broker (\S+)", cluster.output()))[1]
        assert scenedex.index(photos, tmp_path / "index", model=model, broker=url).indexed == 6
        assert httpx.get(flower_address(cluster)).status_code == 200
        assert len(Broker(url).alive(WORKERS)) == 1
    finally:
        parts = psutil.Process(cluster.popen.pid).children(recursive=True)
        cluster.popen.send_signal(signal.SIGINT)
        assert cluster.popen.wait(60) == 0
    wait_until(
        lambda: not any(part.is_running() and part.status() != "zombie" for part in parts), 10, [psutil.Error]
    )
