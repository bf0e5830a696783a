"""Read original photos ahead of the step that decodes them."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future

from scenedex_storage.errors import DeniedError, MissingError, ScenedexError, UnavailableError
from scenedex_storage.store import locate_photo, open_store
from scenedex_workers.stages.messages import PhotoRef
from scenedex_workers.stages.workbench import TRANSFERS
from scenedex_workers.vision.decode import PhotoError

MAX_BYTES = 2 * 2**30
READ_AHEAD_BYTES = 64 * 2**20


def read_ahead(source: str, profile: str | None, photos: Sequence[PhotoRef]) -> Iterator[Future[bytes]]:
    """A future of each photo's bytes, in order. It raises PhotoError where the fault is the photo's own."""
    waiting, started = deque(photos), deque[tuple[int, Future[bytes]]]()
    while waiting or started:
        while waiting and sum(size for size, _ in started) < READ_AHEAD_BYTES:
            photo = waiting.popleft()
            started.append((photo["size"], TRANSFERS.submit(_read, source, profile, photo)))
        yield started.popleft()[1]


def _read(source: str, profile: str | None, photo: PhotoRef) -> bytes:
    if photo["size"] > MAX_BYTES:
        raise PhotoError(f"the file is larger than {MAX_BYTES // 2**30} GiB")
    store, key = locate_photo(source, photo["name"], profile)
    try:
        return store.read(key)
    except DeniedError:
        raise PhotoError("the file may not be read") from None
    except MissingError:
        # An unmounted drive leaves an empty folder or none, and that is not the photo's fault.
        if photo["stamp"] and ("view" in photo or not _has_files(source, profile)):
            raise UnavailableError(
                f"a worker cannot see {store.locate(key)}: mount the source on every worker"
            ) from None
        raise PhotoError("the file does not exist") from None


def _has_files(source: str, profile: str | None) -> bool:
    try:
        return next(open_store(source, profile).walk(), None) is not None
    except ScenedexError:
        return False
