"""Which concepts a model learns from its data sets, and what each of their labels says about them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from scenedex.datasets.folder import Dataset
from scenedex.vocabulary import Vocabulary, normal
from scenedex_workers.arrays import Array
from scenedex_workers.stages.annotations import OTHER, VOID

BACKGROUND = ""
"""What is none of the concepts. It has an SVM, and its regions stay unlabelled."""


@dataclass(frozen=True)
class Target:
    """`possible[label, k]` says whether a pixel with that label may be concept k. Background comes last."""

    concepts: list[str]
    possible: Array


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

    def labels(self, dataset: int, truth: Array) -> Array:
        """A data set's truth map as labels."""
        start, end = self._starts[dataset : dataset + 2]
        return np.where(truth == VOID, 0, np.where(truth == OTHER, end - 1, truth + start)).astype(np.int32)

    def target(self, used: Collection[int]) -> Target:
        """The concepts, given the labels that occur."""
        if not self.joined:
            concepts = self._datasets[0].concepts
            return Target(
                concepts, np.eye(self.count, len(concepts) + (self.count - 1 in used), -1, dtype=bool)
            )
        vocabulary, names = self._vocabulary, self._names()
        learned = {self._learned(names[label]) for label in used if label in names} - {BACKGROUND}
        # Relatives side by side make one stretch of an index's tables.
        concepts = sorted(learned, key=lambda concept: vocabulary.lineage(concept)[::-1])
        lineages = [vocabulary.lineage(concept) for concept in concepts]
        possible = np.zeros((self.count, len(concepts) + 1), bool)
        for start, end in zip(self._starts, self._starts[1:], strict=False):
            theirs = {names[label] for label in range(start, end - 1)}
            # A data set would have given each concept the nearest class above it that it has.
            called = [next((name for name in lineage if name in theirs), None) for lineage in lineages]
            for label in range(start, end - 1):
                possible[label, :-1] = [name == names[label] for name in called]
                if (own := self._learned(names[label])) in learned:
                    possible[label, concepts.index(own)] = True
                possible[label, -1] = not possible[label].any()
            possible[end - 1] = [*(name is None for name in called), True]
        return Target(concepts, possible)

    def fold_rare(self, photos_of_label: Sequence[set[int]], fewest: int) -> None:
        """Fold each concept that too few photos show into its parent, deepest first."""
        while True:
            photos: dict[str, set[int]] = {}
            for label, name in self._names().items():
                photos.setdefault(self._learned(name), set()).update(photos_of_label[label])
            if not self.fold([name for name, seen in photos.items() if 0 < len(seen) < fewest]):
                return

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
