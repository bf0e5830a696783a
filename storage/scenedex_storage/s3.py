"""A store under an S3 prefix."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import IO, Any

import boto3
from botocore import exceptions
from botocore.config import Config

from scenedex_storage.errors import ConflictError, DeniedError, MissingError, ScenedexError, UnavailableError
from scenedex_storage.store import Entry, Store

_CONFIG = Config(
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # boto3's default checksums break some S3-compatible servers. Content-MD5 is checked by all.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)
_PASSING = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)
_BAD_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken")


class S3Store(Store):
    """Configured as boto3 is: by the environment, profiles and roles."""

    def __init__(self, url: str, profile: str | None) -> None:
        self.url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        with self._explained(""):
            self._client = boto3.Session(profile_name=profile).client("s3", config=_CONFIG)

    def check(self) -> None:
        with self._explained(""):
            self._client.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        last = "" if length is None else start + length - 1
        return self._get(key, {"Range": f"bytes={start}-{last}"} if start or length else {})[0]

    def stat(self, key: str) -> Entry | None:
        with suppress(MissingError), self._explained(key):
            head = self._client.head_object(Bucket=self._bucket, Key=self._prefix + key)
            return _entry(key, head["ContentLength"], head["ETag"])
        return None

    def write(self, key: str, data: bytes) -> None:
        self._put(key, data, {})

    def upload(self, key: str, file: IO[bytes]) -> None:
        with self._explained(key):
            self._client.upload_fileobj(file, self._bucket, self._prefix + key)

    def read_versioned(self, key: str) -> tuple[bytes, str]:
        return self._get(key, {})

    def swap(self, key: str, data: bytes, version: str | None) -> str:
        return self._put(key, data, {"IfMatch": version} if version else {"IfNoneMatch": "*"})

    def delete(self, key: str) -> None:
        with self._explained(key):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def walk(self, folder: str = "", skip: Callable[[str], bool] = lambda key: False) -> Iterator[Entry]:
        prefix = self._prefix + (f"{folder}/" if folder else "")
        with self._explained(folder):
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=prefix
            ):
                for item in page.get("Contents", []):
                    key = item["Key"].removeprefix(self._prefix)
                    folders_then_file = accumulate(key.split("/"), "{}/{}".format)
                    if not item["Key"].endswith("/") and not any(map(skip, folders_then_file)):
                        yield _entry(key, item["Size"], item["ETag"])

    def _get(self, key: str, options: dict[str, Any]) -> tuple[bytes, str]:
        with self._explained(key):
            answer = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key, **options)
            return answer["Body"].read(), answer["ETag"]

    def _put(self, key: str, data: bytes, options: dict[str, Any]) -> str:
        checksum = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        with self._explained(key):
            return self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + key, Body=data, ContentMD5=checksum, **options
            )["ETag"]

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        where = self.locate(key) if key else self.url
        try:
            yield
        except exceptions.ClientError as error:
            code, status = (
                error.response["Error"].get("Code"),
                error.response["ResponseMetadata"]["HTTPStatusCode"],
            )
            if code == "NoSuchBucket":
                raise ScenedexError(
                    f"there is no bucket {self._bucket}: check the name, or create it"
                ) from None
            if status == 404:
                raise MissingError(f"{where} does not exist") from None
            if status in (409, 412):
                raise ConflictError(f"{where} was changed by another process") from None
            if (
                status >= 500
                or status in (408, 429)
                or code in ("RequestTimeout", "BadDigest", "ExpiredToken")
            ):
                raise UnavailableError(f"S3 answered {code} for {where}: try again later") from None
            kind = ScenedexError if code in _BAD_KEYS else DeniedError
            raise kind(
                f"S3 answered {code} for {where}: check the AWS credentials and their rights"
            ) from None
        except _PASSING:
            raise UnavailableError(
                f"cannot reach S3 for {where}: check the network and AWS_ENDPOINT_URL"
            ) from None
        except exceptions.NoCredentialsError:
            raise ScenedexError(f"no credentials for {where}: set AWS_PROFILE or AWS_ACCESS_KEY_ID") from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise ScenedexError(f"cannot use {where}: {' '.join(str(error).split())[:200]}") from None


def _entry(key: str, size: int, etag: str) -> Entry:
    return Entry(key, size, f"{size}:{etag[1:-1]}")
