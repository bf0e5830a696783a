"""A detached job on workers that share no network stack and no files, under random kills and a partition.

It needs root and iproute2, and keeps to namespaces of its own. From the repository's root:

    unshare --net --mount python -m tests.soak PHOTOS [--count N] [--seed N]
"""

import os
import random
import socket
import subprocess
import time
from contextlib import ExitStack

import scenedex
from benchmarks.common import arguments, linked, photos_in, scratch
from scenedex_storage.store import open_store
from tests.relay import Relay
from tests.scenes import contents
from tests.services import DUMMY_AWS, S3, Redis, Worker

HUB, HOSTS, PARTITION_SECONDS = "10.77.0.1", 3, 35


def shell(*lines):
    for line in lines:
        subprocess.run(line.split(), check=True)


def make_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare --net --mount`"
    shell("mount -t tmpfs none /run", "ip link set lo up", "ip link add hub type bridge")
    shell(f"ip address add {HUB}/24 dev hub", "ip link set hub up")
    for n in range(HOSTS):
        shell(f"ip netns add host{n}", f"ip link add wire{n} type veth peer name wire netns host{n}")
        shell(f"ip link set wire{n} master hub up", f"ip -n host{n} address add 10.77.0.{n + 2}/24 dev wire")
        shell(f"ip -n host{n} link set wire up")


def soak(given, work, stack):
    source = linked(photos_in(given.photos), given.count, work / "photos")
    scenedex.index(source, work / "reference")
    s3, redis = stack.enter_context(S3(work)), stack.enter_context(Redis(work))
    endpoint, broker = (stack.enter_context(Relay(each.port, host=HUB)).endpoint for each in (s3, redis))
    os.environ.update(DUMMY_AWS, AWS_ENDPOINT_URL=endpoint)
    for path in source.iterdir():
        open_store("s3://scenedex/photos").write(path.name, path.read_bytes())
    # Each start of a worker hides all that this script has written behind an empty file system.
    private = {"SCENEDEX_CACHE": str(work), "HF_HOME": str(work), "TMPDIR": str(work)}
    hide = ["sh", "-c", f'mount -t tmpfs none {work} && exec "$@"', "worker"]
    workers = [
        stack.enter_context(
            Worker(
                broker.replace("http", "redis"),
                work / f"{n}.log",
                environment=private,
                prefix=["ip", "netns", "exec", f"host{n}", *hide],
            )
        )
        for n in range(HOSTS)
    ]
    index, chance = "s3://scenedex/index", random.Random(given.seed)
    scenedex.index("s3://scenedex/photos", index, broker=redis.url, detach=True)
    for turn in range(100):
        time.sleep(chance.uniform(8, 20))
        if (status := scenedex.status(index)).state not in ("queued", "running"):
            break
        n, fault = chance.randrange(HOSTS), {1: "partition", 3: "Redis killed"}.get(turn, "worker killed")
        print(f"{status.indexed} indexed, {status.state}: {fault}", flush=True)
        if fault == "partition":
            shell(f"ip link set wire{n} down")
            time.sleep(PARTITION_SECONDS)
            shell(f"ip link set wire{n} up")
        else:
            (victim := redis if fault == "Redis killed" else workers[n]).kill()
            victim.start()
    assert (status.state, status.failed) == ("done", 0), status
    assert contents(index) == contents(work / "reference")
    print(f"The {status.indexed} photos are indexed exactly as by an undisturbed run.")


if __name__ == "__main__":
    options = arguments(__doc__, "photos", count=3000, seed=0)
    make_network()
    with scratch() as folder, ExitStack() as running:
        soak(options, folder, running)
