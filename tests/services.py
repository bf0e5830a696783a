"""Real servers and workers on loopback. Each is ended by its own process id."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import boto3
import botocore.config
import redis

from scenedex.network import listen

SCENEDEX = [sys.executable, "-m", "scenedex"]
DUMMY_AWS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing-secret",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(listen("127.0.0.1", 0)).getsockname()[1] for _ in range(count)]


def wait_until(condition, seconds=60, errors=()):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*errors):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s in vain")


class Process:
    """A command in a process group of its own, with its output in a file."""

    def __init__(self, command, log, environment=None):
        self.command, self.log, self.environment = list(map(str, command)), log, environment or {}
        self.start()

    def start(self):
        with open(self.log, "ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                stdout=log,
                stderr=log,
                env=os.environ | self.environment,
                start_new_session=True,
            )

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def output(self):
        return self.log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()


class Redis(Process):
    """It saves nothing, so a restart loses all."""

    def __init__(self, folder, password="", host="127.0.0.1"):
        (self.port,) = free_ports(1)
        self.url = f"redis://{f':{password}@' if password else ''}{host}:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        options = [
            "--bind",
            host,
            "--port",
            self.port,
            "--save",
            "",
            "--dir",
            folder,
            "--requirepass",
            password,
        ]
        super().__init__([shutil.which("redis-server"), *options], folder / "redis.log")

    def start(self):
        super().start()
        wait_until(self.client.ping, errors=[redis.RedisError])

    def kill(self):
        self.client.close()
        super().kill()


class S3(Process):
    """SeaweedFS, with the bucket `scenedex`. Our addresses and folders override any in `flags`."""

    def __init__(self, folder, flags=()):
        ports = iter(free_ports(8))
        options = [
            f"-{part}.port{kind}={next(ports)}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        self.port = int(options[0].partition("=")[2])
        self.endpoint = f"http://127.0.0.1:{self.port}"
        options += (
            "-ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none -filer -s3 "
            "-s3.port.iceberg=0 -volume.max=200 -master.volumeSizeLimitMB=512 -volume.preStopSeconds=0"
        ).split()
        options += [
            f"-dir={folder}",
            f"-filer.localSocket={folder}/f.sock",
            f"-s3.localSocket={folder}/s.sock",
        ]
        super().__init__([shutil.which("weed"), "server", *flags, *options], folder / "weed.log", DUMMY_AWS)
        try:
            wait_until(self._takes_two_writes, 120, [Exception])
        except BaseException:
            self.kill()
            raise

    def _takes_two_writes(self):
        socket.create_connection(("127.0.0.1", self.port)).close()
        keys = {name.lower(): DUMMY_AWS[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
        config = botocore.config.Config(retries={"total_max_attempts": 1})
        client = boto3.client("s3", "us-east-1", endpoint_url=self.endpoint, config=config, **keys)
        with suppress(client.exceptions.BucketAlreadyExists, client.exceptions.BucketAlreadyOwnedByYou):
            client.create_bucket(Bucket="scenedex")
        return all(client.put_object(Bucket="scenedex", Key=f"ready/{n}", Body=bytes(9000)) for n in range(2))


class Worker(Process):
    """`scenedex worker`, returned once it takes tasks."""

    def __init__(self, broker, log, *options, environment=None, prefix=()):
        command = [*prefix, *SCENEDEX, "worker", "--verbose", "--concurrency", "1", *options]
        super().__init__(command, log, {"SCENEDEX_BROKER": broker, **(environment or {})})

    def ready(self):
        wait_until(lambda: " ready." in self.output() or self.popen.poll() is not None)
        assert self.popen.poll() is None, self.output()
        return self
