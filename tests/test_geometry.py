"""Relations on drawn shapes, and what must hold for any."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco
from scipy.spatial.distance import cdist

from scenedex_workers.geometry.graph import Shapes, build_graph
from scenedex_workers.geometry.masks import concept_map, outlines, run_lengths, shape_mask
from scenedex_workers.geometry.relations import LENGTH_UNIT, MAX_GAP, Depth
from scenedex_workers.geometry.relations import Relation as R
from scenedex_workers.geometry.runs import connected_runs
from scenedex_workers.stages.parts import pack_superpixels, unpack_superpixels
from tests.scenes import painted

DEPTHS = {
    "sky": Depth.BACKDROP,
    "water": Depth.BACKDROP,
    "house": Depth.SCENERY,
    "tree": Depth.SCENERY,
    "person": Depth.THING,
}
TOPOLOGY = R.DISCONNECTED | R.PART_OF | R.COVERS | R.COVERED_BY | R.TOUCH
masks = arrays(np.uint8, (5, 6), elements=st.integers(0, 4), fill=st.nothing()).map(
    lambda cells: cells.repeat(14, 0).repeat(13, 1)
)


def shapes_of(mask):
    runs, concepts = connected_runs(mask)
    return Shapes(runs, concepts, np.ones(len(concepts)), mask.shape).only(concepts != 255).largest_first()


def graph_of(mask):
    return build_graph(shapes_of(mask), np.array(list(DEPTHS.values())))


@pytest.mark.parametrize(
    ("larger", "smaller", "expected"),
    [
        (("house", 0, 40, 40, 80), ("person", 60, 50, 70, 70), R.LEFT | R.DISCONNECTED),
        (("water", 0, 0, 100, 100), ("person", 45, 45, 55, 55), R.COVERED_BY | R.CONTAINS),
        (("house", 10, 10, 70, 70), ("tree", 30, 50, 50, 90), R.ABOVE | R.COVERED_BY),
        (("house", 0, 0, 100, 100), ("sky", 45, 45, 55, 55), R.TOUCH),
        (("sky", 0, 0, 100, 60), ("water", 0, 60, 100, 100), R.ABOVE | R.TOUCH),
    ],
)
def test_drawn_pairs(larger, smaller, expected):
    _, pairs = graph_of(painted(list(DEPTHS), larger, smaller)[1])
    assert R(int(pairs["relations"][0])) == expected


def test_sky_is_above_a_tower_that_reaches_the_top():
    mask = painted(list(DEPTHS), ("sky", 0, 0, 100, 50), ("house", 60, 0, 100, 100))[1]
    mask[50:, 20:60] = 2
    mask[:40, 60:99] = 0
    assert graph_of(mask)[1]["relations"][0] & (R.ABOVE | R.BELOW)


@given(masks)
def test_one_topological_relation_holds_and_backdrops_cover_nothing(mask):
    objects, pairs = graph_of(mask)
    assert all((int(bits) & TOPOLOGY).bit_count() == 1 for bits in pairs["relations"])
    for end, covering in (("a", R.COVERS | R.PART_OF), ("b", R.COVERED_BY)):
        assert (objects["concept"][pairs[end][pairs["relations"] & int(covering) != 0]] > 1).all()


@given(masks)
def test_mirroring_swaps_left_and_right(mask):
    def facts(mask, flip):
        objects, pairs = graph_of(mask)
        x = np.round(1 - objects["x"].astype(float) if flip else objects["x"].astype(float), 3)
        name = list(zip(objects["concept"], objects["area"], objects["y"], strict=True))
        ends = {R.LEFT: "ba" if flip else "ab", R.RIGHT: "ab" if flip else "ba"}
        found = [
            [pairs[end][n] for end in ends[side]]
            for side in ends
            for n in np.flatnonzero(pairs["relations"] & int(side))
        ]
        assert all(x[a] <= x[b] for a, b in found)
        return sorted((name[a], name[b]) for a, b in found)

    assert facts(mask, False) == facts(mask[:, ::-1], True)


@given(arrays(np.uint8, (4, 4), elements=st.sampled_from([0, 1, 255]), fill=st.nothing()))
def test_gaps_are_those_of_the_closest_pixels(cells):
    mask = np.pad(cells.repeat(3, 0).repeat(2, 1), 14, constant_values=255)
    shapes, (_, pairs) = shapes_of(mask), graph_of(mask)
    for a, b, gap in zip(pairs["a"], pairs["b"], pairs["gap"], strict=True):
        closest = cdist(*(np.argwhere(shape_mask(shapes, n)) / mask.shape for n in (a, b))).min()
        assert gap * LENGTH_UNIT == pytest.approx(min(closest, MAX_GAP), abs=LENGTH_UNIT)


@given(masks, st.tuples(st.integers(9, 200), st.integers(9, 200)))
def test_run_lengths_agree_with_pycocotools(mask, size):
    shapes = shapes_of(mask)
    expected = coco.encode(np.asfortranarray(concept_map(shapes.only([0]), size, 255) != 255, np.uint8))
    assert coco.frPyObjects({"size": size, "counts": run_lengths(shapes, 0, size)}, *size) == expected


def test_an_outline_follows_the_edge():
    (ring,) = outlines(shapes_of(painted(list(DEPTHS), ("tree", 10, 20, 40, 100))[1]), 0)
    assert [*ring.min(axis=0), *ring.max(axis=0)] == pytest.approx([0.1, 0.2, 0.4, 1])


@given(arrays(np.uint16, st.tuples(st.integers(1, 9), st.integers(1, 9))))
def test_superpixels_are_stored_exactly(superpixels):
    np.testing.assert_array_equal(unpack_superpixels(pack_superpixels(superpixels)), superpixels, strict=True)
