"""The one interface to a local folder or an S3 prefix."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

import platformdirs

from scenedex_storage.errors import UsageError

Location = str | os.PathLike[str]


class Entry(NamedTuple):
    """One file of a listing."""

    key: str
    size: int
    stamp: str
    """Changes when the file does."""
    problem: str = ""
    """Why this is no readable file. What lies below such a key is unknown, not absent."""


class Store(ABC):
    """Keys are relative and use `/`. Every write is atomic: a reader gets all of it or none."""

    url: str

    @abstractmethod
    def check(self) -> None:
        """Raise unless the folder or bucket is there."""

    @abstractmethod
    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        """A whole file or a range of it. Raises MissingError."""

    @abstractmethod
    def stat(self, key: str) -> Entry | None:
        """The file's entry, or None if there is no such file."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None:
        """Create or replace a file."""

    @abstractmethod
    def upload(self, key: str, file: IO[bytes]) -> None:
        """`write`, for what may not fit in memory."""

    @abstractmethod
    def read_versioned(self, key: str) -> tuple[bytes, str]:
        """A file, and the version that `swap` takes."""

    @abstractmethod
    def swap(self, key: str, data: bytes, version: str | None) -> str:
        """Write only if the file is still at `version` (None: absent), or raise ConflictError."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """Remove a file, if it is there."""

    @abstractmethod
    def walk(self, folder: str = "", skip: Callable[[str], bool] = lambda key: False) -> Iterator[Entry]:
        """Stream the files below a folder in no set order, less the files and folders that `skip` names."""

    def locate(self, key: str) -> str:
        """The path or URL of a key."""
        return f"{self.url}/{key}"


def absolute(location: Location) -> str:
    """The form of a path or URL that means the same to every process."""
    text = os.fspath(location)
    if text.lower().startswith("s3://"):
        return "s3://" + text[5:].rstrip("/")
    if "://" in text or not text:
        raise UsageError("a location is a path or an s3:// URL")
    return Path(os.path.realpath(os.path.expanduser(text))).as_posix()


def open_store(location: Location, profile: str | None = None) -> Store:
    """The store at a path or `s3://` URL. `profile` names the AWS profile to use."""
    url = absolute(location)
    if url.startswith("s3://"):
        return _open_s3(url, profile, frozenset(item for item in os.environ.items() if item[0][:4] == "AWS_"))
    from scenedex_storage.local import LocalStore

    return LocalStore(url)


def open_file(location: Location, profile: str | None = None) -> tuple[Store, str]:
    """The store that holds one file, and its key there."""
    folder, _, key = absolute(location).rpartition("/")
    if folder == "s3:/":
        raise UsageError(f"{os.fspath(location)} is a bucket: name a file in it")
    return open_store(folder or "/", profile), key


def locate_photo(source: str, name: str, profile: str | None) -> tuple[Store, str]:
    """A photo's store and key. A list of photos may name some by their full path or URL."""
    local_path = not source.startswith("s3://") and Path(name).is_absolute()
    if name.startswith("s3://") or local_path:
        return open_file(name, profile)
    return open_store(source, profile), name


def read_file(location: Location, profile: str | None = None) -> bytes:
    """The bytes at a path or URL."""
    store, key = open_file(location, profile)
    return store.read(key)


def cache_folder() -> Path:
    """Where this machine keeps what it can fetch or derive again."""
    return Path(os.environ.get("SCENEDEX_CACHE") or platformdirs.user_cache_dir("scenedex"))


@lru_cache(maxsize=64)
def _open_s3(url: str, profile: str | None, environment: object) -> Store:
    """A client is slow to make, and holds for as long as the environment that configured it."""
    from scenedex_storage.s3 import S3Store  # boto3 is slow to import.

    return S3Store(url, profile)
