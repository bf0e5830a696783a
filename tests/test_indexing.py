"""Making an index and keeping it up to date."""

import json
import os
import shutil

import pytest

import scenedex
from scenedex import ScenedexError
from tests.scenes import contents, run, scene


def names(index):
    return [name for name, *_ in contents(index)]


def records(index, kind):
    return {path.name: path.stat().st_mtime_ns for path in index.glob(f"batches/*/*.{kind}")}


def test_unseen_photos_are_found_by_their_layout(reference):
    def column(seed, concept):
        return (scene(seed)[1] == concept).nonzero()[1].mean()

    expected = {f"{seed}.jpg" for seed in range(100, 148) if column(seed, 3) < column(seed, 2)}
    hits = scenedex.open(reference).search("car left of house")
    assert {hit.photo for hit in hits[: len(expected)]} == expected


def test_results_do_not_depend_on_workers_or_batches(photos, model, reference, tmp_path):
    scenedex.index(photos, tmp_path / "index", model=model, workers=2)
    same = [(name, graph["objects"], runs) for name, graph, runs in contents(tmp_path / "index")]
    assert same == [(name, graph["objects"], runs) for name, graph, runs in contents(reference)[:6]]


def test_an_untidy_folder(photos, model):
    good = (photos / "100.jpg").read_bytes()
    odd = ["a b/#1 100%.JPG", "夕焼け.jpeg", os.fsdecode(b"caf\xe9.jpg"), "really-jpeg.png"]
    passed_over = [".hidden/x.jpg", "@eaDir/x.jpg", "._100.jpg"]
    bad = {"empty.jpg": b"", "cut.jpg": good[: len(good) // 2], "page.jpg": b"<html>"}
    files = dict.fromkeys([*odd, *passed_over, "clip.MOV", "shot.cr2", "shot.xmp"], good) | bad
    for name, data in files.items():
        (photos / name).parent.mkdir(exist_ok=True)
        (photos / name).write_bytes(data)
    (photos / "loop").symlink_to(photos)
    (photos / "dangling.jpg").symlink_to("nowhere")
    before = {path: path.lstat().st_mtime_ns for path in photos.glob("*.jp*")}
    index = photos / "index"
    for _ in range(2):
        run("index", photos, index, "--model", model, status=3)
        status = json.loads(run("status", index, "--json").stdout)
        assert [status[key] for key in ("discovered", "indexed", "skipped", "failed", "pending")] == [
            17,
            10,
            4,
            3,
            0,
        ]
    assert status["skipped_by_kind"] == {"video": 1, "raw": 1, "sidecar": 1, "dangling link": 1}
    assert set(odd) <= {
        json.loads(line)["photo"] for line in run("search", index, "sky", "--json").stdout.splitlines()
    }
    assert {
        each["photo"]: each["cause"]
        for each in map(json.loads, run("failures", index, "--json").stdout.splitlines())
    } == {
        "empty.jpg": "the file is empty",
        "cut.jpg": "the file is truncated",
        "page.jpg": "the file is not an image, whatever its name says",
    }
    assert before == {path: path.lstat().st_mtime_ns for path in before}

    (photos / "cut.jpg").write_bytes(good)
    (photos / "new.jpg").write_bytes(good)
    run("retry", index, status=3)
    assert "cut.jpg" in names(index) and "new.jpg" not in names(index)
    assert [each.attempts for each in scenedex.failures(index)] == [2, 2]


def test_an_update_does_only_what_changed(photos, model, tmp_path):
    index = tmp_path / "index"
    scenedex.index(photos, index, model=model)
    first = records(index, "copies")
    scenedex.index(photos, index)
    assert records(index, "copies") == first
    (photos / "100.jpg").unlink()
    scene(7)[0].save(photos / "101.jpg")
    scene(8)[0].save(photos / "new.jpg")
    assert scenedex.index(photos, index).indexed == 6
    assert (
        first.items() < records(index, "copies").items() and len(records(index, "copies")) == len(first) + 1
    )
    scenedex.index(photos, tmp_path / "fresh", model=model)
    assert contents(index) == contents(tmp_path / "fresh")


def test_a_source_that_lost_most_photos_is_refused(photos, model, tmp_path):
    index = tmp_path / "index"
    scenedex.index(photos, index, model=model)
    for path in sorted(photos.iterdir())[1:]:
        path.unlink()
    with pytest.raises(ScenedexError, match="5 of the 6 indexed photos are missing"):
        scenedex.index(photos, index)
    assert len(names(index)) == 6
    scenedex.index(photos, index, allow_deletions=True)
    assert names(index) == ["100.jpg"]


def test_a_new_model_relabels_without_reading_photos_and_gc_spares_readers(
    photos, model, training_set, tmp_path
):
    index, other = tmp_path / "index", tmp_path / "other.model"
    scenedex.train(training_set, other, detail="fast", context="none", seed=1)
    scenedex.index(photos, tmp_path / "expected", model=other)
    scenedex.index(photos, index, model=model)
    old, features = scenedex.open(index).view(), records(index, "features")
    for path in photos.iterdir():  # The same size and time, but no longer photos.
        stamp = path.stat()
        path.write_bytes(bytes(stamp.st_size))
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert scenedex.index(photos, index, model=other).failed == 0
    assert records(index, "features") == features
    scenedex.gc(index)
    assert len(old.photo("100.jpg").shapes.concepts) >= 5
    assert scenedex.gc(index, grace=0).files > 0
    assert contents(index) == contents(tmp_path / "expected")
    assert len(records(index, "graphs")) == len(features)


def test_features_can_be_dropped(photos, model, tmp_path):
    scenedex.index(photos, tmp_path / "index", model=model, keep_features=False)
    assert not records(tmp_path / "index", "features") and len(names(tmp_path / "index")) == 6


def test_a_list_of_photos_as_windows_saves_it(photos, model, tmp_path):
    text = f'\ufeffphotos\\100.jpg \r\n"{photos}/101.jpg"\r\n./photos/100.jpg\r\nphotos/gone.jpg\r\n\r\n'
    (tmp_path / "list.txt").write_text(text, "utf-8", newline="")
    scenedex.index(tmp_path / "list.txt", tmp_path / "index", model=model)
    assert names(tmp_path / "index") == ["photos/100.jpg", "photos/101.jpg"]
    assert [each.cause for each in scenedex.failures(tmp_path / "index")] == ["the file does not exist"]


def test_a_source_with_its_own_credentials(s3, photos, model, tmp_path, monkeypatch):
    from scenedex_storage.store import open_store

    open_store(s3).write("one.jpg", (photos / "100.jpg").read_bytes())
    (tmp_path / "keys").write_text(
        "[archive]\naws_access_key_id=testing\naws_secret_access_key=testing-secret\n"
    )
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "keys"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert scenedex.index(s3, tmp_path / "index", model=model, source_profile="archive").indexed == 1


def test_bad_input_gets_one_line(photos, model, tmp_path):
    shutil.copy(photos / "100.jpg", tmp_path / "not.model")
    index, offline = (
        tmp_path / "index",
        {"SCENEDEX_CACHE": str(tmp_path), "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"},
    )
    cases = [
        (["index", tmp_path / "absent", index], "there is no folder"),
        (["index", photos, index, "--model", tmp_path / "absent"], "there is no model"),
        (["index", photos, index, "--model", tmp_path / "not.model"], "not written by Scenedex"),
        (["index", photos, photos], "holds other files"),
        (["index", photos, index], "cannot download the weights"),
        (["index", photos, index, "--device", "cuda"], "no usable GPU"),
        (["search", index, "sky"], "there is no index"),
    ]
    for arguments, cause in cases:
        error = run(*arguments, status=1, CUDA_VISIBLE_DEVICES="", **offline).stderr
        assert cause in error and error.count("\n") == 1
    assert not index.exists()
