"""What the fold classifiers make of photos that they did not see, and what is calibrated on that."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from scenedex.training.examples import Example, label_counts
from scenedex.training.tuning import Judged
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.relations import MIN_AREA
from scenedex_workers.geometry.runs import areas, paint
from scenedex_workers.labelling.classifier import Classifier
from scenedex_workers.labelling.objects import CUES, find_objects, region_labels
from scenedex_workers.labelling.regions import Regions, find_regions, lay_out, lookup

NOVEL_SHARE = 0.002
"""The share of rightly labelled area that the novelty threshold may cost."""
NOVEL_MARGIN = -0.3
"""The threshold is never above this, however easy the held-out photos were."""


@dataclass(frozen=True)
class HeldOut:
    """One photo. `judged` covers the regions that take part in context."""

    superpixels: Array
    labels: Array
    regions: Regions
    judged: Judged


def hold_out(example: Example, classifier: Classifier, possible: Array, fold: int, merge: bool) -> HeldOut:
    """Label a photo visually, and judge its regions."""
    regions = find_regions(example.superpixels, classifier.margins(example.descriptors), classifier, merge)
    layout = lay_out(example.superpixels, regions)
    present, counts = label_counts(lookup(regions.of_superpixel, example.superpixels), example.labels)
    counts = counts[: len(layout.areas)].astype(np.float32)
    right = possible[present[counts.argmax(axis=1)]]
    if merge:  # Specks are many, and are never indexed.
        right &= (layout.areas >= MIN_AREA)[:, None]
    judged = Judged(fold, layout, counts @ possible[present], counts[:, present > 0].sum(axis=1), right)
    return HeldOut(example.superpixels, example.labels.astype(np.uint16), regions, judged)


def novelty_threshold(photos: Sequence[HeldOut]) -> Array:
    """The margin below which a region resembles no concept."""
    margins, weights = [], []
    for photo in photos:
        best = photo.judged.layout.posteriors.argmax(axis=1)
        margins.append(photo.regions.margins[: len(best)])
        weights.append(photo.judged.pixels[np.arange(len(best)), best] + 1e-6)
    low = np.quantile(
        np.concatenate(margins), NOVEL_SHARE, weights=np.concatenate(weights), method="inverted_cdf"
    )
    return np.array(min(low, NOVEL_MARGIN), np.float32)


def calibrate_objects(
    photos: Sequence[HeldOut], decided: Sequence[Array], possible: Array, novelty: Array, concepts: int
) -> Array:
    """Logistic weights for the chance that most of an object is labelled with its concept."""
    rows, truths = [], []
    for photo, each in zip(photos, decided, strict=True):
        labels = region_labels(photo.regions, each, novelty, concepts)
        runs, found, cues = find_objects(photo.superpixels, photo.regions, labels)
        numbers = paint(
            runs, np.arange(1, len(found) + 1, dtype=np.int32), np.zeros(photo.labels.shape, np.int32)
        )
        present, counts = label_counts(numbers, photo.labels)
        allowed, sizes = possible[present][:, found].T, areas(runs, len(found))
        right = (counts[1:] * allowed).sum(axis=1)
        # A coarse label that allows the concept neither confirms nor refutes it.
        vague = (counts[1:] * allowed * (possible[present].sum(axis=1) > 4)).sum(axis=1)
        kept = (sizes >= MIN_AREA * numbers.size) & (vague < sizes / 2)
        rows.append(np.column_stack([cues, 0.5 * np.eye(concepts)[found]])[kept])
        truths.append((right > sizes / 2)[kept])
    x, y = np.concatenate(rows), np.concatenate(truths)
    if min(y.sum(), (~y).sum()) < 20:  # Too little to learn from: the mean posterior will do.
        return np.eye(1, CUES + concepts, dtype=np.float32).ravel()
    fitted = LogisticRegression(max_iter=2000).fit(x, y)
    weights: Array = fitted.coef_[0]
    weights[CUES:] = 0.5 * weights[CUES:] + fitted.intercept_[0]
    return weights.astype(np.float32)
