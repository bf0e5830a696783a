"""Which concepts a model learns from its data sets, and what each of their labels says about them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scenedex.datasets.folder import Dataset
from scenedex.vocabulary import Vocabulary, normal
from scenedex_workers.arrays import Array
from scenedex_workers.geometry.relations import Depth
from scenedex_workers.stages.annotations import OTHER, VOID

BACKGROUND = ""
"""What is none of the concepts. It has an SVM, and its regions stay unlabelled."""
SIBLING = 0.3
"""A data set that labels every pixel and has no word for sand may well have called it road."""


@dataclass(frozen=True)
class Target:
    """`likelihood[label, k]` is the chance that a pixel of concept k gets that label. Background is last."""

    concepts: list[str]
    likelihood: Array
    own: Array
    """The concept that each label names, or -1."""

    @cached_property
    def possible(self) -> Array:
        """Whether a pixel with a label may be a concept."""
        return self.likelihood > 0


class LabelSpace:
    """One number for each class of each data set, and for its `other` pixels. Label 0 is void.

    One data set keeps its own names and numbers. Several are joined through the vocabulary.
    """

    def __init__(self, datasets: Sequence[Dataset], vocabulary: Vocabulary) -> None:
        self._datasets, self._vocabulary = datasets, vocabulary
        self._starts = np.cumsum([1, *(len(dataset.concepts) + 1 for dataset in datasets)]).tolist()
        self.count: int = self._starts[-1]
        self.joined = len(datasets) > 1
        self.folded: dict[str, str] = {}
        if self.joined:
            self.fold(sorted(vocabulary.folded))

    def labels(self, dataset: int, truth: Array) -> Array:
        """A data set's truth map as labels."""
        start, end = self._starts[dataset : dataset + 2]
        return np.where(truth == VOID, 0, np.where(truth == OTHER, end - 1, truth + start)).astype(np.int32)

    def target(self, used: Collection[int]) -> Target:
        """The concepts, given the labels that occur."""
        if not self.joined:
            concepts = self._datasets[0].concepts
            same = np.eye(self.count, len(concepts) + (self.count - 1 in used), -1, dtype=np.float32)
            return Target(concepts, same, np.where(same.any(axis=1), same.argmax(axis=1), -1))
        vocabulary, names = self._vocabulary, self._names()
        learned = {self._learned(names[label]) for label in used if label in names} - {BACKGROUND}
        # Relatives side by side make one stretch of an index's tables.
        concepts = sorted(learned, key=lambda concept: vocabulary.lineage(concept)[::-1])
        lineages = [vocabulary.lineage(concept) for concept in concepts]
        possible = np.zeros((self.count, len(concepts) + 1), np.float32)
        own = np.full(self.count, -1)
        for start, end in zip(self._starts, self._starts[1:], strict=False):
            theirs = {names[label] for label in range(start, end - 1)}
            # A data set would have given each concept the nearest class above it that it has.
            called = [next((name for name in lineage if name in theirs), None) for lineage in lineages]
            for label in range(start, end - 1):
                possible[label, :-1] = [name == names[label] for name in called]
                if (concept := self._learned(names[label])) in learned:
                    own[label] = concepts.index(concept)
                    possible[label, own[label]] = True
                possible[label, -1] = not possible[label].any()
                parent = vocabulary.lineage(names[label])[1:2]
                if end - 1 not in used and parent and parent[0] not in vocabulary.abstract:
                    unnamed = [
                        not name and parent[0] in each for name, each in zip(called, lineages, strict=True)
                    ]
                    possible[label, :-1][unnamed] = possible[label, :-1][unnamed].clip(SIBLING)
            possible[end - 1] = [*(name is None for name in called), True]
        return Target(concepts, possible, own)

    def photos(self, photos_of_label: Sequence[set[int]]) -> dict[str, int]:
        """How many photos show each concept that is learned."""
        photos: dict[str, set[int]] = {}
        for label, name in self._names().items():
            photos.setdefault(self._learned(name), set()).update(photos_of_label[label])
        return {name: len(seen) for name, seen in photos.items() if seen}

    def is_thing(self, concept: str) -> bool:
        """Whether it is countable, and not scenery or a backdrop."""
        return self._vocabulary.depth(concept) == Depth.THING

    def fold(self, concepts: Sequence[str]) -> bool:
        """Fold concepts into their parents, but for those that gain from another. Returns whether any was."""
        parents = {
            name: lineage[1] for name in concepts if len(lineage := self._vocabulary.lineage(name)) > 1
        }
        gaining = Counter(parents.values())
        self.folded |= {name: parent for name, parent in parents.items() if not gaining[name]}
        return bool(parents)

    def _names(self) -> dict[int, str]:
        return {
            start + number: self._vocabulary.concept(name)
            for start, dataset in zip(self._starts, self._datasets, strict=False)
            for number, name in enumerate(dataset.concepts)
        }

    def _learned(self, name: str) -> str:
        while name in self.folded:
            name = self.folded[name]
        return BACKGROUND if name in self._vocabulary.abstract or normal(name) == "background" else name
