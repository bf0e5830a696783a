"""Which concepts to expect in a photo, from the training photos that it resembles.

Tables of pairs cannot tell that road, sky and building go with cars while road, grass and tree go with dogs.
"""

import numpy as np

from scenedex_workers.arrays import Array
from scenedex_workers.labelling.classifier import softmax
from scenedex_workers.labelling.regions import Layout

STRAY = 0.05
"""The share of a scene that is given to concepts at large."""
RARE = 1e-3
"""The odds of a concept with a smaller share than this stay near 1."""
WITNESSES = 8
"""A photo's regions are not independent. Together they count as this many."""


def learn_scenes(counts: Array) -> Array:
    """From (S, K) counts of regions in training photos to P(concept | scene) / P(concept).

    A last scene, which favours nothing, stands for photos unlike any seen.
    """
    shares = np.sqrt(counts[counts.any(axis=1)])
    shares /= shares.sum(axis=1, keepdims=True)
    usual = shares.sum(axis=0) / max(len(shares), 1)
    odds = ((1 - STRAY) * shares + STRAY * usual + RARE) / (usual + RARE)
    return np.vstack([odds, np.ones_like(usual)]).astype(np.float32)


def scene_odds(layout: Layout, scenes: Array) -> Array:
    """(N, K) the odds of each concept for each region, given what the other regions look like."""
    size = np.sqrt(layout.areas)[:, None]
    evidence = WITNESSES * size / size.sum() * np.log(layout.posteriors @ scenes.T)
    odds: Array = softmax(evidence.sum(axis=0) - evidence) @ scenes
    return odds
