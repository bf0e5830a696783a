"""What the index has against what the source has, in a temporary SQLite file so that memory stays flat."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from scenedex_storage.manifest import Segment
from scenedex_storage.segments import photo_name, read_table
from scenedex_storage.store import Entry, Store
from scenedex_workers.stages.messages import PhotoRef

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE files (
    name BLOB PRIMARY KEY, stamp TEXT, segment TEXT, origin TEXT, attempts INT, seen INT
) WITHOUT ROWID;
CREATE TABLE fresh (name BLOB, stamp TEXT, size INT, attempts INT);
CREATE TABLE relabel (origin TEXT, name BLOB, stamp TEXT, size INT, PRIMARY KEY (origin, name)) WITHOUT ROWID;
"""


class Ledger:
    """In `files`, `segment` is set for a photo of the snapshot being built, `attempts` for a failed one."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._taken = 0
        self.known = self.fresh = self.relabel = 0
        self.skipped = Counter[str]()
        self.superseded = Counter[str]()
        """Rows of the snapshot, `indexed` and `failed`, that this job has yet to replace."""

    def close(self) -> None:
        """Remove the file."""
        self._db.close()

    def load(self, store: Store, segment: Segment, building: bool, reusable: bool) -> None:
        """Enter a segment being built on, or else one of the old snapshot, whose copies may be `reusable`."""
        table = read_table(
            store, segment["name"], "photos", ["photo", "name_bytes", "stamp", "origin", "attempts"]
        )
        home = segment["name"] if building else None
        self._db.executemany(
            "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, 0)",
            (
                (
                    _raw(photo_name(row)),
                    row["stamp"],
                    home,
                    row["origin"] if reusable else None,
                    row["attempts"] or 0,
                )
                for row in table.to_pylist()
            ),
        )
        self.known += len(table)

    def see_photo(self, entry: Entry, again: bool) -> None:
        """Note a photo of the source, and queue it unless the index has it. `again` redoes a failure."""
        name = _raw(entry.key)
        row = self._db.execute(
            "SELECT stamp, segment, origin, attempts, seen FROM files WHERE name = ?", (name,)
        )
        stamp, segment, origin, attempts, seen = row.fetchone() or (None, None, None, 0, 0)
        if seen or (not entry.stamp and stamp):  # A listed photo that has vanished counts as deleted.
            return
        self._db.execute(
            "INSERT INTO files VALUES (?, '', NULL, NULL, 0, 1) ON CONFLICT DO UPDATE SET seen = 1", (name,)
        )
        same = stamp == entry.stamp
        if same and segment and not again:
            return
        if segment:
            self.superseded["failed" if attempts else "indexed"] += 1
        if same and origin and not segment:
            self._db.execute("INSERT INTO relabel VALUES (?, ?, ?, ?)", (origin, name, stamp, entry.size))
            self.relabel += 1
        else:
            self._db.execute(
                "INSERT INTO fresh VALUES (?, ?, ?, ?)", (name, entry.stamp, entry.size, attempts * same)
            )
            self.fresh += 1

    def see_other(self, entry: Entry, kind: str) -> None:
        """Count a file that is skipped. Photos at or below something unreadable are kept."""
        name = _raw(entry.key)
        marker = (
            b"\0" + name
        )  # No photo has such a name, so a photo that lost its labels still counts as gone.
        if self._db.execute(
            "INSERT OR IGNORE INTO files VALUES (?, '', NULL, NULL, 0, 1)", (marker,)
        ).rowcount:
            self.skipped[kind] += 1
        if entry.problem:
            below = (name, name + b"/", name + b"0")
            self._db.execute("UPDATE files SET seen = 1 WHERE name = ? OR (name > ? AND name < ?)", below)

    def failed_names(self) -> list[str]:
        """The failures of the snapshot being built. All other photos then count as seen."""
        self._db.execute("UPDATE files SET seen = 1 WHERE attempts = 0 OR segment IS NULL")
        return [_text(name) for (name,) in self._db.execute("SELECT name FROM files WHERE NOT seen")]

    def take_fresh(self, count: int) -> list[PhotoRef]:
        """The next photos that must be read."""
        rows = self._db.execute(
            "SELECT * FROM fresh WHERE rowid > ? LIMIT ?", (self._taken, count)
        ).fetchall()
        self._taken, self.fresh = self._taken + len(rows), self.fresh - len(rows)
        return [
            PhotoRef(name=_text(name), stamp=stamp, size=size, attempts=n) for name, stamp, size, n in rows
        ]

    def take_relabel(self) -> tuple[str, list[PhotoRef]]:
        """The photos of one earlier batch whose copies can be used again, and that batch."""
        (origin,) = self._db.execute("SELECT min(origin) FROM relabel").fetchone()
        rows = self._db.execute(
            "SELECT name, stamp, size FROM relabel WHERE origin = ?", (origin,)
        ).fetchall()
        self._db.execute("DELETE FROM relabel WHERE origin = ?", (origin,))
        self.relabel -= len(rows)
        return origin, [
            PhotoRef(name=_text(name), stamp=stamp, size=size, attempts=0) for name, stamp, size in rows
        ]

    def older_rows(self, names: Iterable[str]) -> tuple[dict[str, list[str]], Counter[str]]:
        """Which of these photos the snapshot has older rows for, by segment, and how many in each state."""
        homes, states = defaultdict(list), Counter[str]()
        query = "SELECT segment, attempts FROM files WHERE name = ? AND segment IS NOT NULL"
        for name in names if self.superseded.total() else ():
            for segment, attempts in self._db.execute(query, (_raw(name),)):
                homes[segment].append(name)
                states["failed" if attempts else "indexed"] += 1
        return homes, states

    def loss(self) -> tuple[int, int]:
        """How many indexed photos the listing did not show, and how many there were."""
        query = (
            "SELECT count(*) FILTER (WHERE NOT seen), count(*) FROM files WHERE stamp != '' AND attempts = 0"
        )
        gone, total = self._db.execute(query).fetchone() if self.known else (0, 0)
        return gone, total

    def gone(self) -> Iterator[tuple[str, list[str]]]:
        """The photos that the listing did not show, a segment at a time."""
        if not self.known:
            return
        self._db.execute("CREATE INDEX unseen ON files (segment) WHERE NOT seen")
        unseen = "FROM files WHERE NOT seen AND segment"
        for (segment,) in self._db.execute(f"SELECT DISTINCT segment {unseen} IS NOT NULL").fetchall():
            yield (
                segment,
                [_text(name) for (name,) in self._db.execute(f"SELECT name {unseen} = ?", (segment,))],
            )


def _raw(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def _text(name: bytes) -> str:
    return name.decode(errors="surrogateescape")
