"""Stream what a source holds: a folder, an S3 prefix, or a text file that lists photos."""

import os
import posixpath
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from scenedex.files import is_clutter, kind_of
from scenedex.jobs.scheduler import PATIENCE
from scenedex.text import decode_text
from scenedex_storage.errors import DeniedError, ScenedexError, UnavailableError, UsageError
from scenedex_storage.store import Entry, locate_photo, open_file, open_store

CHUNK = 1000
LIST_WINDOW = 2**22


class Source:
    """`root` is the folder or prefix that photos are named from."""

    def __init__(self, url: str, profile: str | None) -> None:
        self.url, self.profile = url, profile
        self._list: Entry | None = None
        if not url.startswith("s3://") or url.count("/") > 2:
            store, key = open_file(url, profile)
            try:
                self._list = store.stat(key) if key else None
            except DeniedError:  # Rights on a prefix do not cover the key of the same name.
                self._list = None
        if self._list and kind_of(url) == "photo":
            raise UsageError(f"{url} is one photo: give its folder, or a text file that lists photos")
        self.root = open_file(url, profile)[0].url if self._list else url
        self._store = open_store(self.root, profile)
        self._store.check()

    def entries(self, index: str) -> Iterator[Entry]:
        """Every file, less clutter and an index that is kept inside the source."""
        if self._list:
            return self.stat(self._listed_names())
        inside = index.removeprefix(f"{self.root}/")
        return self._store.walk(skip=lambda key: key == inside or is_clutter(key))

    def stat(self, names: Iterable[str]) -> Iterator[Entry]:
        """The entries of named photos. One that is not there has no stamp."""

        def entry(name: str) -> Entry:
            store, key = locate_photo(self.root, name, self.profile)
            try:
                found = store.stat(key)
            except DeniedError:
                return Entry(name, 0, "", "unreadable file")
            return found._replace(key=name) if found else Entry(name, 0, "")

        waiting = iter(names)
        with ThreadPoolExecutor(16) as threads:
            while chunk := list(islice(waiting, CHUNK)):
                remote = self.root.startswith("s3://") or chunk[0].startswith("s3://")
                yield from threads.map(entry, chunk) if remote else map(entry, chunk)

    def _listed_names(self) -> Iterator[str]:
        assert self._list
        rest = b""
        for start in range(0, self._list.size, LIST_WINDOW):
            data = rest + self._store.read(self._list.key, start, LIST_WINDOW)
            end = (
                max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
                if start + LIST_WINDOW < self._list.size
                else len(data)
            )
            if not end:
                raise ScenedexError(f"{self.url} is not a list of photos, one a line")
            rest = data[end:]
            for line in decode_text(data[:end], self.url).splitlines():
                if name := line.strip().strip('"'):
                    yield self._name(name)

    def _name(self, line: str) -> str:
        if line.startswith("s3://") or self.root.startswith("s3://"):
            return line.removeprefix("./").removeprefix(f"{self.root}/")
        path = os.path.expanduser(line)
        if "\\" in path and not os.path.lexists(os.path.join(self.root, path)):
            path = path.replace("\\", "/")
        folder, name = posixpath.split(posixpath.normpath(os.path.join(self.root, path).replace(os.sep, "/")))
        if not f"{folder}/".startswith(f"{self.root}/"):
            folder = os.path.realpath(folder).replace(os.sep, "/")
        return posixpath.join(folder, name).removeprefix(f"{self.root}/")


class Listing:
    """Lists on a thread, a little ahead of its reader. After an outage it starts over."""

    def __init__(self, entries: Callable[[], Iterator[Entry]]) -> None:
        self.finished, self._closed = False, False
        self._chunks = queue.Queue[list[Entry] | Exception | None](maxsize=8)
        threading.Thread(target=self._run, args=(entries,), daemon=True).start()

    def take(self, timeout: float) -> list[Entry]:
        """The next entries, which may be none yet."""
        try:
            chunk = self._chunks.get(timeout=timeout)
        except queue.Empty:
            return []
        if isinstance(chunk, Exception):
            raise chunk
        self.finished = chunk is None
        return chunk or []

    def close(self) -> None:
        """Let the thread end."""
        self._closed = True
        while not self._chunks.empty():
            self._chunks.get()

    def _run(self, entries: Callable[[], Iterator[Entry]]) -> None:
        failing_since = None
        while not self._closed:
            try:
                stream = entries()
                while not self._closed and (chunk := list(islice(stream, CHUNK))):
                    self._chunks.put(chunk)
                    failing_since = None
                return self._chunks.put(None)
            except Exception as error:
                failing_since = failing_since or time.monotonic()
                if not isinstance(error, UnavailableError) or time.monotonic() - failing_since > PATIENCE:
                    return self._chunks.put(error)
                time.sleep(3)
        return None
