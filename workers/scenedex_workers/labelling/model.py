"""A trained model, and the labelling of one photo with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from scenedex_workers.arrays import Array
from scenedex_workers.geometry.graph import Shapes
from scenedex_workers.labelling.classifier import Classifier
from scenedex_workers.labelling.context import Context, settled
from scenedex_workers.labelling.objects import label_shapes, region_labels
from scenedex_workers.labelling.problem import Problem
from scenedex_workers.labelling.regions import Regions, find_regions, lay_out
from scenedex_workers.vision.descriptors import describe
from scenedex_workers.vision.segment import canvas
from scenedex_workers.vision.settings import Settings


@dataclass(frozen=True)
class Model:
    """Everything that training learns."""

    settings: Settings
    concepts: list[str]
    vocabulary: str
    classifier: Classifier
    context: Context
    calibration: Array
    """The logistic weights of object confidence."""
    report: dict[str, Any] = field(default_factory=dict)
    """What cross-validation measured."""

    def regions(self, copy: Image.Image, superpixels: Array, features: Mapping[str, Array]) -> Regions:
        """Classify the superpixels and merge them."""
        descriptors = describe(features, superpixels, canvas(copy, self.settings), self.settings)
        margins = self.classifier.margins(descriptors)
        return find_regions(superpixels, margins, self.classifier, merge=not self.settings.coarse)

    def problem(self, superpixels: Array, regions: Regions) -> Problem:
        """What is left for the GA to decide."""
        if self.context.name == "none":
            return settled(regions.posteriors[:1].argmax(axis=1))
        return self.context.pose(lay_out(superpixels, regions))

    def shapes(self, superpixels: Array, regions: Regions, decided: Array) -> Shapes:
        """The photo's objects, given the concepts decided for its largest regions."""
        labels = region_labels(regions, decided, self.classifier.novelty, len(self.concepts))
        return label_shapes(superpixels, regions, labels, self.calibration)
