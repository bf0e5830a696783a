"""Where islands leave their populations for each other between rounds. Nothing in it is needed for long."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol


class Mailbox(Protocol):
    """Each call is one round trip."""

    def post(self, key: str, data: bytes) -> None:
        """Leave one message."""

    def collect(self, keys: Sequence[str]) -> list[bytes | None]:
        """Read messages and leave them there, since a task may run twice."""

    def discard(self, keys: Sequence[str]) -> None:
        """Remove messages."""


class FolderMailbox:
    """For the local pool, which never runs two copies of a task at once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def post(self, key: str, data: bytes) -> None:
        (self._folder / key).write_bytes(data)

    def collect(self, keys: Sequence[str]) -> list[bytes | None]:
        return [path.read_bytes() if (path := self._folder / key).exists() else None for key in keys]

    def discard(self, keys: Sequence[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                (self._folder / key).unlink()
