"""One contract for both stores, and the stored formats."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pytest

import scenedex
from scenedex_storage.errors import ConflictError, MissingError, ScenedexError, UnavailableError
from scenedex_storage.records import Record, pack, read_part, unpack
from scenedex_storage.store import open_store
from scenedex_workers.stages.parts import parse_model


@pytest.fixture(params=["local", "s3"])
def store(request, tmp_path):
    return open_store(request.getfixturevalue("s3") if request.param == "s3" else tmp_path)


def test_write_read_list_delete(store):
    names = ["a b/#1 100%.jpg", "a b/c/夕焼け+.png", "hidden/x", "z"]
    for name in names[:-1]:
        store.write(name, name.encode())
    store.upload("z", io.BytesIO(b"0123456789"))
    assert [store.read(name).decode() for name in names[:-1]] == names[:-1]
    assert (store.read("z", 2, 3), store.read("z", 8), store.stat("z").size) == (b"234", b"89", 10)
    assert {entry.key for entry in store.walk(skip=lambda key: key == "hidden")} == set(names) - {"hidden/x"}
    assert list(store.walk("a b/c")) == [store.stat(names[1])]
    for _ in range(2):
        store.delete("z")
    assert store.stat("z") is None
    with pytest.raises(MissingError):
        store.read("z")


def test_of_racing_swaps_one_wins(store):
    version = store.swap("manifest", b"first", None)

    def attempt(number):
        try:
            return store.swap("manifest", str(number).encode(), version) and number
        except ConflictError:
            return None

    with ThreadPoolExecutor(4) as threads:
        (winner,) = filter(None, threads.map(attempt, range(1, 5)))
    assert store.read("manifest") == str(winner).encode()
    with pytest.raises(ConflictError):
        store.swap("manifest", b"again", None)


def test_a_part_of_a_record_is_read_alone(store):
    parts = {f"part {number}": pack({"values": np.arange(number)}) for number in range(400)}
    store.write("record", Record({"note": 1}, parts).dump())
    assert unpack(read_part(store, "record", "part 7"))["values"].tolist() == list(range(7))


def test_s3_errors_name_their_cause(s3, monkeypatch):
    with pytest.raises(ScenedexError, match="no bucket absent"):
        open_store("s3://absent/photos").check()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(ScenedexError, match="credentials"):
        open_store(s3).check()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9")
    with pytest.raises(UnavailableError, match="AWS_ENDPOINT_URL"):
        open_store(s3).check()


def test_later_format_versions_are_refused(reference, model, tmp_path):
    manifest = json.loads((reference / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(ScenedexError, match="upgrade Scenedex"):
        scenedex.open(tmp_path)
    record = Record.parse(model.read_bytes(), "model")
    for key in ("model", "version"):
        with pytest.raises(ScenedexError, match="upgrade Scenedex"):
            parse_model(Record(record.meta | {key: 2}, record.parts).dump(), "model")


def test_duckdb_reads_the_tables(reference):
    (segment,) = json.loads((reference / "manifest.json").read_text())["snapshot"]["segments"]
    objects = duckdb.read_parquet(str(reference / f"segments/{segment['name']}.objects.parquet"))
    assert objects.filter("concept = 'sky'").aggregate("count(DISTINCT photo)").fetchall() == [(48,)]
