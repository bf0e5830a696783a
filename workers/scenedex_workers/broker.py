"""Redis, as the orchestrator, the workers and Flower share it. Losing all that it holds loses no result."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from celery import Celery
from redis.backoff import NoBackoff
from redis.retry import Retry

from scenedex_storage.errors import ScenedexError, UnavailableError, UsageError
from scenedex_workers.stages.messages import Report

WORKER_SILENCE = 20
"""Seconds without a beat after which a worker's tasks are sent again."""
JOB_SILENCE = 120
"""Seconds without a beat after which a job's queued tasks are dropped."""
MAIL_SECONDS = 6 * 3600
WORKERS, JOBS = "scenedex:workers", "scenedex:jobs"


class Presence(TypedDict):
    """What a worker says of itself with each beat."""

    slots: int
    stages: list[str]
    tasks: list[str]


def queue_of(stage: str) -> str:
    """The Celery queue of a stage, which is also the name of its list in Redis."""
    return f"scenedex.{stage}"


class Broker:
    """A connection. `name` is the address without its secrets, and is all that messages show."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url.strip())
            if parts.scheme not in ("redis", "rediss") or not parts.hostname:
                raise ValueError(parts.scheme)
            database = int(parts.path.strip("/") or 0)
            self.name = f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}/{database}"
            # Left to itself, kombu would not check a server's certificate.
            checked = {"ssl_cert_reqs": "required"} if parts.scheme == "rediss" else {}
            query = urlencode(checked | dict(parse_qsl(parts.query)), safe="/")
            self.url = parts._replace(path=f"/{database}", query=query).geturl()
            self.redis: Any = redis.Redis.from_url(
                self.url, socket_timeout=10, socket_connect_timeout=5, retry=Retry(NoBackoff(), 1)
            )
        except ValueError:
            raise UsageError(
                "a broker is redis://[:password@]host:port/db, or rediss:// for TLS; "
                "percent-encode any / # ? or @ in the password"
            ) from None

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn Redis's errors into ours."""
        try:
            yield
        except redis.AuthenticationError:
            raise ScenedexError(f"the broker {self.name} refused the password: check its URL") from None
        except (redis.RedisError, OSError) as error:
            raise UnavailableError(
                f"cannot use the broker {self.name} ({str(error).rstrip('.')}): "
                "check the URL, or start one with `scenedex cluster`"
            ) from None

    def check(self) -> None:
        """Raise unless Redis answers."""
        with self.explained():
            try:
                self.redis.ping()
            except TypeError:
                raise UsageError(f"the URL of the broker {self.name} has an unknown option") from None

    def celery(self) -> Celery:
        """An app for this broker. Results go back as reports, so there is no result backend."""
        app = Celery("scenedex", set_as_current=False)
        app.conf.update(
            # Celery lets CELERY_BROKER_URL in the environment override `broker_url`, but not these.
            broker_read_url=self.url,
            broker_write_url=self.url,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 10},
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
        )
        return app

    def beat(self, group: str, name: str, news: object, seconds: int) -> bool:
        """Show a worker or a job to be alive. Returns whether Redis still knew it."""
        with self.redis.pipeline(transaction=False) as pipe:
            pipe.set(f"{group}:{name}", json.dumps(news), ex=seconds, get=True).sadd(group, name)
            return pipe.execute()[0] is not None

    def leave(self, group: str, name: str) -> None:
        """The opposite of `beat`."""
        self.redis.delete(f"{group}:{name}")

    def alive(self, group: str) -> dict[str, Any]:
        """The latest news of each live member of WORKERS or JOBS."""
        names = sorted(name.decode() for name in self.redis.smembers(group))
        news = dict(zip(names, self.redis.mget([f"{group}:{name}" for name in names]), strict=True))
        if gone := [name for name in names if news[name] is None]:
            self.redis.srem(group, *gone)
        return {name: json.loads(text) for name, text in news.items() if text}

    def report(self, job: str, report: Report) -> bool:
        """Tell a job's orchestrator of a task. Returns whether there is one."""
        key = f"scenedex:reports:{job}"
        with self.redis.pipeline(transaction=False) as pipe:
            pipe.rpush(key, json.dumps(report)).expire(key, JOB_SILENCE).exists(f"{JOBS}:{job}")
            return bool(pipe.execute()[-1])

    def reports(self, job: str, timeout: float) -> list[Report]:
        """Take a job's reports, waiting for the first."""
        key = f"scenedex:reports:{job}"
        first = self.redis.blpop([key], timeout) if timeout else None
        texts = [*(first or ())[1:], *(self.redis.lpop(key, 1000) or ())]
        return [json.loads(text) for text in texts]

    def clock_offset(self) -> float:
        """What to add to this machine's time to get Redis's, which all orchestrators then share."""
        seconds, micros = self.redis.time()
        return float(seconds + micros / 1e6 - time.time())


class RedisMailbox:
    """Where islands on different workers exchange populations."""

    def __init__(self, broker: Broker) -> None:
        self._broker = broker

    def post(self, key: str, data: bytes) -> None:
        with self._broker.explained():
            self._broker.redis.set(f"scenedex:mail:{key}", data, ex=MAIL_SECONDS)

    def collect(self, keys: Sequence[str]) -> list[bytes | None]:
        with self._broker.explained():
            return list(self._broker.redis.mget([f"scenedex:mail:{key}" for key in keys]))

    def discard(self, keys: Sequence[str]) -> None:
        with self._broker.explained():
            self._broker.redis.delete(*(f"scenedex:mail:{key}" for key in keys))
