"""The engine against a matcher that tries every assignment."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenedex
from tests.scenes import painted, write_dataset

CONCEPTS = ["tree", "grass", "car", "person"]
KINDS = {name: {name} for name in CONCEPTS} | {"vegetation": {"tree", "grass"}}
WORDS = {
    name: {name}
    for name in (
        "left of",
        "right of",
        "above",
        "below",
        "near",
        "far from",
        "disconnected from",
        "adjacent to",
        "covered by",
    )
}
WORDS |= {
    "inside": {"part of"},
    "in front of": {"covers", "part of"},
    "touching": {"adjacent to", "covers", "covered by", "part of"},
}
WORDS |= {"left or right of": {"left of", "right of"}}
kinds = st.sampled_from(list(KINDS))
clause = st.tuples(kinds, st.booleans(), st.sampled_from(list(WORDS)), kinds).filter(
    lambda each: each[0] != each[3]
)


def random_scene(seed):
    random, boxes = np.random.default_rng(seed), []
    for _ in range(random.integers(2, 10)):
        (left, top), (width, height) = random.integers(0, 85, 2), random.integers(5, 40, 2)
        boxes.append((random.choice(CONCEPTS), left, top, left + width, top + height))
    return painted(CONCEPTS, *boxes)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = write_dataset(
        tmp_path_factory.mktemp("random"), {f"{seed}.png": random_scene(seed) for seed in range(60)}, CONCEPTS
    )
    scenedex.index(folder / "images", folder / "index", labels=folder)
    index = scenedex.open(folder / "index")
    return index, {
        photo.name: (photo.objects, {(pair.a, pair.b): set(pair.relations) for pair in photo.pairs})
        for photo in index.view().photos()
    }


def brute_force(clauses, objects, pairs):
    """A concept named twice is one object. One named only after 'not' stands for all of its kind."""
    members = {kind: [each.number for each in objects if each.concept in KINDS[kind]] for kind in KINDS}
    bound = sorted({a for a, *_ in clauses} | {b for _, denied, _, b in clauses if not denied})

    def holds(chosen, a, denied, word, b):
        if b in chosen:
            return chosen[a] != chosen[b] and bool(pairs[chosen[a], chosen[b]] & WORDS[word]) != denied
        return not any(pairs.get((chosen[a], other), set()) & WORDS[word] for other in members[b])

    assignments = (
        dict(zip(bound, numbers, strict=True)) for numbers in product(*(members[kind] for kind in bound))
    )
    return any(all(holds(chosen, *each) for each in clauses) for chosen in assignments)


@settings(max_examples=250)
@given(st.lists(st.lists(clause, min_size=1, max_size=4), min_size=1, max_size=2))
def test_the_engine_equals_brute_force(world, alternatives):
    index, photos = world
    query = " or ".join(
        " and ".join(f"{a} {'not ' * denied}{word} {b}" for a, denied, word, b in each)
        for each in alternatives
    )
    expected = {
        name for name, photo in photos.items() if any(brute_force(each, *photo) for each in alternatives)
    }
    assert {hit.photo for hit in index.search(query)} == expected
    assert {hit.photo for hit in index.search(query, loose=True) if hit.exact} == expected


@given(kinds, st.integers(1, 4), st.sampled_from(list(WORDS)))
def test_counts_equal_brute_force(world, kind, count, word):
    index, photos = world
    other = "person" if kind == "car" else "car"
    expected = {
        name
        for name, (objects, pairs) in photos.items()
        for group in combinations([each.number for each in objects if each.concept in KINDS[kind]], count)
        for target in objects
        if target.concept == other and all(pairs[number, target.number] & WORDS[word] for number in group)
    }
    assert {hit.photo for hit in index.search(f"at least {count} {kind} {word} {other}")} == expected


def test_a_long_chain_on_a_crowded_photo(tmp_path):
    crowd = [("car", x, y, x + 4, y + 4) for x, y in product(range(0, 96, 6), repeat=2)]
    write_dataset(tmp_path, {"crowd.png": painted(CONCEPTS, *crowd)}, CONCEPTS)
    scenedex.index(tmp_path / "images", tmp_path / "index", labels=tmp_path)
    (hit,) = scenedex.open(tmp_path / "index").search("car left of another car left of another car")
    assert [each.box[0] for each in hit.objects] == sorted({each.box[0] for each in hit.objects}) and len(
        hit.objects
    ) == 3


def test_mapped_segments_answer_alike(world, monkeypatch, tmp_path):
    monkeypatch.setattr("scenedex_storage.mapped.CACHED_FROM", 1)
    monkeypatch.setenv("SCENEDEX_CACHE", str(tmp_path))
    for _ in range(2):
        assert scenedex.open(world[0].store.url).search("car near tree") == world[0].search("car near tree")
    assert any(tmp_path.rglob("*.arrow"))
