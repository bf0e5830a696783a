"""Cross-validated classifiers, and the folding of concepts that prove unreliable."""

from collections.abc import Iterator
from concurrent.futures import Executor

import numpy as np

from scenedex.training.concepts import LabelSpace, Target
from scenedex.training.sampling import Rows
from scenedex.training.svms import fit_classifier
from scenedex_workers.arrays import Array
from scenedex_workers.labelling.classifier import Classifier

FOLDS = 3
RARITY = 0.25
"""Across joined data sets, a label is drawn in proportion to its count to the power 1 - RARITY."""
FEWEST_PHOTOS = 2
RELIABLE = 0.1
"""The least held-out average precision, over superpixels, of a concept that is kept."""
PROOF = 6
"""A thing is learned from few photos, but fewer than this cannot show it to be unreliable."""


def fit_concepts(
    rows: Rows, space: LabelSpace, fold_of_row: Array, seed: int, threads: Executor
) -> tuple[Target, list[Classifier], Array]:
    """Classifiers without each fold and then with all, and held-out margins. Weak concepts are folded."""
    used = set(np.unique(rows.labels).tolist())
    seen = [set(rows.photos[rows.labels == label].tolist()) for label in range(space.count)]
    if space.joined:
        while space.fold([name for name, count in space.photos(seen).items() if count < FEWEST_PHOTOS]):
            continue
    weights = np.bincount(rows.labels)[rows.labels] ** -(RARITY * space.joined)
    drawn = np.random.default_rng(seed).choice(len(weights), 2 * len(weights), p=weights / weights.sum())
    passed: set[str] = set()
    while True:
        target = space.target(used)

        def fit_without(fold: int, possible: Array = target.likelihood) -> Classifier:
            kept = drawn[fold_of_row[drawn] != fold]
            return fit_classifier(
                rows.descriptors, rows.groups, rows.labels, possible, kept if len(kept) else drawn, seed
            )

        classifiers = list(threads.map(fit_without, [*range(FOLDS), -1]))
        margins = np.empty((len(rows.labels), target.possible.shape[1]), np.float32)
        for fold in range(FOLDS):
            for part in np.array_split(np.flatnonzero(fold_of_row == fold), 16):
                margins[part] = classifiers[fold].margins(rows.descriptors[part].astype(np.float32))
        if not space.joined:
            return target, classifiers, margins
        photos = space.photos(seen)
        weak = [
            name
            for name, precision in zip(
                target.concepts, _average_precisions(margins, rows, target), strict=False
            )
            if precision < RELIABLE
            and name not in passed
            and (photos.get(name, 0) >= PROOF or not space.is_thing(name))
        ]
        passed |= set(target.concepts) - set(weak)
        # A parent that has just gained from its children deserves another look before it too is folded.
        if not space.fold(weak):
            return target, classifiers, margins


def concept_iou(margins: Array, rows: Rows, target: Target) -> Array:
    """Of each concept over the sampled superpixels, counting only the labels that are decisive for it."""
    found, count = margins.argmax(axis=1), margins.shape[1]
    allowed, own = target.possible[rows.labels, found], target.own[rows.labels]
    hits = np.bincount(found[found == own], minlength=count)
    false = np.bincount(found[~allowed], minlength=count)
    missed = np.bincount(own[(own >= 0) & ~allowed], minlength=count)
    iou: Array = hits / (hits + false + missed).clip(1)
    return iou


def _average_precisions(margins: Array, rows: Rows, target: Target) -> Iterator[float]:
    best, own = margins.max(axis=1), target.own[rows.labels]
    for concept in range(len(target.concepts)):
        decisive = np.flatnonzero((own == concept) | ~target.possible[rows.labels, concept])
        lead = 2 * margins[decisive, concept] - best[decisive]
        ranks = np.flatnonzero(own[decisive[np.argsort(-lead, kind="stable")]] == concept) + 1
        yield float((np.arange(1, len(ranks) + 1) / ranks).sum() / max(len(ranks), 1))
