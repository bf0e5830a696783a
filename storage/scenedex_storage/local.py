"""A store in a local folder."""

import errno
import hashlib
import io
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from scenedex_storage.errors import ConflictError, DeniedError, MissingError, ScenedexError, UnavailableError
from scenedex_storage.store import Entry, Store

_PASSING = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EMFILE, errno.EAGAIN)


@contextmanager
def _explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"cannot {action} {path}: {error.strerror}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise ScenedexError(f"{message}; free some space and run the command again") from None
        if error.errno in _PASSING:
            raise UnavailableError(message) from None
        missing = action == "read" and error.errno in (errno.ENOENT, errno.ENOTDIR)
        raise (MissingError if missing else DeniedError)(message) from None


class LocalStore(Store):
    """Writes go to a temporary name, reach the disk, and are then renamed."""

    def __init__(self, url: str) -> None:
        self.url, self._root = url, Path(url)

    def check(self) -> None:
        if not os.path.isdir(self._root):
            raise MissingError(
                f"there is no folder {self.url}: check the path, and that its drive is mounted"
            )

    def read(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        with _explained("read", self._root / key), open(self._root / key, "rb") as file:
            file.seek(start)
            return file.read(length)

    def stat(self, key: str) -> Entry | None:
        with suppress(MissingError), _explained("read", self._root / key):
            status = os.stat(self._root / key)
            return _entry(key, status) if stat.S_ISREG(status.st_mode) else None
        return None

    def write(self, key: str, data: bytes) -> None:
        self.upload(key, io.BytesIO(data))

    def upload(self, key: str, file: IO[bytes]) -> None:
        path = self._root / key
        partial = path.with_name(f".{uuid.uuid4().hex}.partial")
        with _explained("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with open(partial, "wb") as out:
                    shutil.copyfileobj(file, out, 2**22)
                    out.flush()
                    os.fsync(out.fileno())
                os.replace(partial, path)
            finally:
                partial.unlink(missing_ok=True)

    def read_versioned(self, key: str) -> tuple[bytes, str]:
        data = self.read(key)
        return data, hashlib.sha256(data).hexdigest()

    def swap(self, key: str, data: bytes, version: str | None) -> str:
        from filelock import FileLock  # It imports asyncio, which readers need not wait for.

        path = self._root / key
        with _explained("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_name(f".{path.name}.lock")):
                if (self.read_versioned(key)[1] if path.exists() else None) != version:
                    raise ConflictError(f"{path} was changed by another process")
                self.write(key, data)
        return hashlib.sha256(data).hexdigest()

    def delete(self, key: str) -> None:
        with _explained("remove", self._root / key):
            (self._root / key).unlink(missing_ok=True)

    def walk(self, folder: str = "", skip: Callable[[str], bool] = lambda key: False) -> Iterator[Entry]:
        """Links to folders are followed last and once, so that loops end and real paths win."""
        links: list[str] = []
        covered = {self._root}
        if (self._root / folder).is_dir():
            yield from self._walk(folder, skip, links, covered)
        while links:
            links.sort(reverse=True)
            key = links.pop()
            target = (self._root / key).resolve()
            if covered.isdisjoint([target, *target.parents]) and target not in self._root.parents:
                yield from self._walk(key, skip, links, covered)
                covered.add(target)

    def _walk(
        self, top: str, skip: Callable[[str], bool], links: list[str], covered: set[Path]
    ) -> Iterator[Entry]:
        folders = [top]
        while folders:
            folder = folders.pop()
            if folder != top and len(covered) > 1 and (self._root / folder).resolve() in covered:
                continue
            try:
                with os.scandir(self._root / folder) as items:
                    for item in items:
                        key = f"{folder}/{item.name}" if folder else item.name
                        if skip(key):
                            continue
                        try:
                            status = item.stat()
                        except OSError:
                            yield Entry(
                                key, 0, "", "dangling link" if item.is_symlink() else "unreadable file"
                            )
                            continue
                        if stat.S_ISDIR(status.st_mode):
                            (links if item.is_symlink() else folders).append(key)
                        elif stat.S_ISREG(status.st_mode):
                            yield _entry(key, status)
                        else:
                            yield Entry(key, 0, "", "special file")
            except OSError:
                if not folder:
                    with _explained("read", self._root):
                        raise
                yield Entry(folder, 0, "", "unreadable folder")


def _entry(key: str, status: os.stat_result) -> Entry:
    return Entry(key, status.st_size, f"{status.st_size}:{status.st_mtime_ns}")
