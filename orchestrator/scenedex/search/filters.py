"""Narrow a search by folder and by date taken."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa

from scenedex_storage.errors import UsageError
from scenedex_storage.segments import name_columns
from scenedex_workers.arrays import Array

When = str | date | None


@dataclass(frozen=True)
class Filters:
    """`start` is inclusive and `end` is not. A photo without a date passes no filter on dates."""

    folder: str
    start: datetime | None
    end: datetime | None

    @classmethod
    def of(cls, folder: str | None, since: When, until: When) -> "Filters":
        """Both dates are inclusive, and each may be a year, a month or a day."""
        folder = (folder or "").removeprefix("./").rstrip("/")
        return cls(
            "" if folder == "." else folder,
            _period(since)[0] if since else None,
            _period(until)[1] if until else None,
        )

    def mask(self, photos: pa.Table) -> Array | None:
        """Which photos pass, or None for all. Photos that failed never do."""
        if not (self.folder or self.start or self.end or photos["cause"].null_count < len(photos)):
            return None
        import pyarrow.compute as pc  # Most searches can start without it.

        passed = photos["cause"].is_null()
        if self.folder:
            passed = pc.and_(
                passed, pc.starts_with(photos["photo"], name_columns(self.folder)["photo"] + "/")
            )
        for limit, test in ((self.start, pc.greater_equal), (self.end, pc.less)):
            if limit:
                passed = pc.and_(
                    passed, test(photos["taken"], pa.scalar(limit, pa.timestamp("ms"))).fill_null(False)
                )
        return np.asarray(passed)


def _period(when: str | date) -> tuple[datetime, datetime]:
    text = when.strip() if isinstance(when, str) else f"{when:%Y-%m-%d}"
    match = re.fullmatch(r"(\d{4})(?:[-/:.](\d\d?)(?:[-/:.](\d\d?))?)?", text)
    try:
        if not match:
            raise ValueError(text)
        year, month, day = (int(part or 1) for part in match.groups())
        start = datetime(year, month, day)
        if match[3]:
            return start, start + timedelta(days=1)
        return start, datetime(year + month // 12, month % 12 + 1, 1) if match[2] else datetime(
            year + 1, 1, 1
        )
    except (ValueError, OverflowError):
        raise UsageError(f"{text[:40]!r} is not a date: write 2024, 2024-06 or 2024-06-30") from None
