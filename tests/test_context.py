"""The context models against examples worked by hand, and the GA against brute force."""

from itertools import product

import numpy as np
import pytest

from scenedex_workers.labelling.context import LOG_ODDS_MIX, MODELS, RIDGE, Context
from scenedex_workers.labelling.directions import DIRECTIONS, fuzzy_directions
from scenedex_workers.labelling.islands import run_round, solve
from scenedex_workers.labelling.plan import Plan
from scenedex_workers.labelling.problem import Options, Terms, pose
from scenedex_workers.labelling.regions import Layout
from scenedex_workers.labelling.scene_odds import RARE, STRAY, WITNESSES, learn_scenes, scene_odds
from scenedex_workers.labelling.statistics import gather
from scenedex_workers.vision.settings import CONTEXTS

SKY, SEA = 0, 1


def stacked(posteriors):
    """Two equal regions that share a border of 1, the first wholly above the second."""
    directions = np.zeros((2, 2, 8), np.float32)
    directions[0, 1, DIRECTIONS.index("above")] = directions[1, 0, DIRECTIONS.index("below")] = 1
    return Layout(
        np.array(posteriors, np.float32),
        np.full(2, 0.5, np.float32),
        directions,
        1 - np.eye(2, dtype=np.float32),
    )


def learned(name, balance=0.5, mix=LOG_ODDS_MIX):
    """From ten photos of sky above sea."""
    statistics = gather([(stacked(np.eye(2)), np.array([SKY, SEA]))] * 10, 2)
    return Context(name, balance, mix, MODELS[name][0](statistics))


def fitness_by_labels(problem):
    genes = (np.array(each, np.uint8) for each in product(*map(range, problem.choices)))
    return {tuple(problem.decode(each).tolist()): problem.fitness(each) for each in genes}


DOUBTFUL = stacked([[0.4, 0.6], [0.6, 0.4]])


def test_the_2007_model(monkeypatch):
    monkeypatch.setattr("scenedex_workers.labelling.problem._undominated", lambda regions, *_: regions >= 0)
    # VS is 0, 1/2 or 1. A pair's Y is 1 as learned, 1 - √(2/8) reversed, and 1 - √(1/8) if never seen.
    unseen = 0.5 * 0.5 + 0.5 * (1 - (1 / 8) ** 0.5)
    expected = {
        (SKY, SEA): 0.5 * 0 + 0.5 * 1,
        (SEA, SKY): 0.5 * 1 + 0.5 * 0.5,
        (SKY, SKY): unseen,
        (SEA, SEA): unseen,
    }
    assert fitness_by_labels(learned("2007").pose(DOUBTFUL)) == pytest.approx(expected)


def test_the_2010_model():
    # The covariance is the ridge alone, so the reversed pair is √(2 / ridge) away. Both pairs weigh the same.
    fitness = fitness_by_labels(learned("2010").pose(DOUBTFUL))
    assert fitness[SKY, SEA] == pytest.approx(0.5 * 0 + 0.5 * 1)
    assert fitness[SEA, SKY] == pytest.approx(0.5 * 1 + 0.5 / (1 + (2 / RIDGE) ** 0.5))
    assert fitness[SKY, SKY] == pytest.approx(0.5 * 0.5 + 0.5 / (1 + 1 / 0.02))


def test_the_greedy_network():
    # Given a sure sea below, the evidence is 10.125 / 12 for sky and 0.125 / 12 for sea: odds of 81 to 1.
    for sky, expected in ((1 / 70, SKY), (1 / 95, SEA)):
        assert learned("singhal").pose(stacked([[sky, 1 - sky], [0, 1]])).labels.tolist() == [expected, SEA]


def test_the_log_odds_model(monkeypatch):
    monkeypatch.setattr("scenedex_workers.labelling.problem._undominated", lambda regions, *_: regions >= 0)
    # With direction alone: "above" is 11/28 of all directions, and was seen 10 times in 10 for sky over sea.
    usual, size = 11 / 28, 0.5**0.5
    seen, never = np.log((10 + 10 * usual) / 20 / usual), np.log(10 / 20)
    fitness = fitness_by_labels(learned("logodds", mix=(0, 0, 1, 0, 0, 0)).pose(DOUBTFUL))
    assert fitness[SKY, SEA] == pytest.approx(0.5 * 2 * size * np.log(0.4) + 0.5 * size * seen, rel=1e-5)
    assert fitness[SEA, SKY] == pytest.approx(0.5 * 2 * size * np.log(0.6) + 0.5 * size * never, rel=1e-5)


def test_a_region_is_expected_to_fit_the_scene_that_the_others_suggest():
    # One photo has concepts 0 and 1, one has 2 and 3, one is unlabelled, and concept 4 was never seen.
    scenes = learn_scenes(np.array([[1, 1, 0, 0, 0], [0, 0, 4, 4, 0], [0, 0, 0, 0, 0]]))
    inside, outside = (((1 - STRAY) * share + STRAY / 4 + RARE) / (1 / 4 + RARE) for share in (0.5, 0))
    assert scenes[0] == pytest.approx([inside, inside, outside, outside, 1])
    odds = scene_odds(stacked([[1, 0, 0, 0, 0], [0, 0.5, 0, 0.5, 0]]), scenes)
    belief = np.array([inside, outside, 1]) ** (WITNESSES / 2)
    assert odds[1] == pytest.approx(belief / belief.sum() @ scenes, rel=1e-4)
    assert odds[1, 1] > 10 * odds[1, 3]
    assert odds[0] == pytest.approx(np.ones(5), rel=1e-4)  # A region is no evidence for itself.


@pytest.mark.parametrize("name", CONTEXTS)
def test_every_model_copes_with_one_region_and_flat_posteriors(name):
    alone = Layout(
        np.float32([[0.3, 0.7]]),
        np.ones(1, np.float32),
        np.zeros((1, 1, 8), np.float32),
        np.zeros((1, 1), np.float32),
    )
    problem = learned(name).pose(alone)
    assert problem.decode(solve(problem, 0)).tolist() == [SEA]
    problem = learned(name).pose(stacked(np.full((2, 2), 0.5)))
    assert problem.decode(solve(problem, 0)).tolist() == ([SKY, SKY] if name == "none" else [SKY, SEA])


def test_fuzzy_directions():
    degrees = fuzzy_directions(np.arange(9, dtype=np.int32).reshape(3, 3).repeat(10, 0).repeat(10, 1), 9)
    around = "above-left above above-right left right below-left below below-right".split()
    assert [DIRECTIONS[degrees[n, 4].argmax()] for n in (0, 1, 2, 3, 5, 6, 7, 8)] == around
    assert degrees[1, 4, 0] == 1 and np.allclose(degrees.sum(axis=2), 1)


def random_terms(seed, regions=6):
    random, count = np.random.default_rng(seed), 3 * regions
    weight = random.random((count, count)) if seed % 2 else None
    return Options(np.arange(count) // 3, np.arange(count) % 3), Terms(
        random.normal(size=count) / 3, random.normal(size=(count, count)), weight
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_ga_finds_the_brute_force_optimum(seed):
    options, terms = random_terms(seed)

    def fitness(labels):
        picked = 3 * np.arange(6) + labels
        total = lambda table: table[np.ix_(picked, picked)].sum() - table[picked, picked].sum()  # noqa: E731
        return terms.unary[picked].sum() + total(terms.pair) / (
            1 if terms.weight is None else total(terms.weight)
        )

    problem = pose(options, terms)
    assert tuple(problem.decode(solve(problem, seed))) == max(product(range(3), repeat=6), key=fitness)


def test_the_elite_of_the_island_upstream_arrives():
    problem = pose(*random_terms(0, regions=30))
    poor = np.zeros((6, len(problem.choices)), np.uint8)
    upstream = np.vstack([poor[1:], elite := solve(problem, 0)])
    assert elite.tolist() in run_round(problem, 0, 1, 1, poor, upstream, Plan(generations=0)).tolist()
