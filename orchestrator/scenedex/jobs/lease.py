"""The right to write an index's manifest."""

import os
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy

from scenedex.jobs.scheduler import PATIENCE
from scenedex_storage.errors import ConflictError, MissingError, ScenedexError, UnavailableError
from scenedex_storage.manifest import Holder, Manifest, read_manifest, swap_manifest
from scenedex_storage.store import Store

BEAT = 1.0
SILENCE = 20.0
"""Seconds without a beat after which a holder on another machine is taken for dead."""


class BusyError(ScenedexError):
    """Another process holds the index."""


class Lease:
    """While it is held, `manifest` here is the truth, and a thread keeps writing it to the store."""

    def __init__(self, store: Store, first: Callable[[], Manifest] | None = None) -> None:
        """`first` makes the manifest of a new index. Raises BusyError."""
        self._store, self._lock, self._wake = store, threading.RLock(), threading.Event()
        self._writing, self._stopped = threading.Lock(), False
        self._error: ScenedexError | None = None
        self._holder = Holder(token=uuid.uuid4().hex, host=_host(), pid=os.getpid(), beat=time.time())
        self._version: str | None
        try:
            self.manifest, self._version = _wait_until_free(store)
        except MissingError:
            if first is None:
                raise
            self.manifest, self._version = first(), None
        self.manifest["holder"] = self._holder
        try:
            self._version = swap_manifest(store, self.manifest, self._version)
        except ConflictError:
            raise _busy(store) from None
        self._thread = threading.Thread(target=self._beat, daemon=True)
        self._thread.start()

    @contextmanager
    def changing(self) -> Iterator[Manifest]:
        """Change the manifest. Readers get all of the change, with the next beat, or none."""
        with self._lock:
            yield self.manifest

    def hurry(self) -> None:
        """Bring the next beat forward."""
        self._wake.set()

    def check(self) -> None:
        """Raise if the manifest can no longer be written."""
        if self._error:
            raise self._error

    def flush(self) -> None:
        """Write the manifest now."""
        with self._writing:
            while True:
                with self._lock:  # The job goes on changing its own while the copy travels.
                    self._holder["beat"] = time.time()
                    copy = deepcopy(self.manifest)
                try:
                    self._version = swap_manifest(self._store, copy, self._version)
                    return
                except (ConflictError, MissingError):
                    # Either somebody asked to cancel, or a write of ours landed and its answer was lost.
                    theirs, self._version = read_manifest(self._store)
                    if theirs["holder"] is None and self.manifest["holder"] is None:
                        return
                    if theirs["holder"] is None or theirs["holder"]["token"] != self._holder["token"]:
                        self._version = "lost"
                        raise BusyError(f"another job has taken over {self._store.url}") from None
                    self.manifest["job"]["cancel"] |= theirs["job"]["cancel"]

    def release(self, patience: float = PATIENCE) -> None:
        """Write the manifest a last time, waiting out an outage for `patience` seconds."""
        self._stopped = True
        self.hurry()
        self._thread.join()
        self.manifest["holder"] = None
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline:
            with suppress(UnavailableError):
                return self.flush()
            time.sleep(BEAT)
        return self.flush()

    def _beat(self) -> None:
        while True:
            self._wake.wait(BEAT)
            self._wake.clear()
            if self._stopped:
                return
            try:
                self.flush()
            except UnavailableError:
                continue
            except ScenedexError as error:
                self._error = error
                return


def seems_alive(holder: Holder | None) -> bool:
    """For display. Taking an index over does not trust clocks."""
    return holder is not None and not _known_dead(holder) and time.time() - holder["beat"] < 3 * SILENCE


def _wait_until_free(store: Store) -> tuple[Manifest, str]:
    manifest, version = read_manifest(store)
    holder, deadline = manifest["holder"], time.monotonic() + SILENCE
    while manifest["holder"] and not _known_dead(manifest["holder"]) and time.monotonic() < deadline:
        time.sleep(BEAT / 2)
        manifest, version = read_manifest(store)
        if manifest["holder"] not in (holder, None):
            raise _busy(store)
    return manifest, version


def _known_dead(holder: Holder) -> bool:
    import psutil

    try:
        return holder["host"] == _host() and psutil.Process(holder["pid"]).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _host() -> str:
    """Containers may share a host name without sharing process numbers."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _busy(store: Store) -> BusyError:
    return BusyError(f"another job is running on {store.url}: wait for it, or stop it with `scenedex cancel`")
