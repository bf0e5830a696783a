"""The query language, on drawn scenes."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import scenedex
from scenedex import QueryError
from scenedex.search.words import RELATIONS
from tests.scenes import painted, run, write_dataset

CONCEPTS = [
    "sky",
    "grass",
    "water",
    "house",
    "tree",
    "person",
    "car",
    "Café table",
    "犬",
    "hut",
    "pool",
    "mountain",
]
SCENES = {
    "swim": [("water", 0, 40, 100, 100), ("sky", 0, 0, 100, 40), ("person", 40, 60, 50, 75)],
    "hidden": [("house", 10, 10, 70, 70), ("tree", 30, 50, 50, 90)],
    "open": [("house", 0, 30, 30, 60), ("tree", 70, 30, 90, 60), ("grass", 0, 70, 100, 100)],
    "town/between": [("house", 0, 20, 20, 60), ("person", 45, 30, 55, 60), ("house", 80, 20, 100, 60)],
    "town/cars": [
        ("car", 0, 50, 10, 60),
        ("car", 20, 50, 30, 60),
        ("car", 40, 50, 50, 60),
        ("person", 80, 40, 90, 60),
    ],
    "portrait": [("person", 10, 0, 90, 100)],
    "cafe": [("Café table", 10, 50, 40, 90), ("犬", 42, 60, 60, 90)],
}


@pytest.fixture(scope="module")
def location(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_dataset(
        folder, {f"{name}.png": painted(CONCEPTS, *boxes) for name, boxes in SCENES.items()}, CONCEPTS
    )
    photo = painted(CONCEPTS)[0]
    (exif := Image.Exif())[0x8769] = {0x9003: "2019:06:30 18:00:00"}
    photo.save(folder / "images/swim.png", exif=exif)
    scenedex.index(folder / "images", folder / "index", labels=folder)
    return folder / "index"


@pytest.fixture(scope="module")
def index(location):
    return scenedex.open(location)


def found(index, query, **options):
    return " ".join(
        sorted(hit.photo.removesuffix(".png").removeprefix("town/") for hit in index.search(query, **options))
    )


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Photos of PEOPLE near water.", "swim"),
        ("person in water", "swim"),
        ("water in front of person", ""),
        ("tree in front of house", "hidden"),
        ("house behind vegetation", "hidden"),
        ("house not covered by vegetation", "between open"),
        ("houses above and disconnected from grass", "open"),
        ("people left or right of buildings", "between"),
        ("buildings left and right of people", "between"),
        ("car left and right of person", ""),
        ("person near water and sky above water", "swim"),
        ("(car or water) and person", "cars swim"),
        ("person and no car", "between portrait swim"),
        ("car left of another car", "cars"),
        ("at least 3 cars", "cars"),
        ("at least four cars", ""),
        ("close-up of person", "portrait"),
        ("person from far", "swim"),
        ("CAFÉ tables to the left of 犬", "cafe"),
        ("vegetation", "hidden open"),
    ],
)
def test_answers(index, query, expected):
    assert found(index, query) == expected


def test_a_hit_names_its_objects(index):
    (hit,) = index.search("person in water")
    assert [(each.concept, each.box) for each in hit.objects] == [
        ("person", (0.4, 0.6, 0.5, 0.75)),
        ("water", (0, 0.4, 1, 1)),
    ]
    assert hit.exact and 0 < hit.score <= 1


def test_loose_adds_near_misses_below_the_matches(index):
    hits = index.search("house left of tree", loose=True)
    assert [(hit.photo, hit.exact) for hit in hits] == [("open.png", True), ("hidden.png", False)]


def test_filters_and_paging(index):
    assert found(index, "person", folder="town/") == "between cars"
    assert found(index, "person", since="2019", until="2019-06-30") == "swim"
    assert found(index, "person", until="2019-05") == ""
    page = index.search("person", limit=2, offset=1)
    assert page == index.search("person")[1:3] and page.total == 4


def test_an_unknown_word_is_pointed_at(location):
    lines = run("search", location, "person near watr", status=2).stderr.splitlines()
    assert "did you mean water" in lines[0] and lines[2].index("^^^^") == lines[1].index("watr")


@pytest.mark.parametrize(
    "query",
    ["", "car left of", "zebra", "car " * 200, "(" * 9 + "car" + ")" * 9, "car" + " near another car" * 8],
)
def test_refused(index, query):
    with pytest.raises(QueryError):
        index.search(query)


PIECES = [
    *CONCEPTS[:7] * 4,
    *list(RELATIONS)[::3],
    *"and or not no ( ) another , 2 without close-up".split(),
    "at least",
    "from far",
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map(" ".join) | st.text(max_size=30), st.booleans())
def test_any_text_is_answered_or_refused(index, query, loose):
    try:
        assert all(0 < hit.score <= 1 for hit in index.search(query, loose=loose))
    except QueryError as error:
        assert error.reason


def test_users_edit_the_vocabulary(location, tmp_path):
    copy = shutil.copytree(location, tmp_path / "index")
    (copy / "vocabulary.toml").write_bytes(
        '\ufeff[below]\r\npet = ["犬"]\r\n[synonyms]\r\ncar = [" Voiture "]\r\n'.encode()
    )
    assert (found(scenedex.open(copy), "pets"), found(scenedex.open(copy), "voitures")) == ("cafe", "cars")
    (copy / "vocabulary.toml").write_text('[below]\ncar = ["vehicle"]')
    with pytest.raises(scenedex.ScenedexError, match="below itself"):
        scenedex.open(copy)


def test_explain_concepts_and_show(location, tmp_path):
    assert (
        "[car] → (left of) → [person]"
        in run("search", location, "cars left of pedestrians", "--explain").stdout
    )
    concepts = {
        each["concept"]: each
        for each in map(json.loads, run("concepts", location, "--json").stdout.splitlines())
    }
    assert (concepts["vehicle"]["photos"], concepts["vehicle"]["objects"]) == (1, 3)
    assert "covered by" in run("show", location, "hidden.png", "--overlay", tmp_path / "drawn.png").stdout
    assert (tmp_path / "drawn.png").read_bytes().startswith(b"\x89PNG")
    photo = location.parent / "images/open.png"
    assert "exists" in run("show", location, "hidden.png", "--overlay", photo, status=1).stderr


def test_results_in_a_notebook(index):
    hits = index.search("house")
    assert hits.to_arrow()["photo"].to_pylist() == [hit.photo for hit in hits]
    assert hits._repr_html_().count("<img") == 3
