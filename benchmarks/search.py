"""Search over an index grown from the real INDEX, beside a DuckDB scan of plain pair rows."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import scenedex
from benchmarks.common import arguments, command, peak_megabytes, report, scratch, seconds
from benchmarks.grown import grow
from scenedex_storage.manifest import read_manifest
from scenedex_storage.store import open_store

RELATIONS = ["left of", "above", "near", "in front of", "touching", "far from", "below", "behind"]
FORMS = {
    "two objects": "{a} {r} {b}",
    "three objects": "{a} {r} {b} and {b} {s} {c}",
    "negated": "{a} not {r} {b}",
}


def measure(folder):
    """In a process of its own, for the sake of its memory figure."""
    report("seconds to open, cache warm", seconds(scenedex.open, folder))
    index, random = scenedex.open(folder), np.random.default_rng(0)
    counts = {each.concept: each.photos for each in index.concepts() if each.concept in index.view().concepts}
    odds = np.array(list(counts.values())) / sum(counts.values())
    for name, form in FORMS.items():
        drawn = (
            [*random.choice(list(counts), 3, replace=False, p=odds), *random.choice(RELATIONS, 2)]
            for _ in range(100)
        )
        queries = [form.format(**dict(zip("abcrs", words, strict=True))) for words in drawn]
        times = [[seconds(index.search, query, 50) for query in queries] for _ in range(2)][1]
        report(f"{name}: ms at p50, p95 and worst", *(1000 * np.percentile(times, [50, 95, 100])).tolist())
    report("peak MB", peak_megabytes())
    return min(seconds(index.search, "sky above building", 50) for _ in range(5))


def duckdb_scan(folder):
    import duckdb

    with duckdb.connect(str(folder / "plain.duckdb")) as database:
        database.execute("SET enable_progress_bar = false")
        database.execute("CREATE TABLE pairs (photo INT, a TEXT, b TEXT, relations USMALLINT, score FLOAT)")
        for number, segment in enumerate(read_manifest(open_store(folder))[0]["snapshot"]["segments"]):
            objects, pairs = (
                str(folder / f"segments/{segment['name']}.{table}.parquet") for table in ("objects", "pairs")
            )
            database.execute(
                """WITH o AS (FROM read_parquet($1, file_row_number = true))
                INSERT INTO pairs
                SELECT x.photo + $3, x.concept, y.concept, relations, x.confidence * y.confidence
                FROM read_parquet($2) JOIN o x ON a = x.file_row_number JOIN o y ON b = y.file_row_number
                ORDER BY 1""",
                [objects, pairs, number << 16],
            )
        database.execute("CHECKPOINT")
        report("million pair rows", database.execute("SELECT count(*) / 1e6 FROM pairs").fetchall()[0][0])
        query = """SELECT photo, max(score) FROM pairs
            WHERE a = 'sky' AND b = 'building' AND relations & 4 > 0
                OR a = 'building' AND b = 'sky' AND relations & 8 > 0
            GROUP BY 1 ORDER BY 2 DESC LIMIT 50"""
        return min(seconds(lambda: database.execute(query).fetchall()) for _ in range(3))


if __name__ == "__main__":
    given = arguments(__doc__, "index", count=1_000_000)
    with scratch() as work:
        os.environ["SCENEDEX_CACHE"] = str(work / "cache")
        large = grow(given.index, work / "index", given.count)
        report(
            "KB a photo in the tables",
            sum(path.stat().st_size for path in large.glob("segments/*")) / 1e3 / given.count,
        )
        report("seconds to open, cache cold", seconds(scenedex.open, large))
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            ours = process.submit(measure, large).result()
        for name, index in (("real", given.index), ("large", large)):
            report(
                f"seconds for one command on the {name} index",
                min(seconds(command, "search", index, "sky above building") for _ in range(5)),
            )
        theirs = duckdb_scan(large)
        report("sky above building: ms, DuckDB's ms, ratio", 1000 * ours, 1000 * theirs, theirs / ours)
