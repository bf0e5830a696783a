"""The classes on which a model and a data set can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenedex.vocabulary import Lexicon, Vocabulary, normal
from scenedex_storage.errors import ScenedexError
from scenedex_workers.arrays import Array


@dataclass(frozen=True)
class Classes:
    """Both maps end in entries for the negative numbers: nothing is known of those, or none was found."""

    names: list[str]
    of_truth: Array
    """-1 for a class that the model lacks."""
    of_model: Array
    """len(names) for a concept that is none of the classes."""
    merged: dict[str, str]
    left_out: list[str]


def shared_classes(model: Sequence[str], dataset: Sequence[str], vocabulary: Vocabulary) -> Classes:
    """A class counts as itself if the model knows it, or else as the concept that stands in for it."""
    lexicon, own = Lexicon(vocabulary, model), set(map(normal, model))
    counted = {}
    for name in dataset:
        concept = vocabulary.concept(name)
        if normal(name) in own or lexicon.members(concept):
            counted[name] = name
        elif stand_in := lexicon.stand_in(concept):
            counted[name] = model[stand_in[0]]
    numbers: dict[str, int] = {}
    names: list[str] = []
    for name in counted.values():
        key = normal(name) if normal(name) in own else vocabulary.concept(name)
        numbers[normal(name)] = numbers.setdefault(key, len(names))
        names += [name] * (numbers[key] == len(names))
    if not names:
        raise ScenedexError("the model and the data set have no concept in common")
    numbers = {vocabulary.concept(name): number for name, number in numbers.items()} | numbers

    def nearest(concept: str) -> int:
        above = [normal(concept), *vocabulary.lineage(vocabulary.concept(concept))]
        return next((numbers[name] for name in above if name in numbers), len(names))

    truth = [numbers[normal(counted[name])] if name in counted else -1 for name in dataset]
    return Classes(
        names,
        np.array([*truth, -1, -1]),
        np.array([*map(nearest, model), len(names)]),
        {
            name: names[number]
            for name, number in zip(dataset, truth, strict=True)
            if number >= 0 and names[number] != name
        },
        [name for name in dataset if name not in counted],
    )
