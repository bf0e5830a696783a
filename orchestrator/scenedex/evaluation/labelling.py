"""Label photos as the stages do, and count what is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from scenedex.evaluation.classes import Classes
from scenedex.training.examples import label_counts
from scenedex.training.extraction import Extracted
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.geometry.masks import concept_map
from scenedex_workers.geometry.relations import MIN_AREA
from scenedex_workers.labelling.islands import solve
from scenedex_workers.labelling.model import Model
from scenedex_workers.labelling.objects import UNLABELLED, region_labels
from scenedex_workers.labelling.regions import lookup


@dataclass(frozen=True)
class Labelled:
    """One photo's shapes, and the share of its labelled pixels that are right."""

    shapes: Shapes
    accuracy: float


class Tally:
    """Confusion matrices, true class by row. The last column is for what is none of the classes."""

    def __init__(self, model: Model, classes: Classes) -> None:
        self._model, self._classes = model, classes
        count = len(classes.names)
        self._pixels, self._regions, self._visual = np.zeros((3, count, count + 1), np.int64)

    def label(self, photo: Extracted) -> Labelled:
        """Label a photo and count it."""
        model, classes = self._model, self._classes
        regions = model.regions(photo.copy, photo.superpixels, photo.features)
        problem = model.problem(photo.superpixels, regions)
        decided = problem.decode(solve(problem, photo.seed))
        shapes = model.shapes(photo.superpixels, regions, decided)
        truth = classes.of_truth[photo.truth].astype(np.int32)
        found = classes.of_model[concept_map(shapes, (truth.shape[0], truth.shape[1]), UNLABELLED)]
        accuracy = _count(self._pixels, truth, found)
        small = Image.fromarray(truth + 1).resize(photo.superpixels.shape[::-1], Image.Resampling.NEAREST)
        present, counts = label_counts(lookup(regions.of_superpixel, photo.superpixels), np.asarray(small))
        majority = np.where(regions.areas >= MIN_AREA, present[counts.argmax(axis=1)] - 1, -1)
        for matrix, chosen in ((self._regions, decided), (self._visual, decided[:0])):
            labels = region_labels(regions, chosen, model.classifier.novelty, len(model.concepts))
            _count(matrix, majority, classes.of_model[labels])
        return Labelled(shapes, accuracy)

    def figures(self) -> dict[str, Any]:
        """Shares from 0 to 1. Averages are over the classes that occur."""
        right, true = np.diag(self._pixels), self._pixels.sum(axis=1)
        accuracy, iou = right / true.clip(1), right / (true + self._pixels.sum(axis=0)[:-1] - right).clip(1)
        regions = self._regions.sum(axis=1)
        gain = (np.diag(self._regions) - np.diag(self._visual)) / regions.clip(1)
        seen = np.flatnonzero(true)
        return {
            "pixel_accuracy": float(right.sum() / max(true.sum(), 1)),
            "class_average": float(accuracy[seen].sum() / max(len(seen), 1)),
            "miou": float(iou[seen].sum() / max(len(seen), 1)),
            "region_accuracy": float(np.trace(self._regions) / max(regions.sum(), 1)),
            "visual_region_accuracy": float(np.trace(self._visual) / max(regions.sum(), 1)),
            "context_gain": float((gain * regions).sum() / max(regions.sum(), 1)),
            "concepts": {
                self._classes.names[n]: {
                    "accuracy": float(accuracy[n]),
                    "iou": float(iou[n]),
                    "regions": int(regions[n]),
                    "context_gain": float(gain[n]),
                }
                for n in seen
            },
            "confusion": {"classes": self._classes.names, "pixels": self._pixels.tolist()},
        }


def _count(matrix: Array, truth: Array, found: Array) -> float:
    truth, found = truth[truth >= 0], found[truth >= 0]
    matrix += np.bincount(truth * matrix.shape[1] + found, minlength=matrix.size).reshape(matrix.shape)
    return float((truth == found).mean()) if len(truth) else 1.0
