"""Fit a model to examples, with everything that needs held-out photos found by cross-validation."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from scenedex.training.concepts import LabelSpace, Target
from scenedex.training.examples import Examples
from scenedex.training.extraction import Lot
from scenedex.training.held_out import HeldOut, calibrate_objects, hold_out, novelty_threshold
from scenedex.training.sampling import Rows, sample_rows
from scenedex.training.svms import calibrate, fit_classifier
from scenedex.training.tuning import best_context, tune_contexts
from scenedex_workers.arrays import Array
from scenedex_workers.labelling.classifier import Classifier
from scenedex_workers.labelling.context import MODELS
from scenedex_workers.labelling.model import Model

FOLDS = 3
RUN = 5
"""Neighbours in name order are often neighbouring frames, so folds take photos in runs."""
HELD_OUT_BATCHES = 50
FEWEST_PHOTOS = 2
RELIABLE_IOU = 0.08
PROOF = 6
"""A thing is learned from few photos, but fewer than this cannot show it to be unreliable."""
RARITY = 0.25
"""Across joined data sets, a label is drawn in proportion to its count to the power 1 - RARITY."""
STEPS = ("Sampling", "SVMs", "Held-out photos", "Context", "Confidence")


def fit(
    examples: Examples, space: LabelSpace, vocabulary: str, context: str, seed: int, threads: Executor,
    step: Callable[[str], None],
) -> dict[str, Model]:  # fmt: skip
    """A model for each context model that was tried. With `auto` that is all, and `auto` names the best."""
    step("Sampling")
    rows = sample_rows(examples, seed, threads)
    photos = len(examples.samples)
    fold_of = np.arange(photos) // (RUN if photos >= 4 * RUN * FOLDS else 1) % FOLDS
    step("SVMs")
    target, (*folds, final), margins = _fit_concepts(rows, space, fold_of[rows.photos], seed, threads)
    sample = np.random.default_rng(seed).permutation(len(margins))[:30_000]
    sharpness = calibrate(margins[sample], target.possible[rows.labels[sample]])

    def judge(lot: Lot) -> list[HeldOut]:
        return [
            hold_out(
                example,
                replace(folds[fold], sharpness=sharpness),
                target.possible,
                fold,
                not examples.settings.coarse,
            )
            for example in examples.examples(lot)
            for fold in [int(fold_of[example.photo])]
        ]

    step("Held-out photos")
    plain = [lot for lot in examples.lots if lot.view == 0]
    spread = np.unique(np.linspace(0, len(plain) - 1, HELD_OUT_BATCHES).round().astype(int))
    held = [photo for batch in threads.map(judge, [plain[number] for number in spread]) for photo in batch]
    classifier = replace(final, sharpness=sharpness, novelty=novelty_threshold(held))
    step("Context")
    tuned = tune_contexts(
        [photo.judged for photo in held], list(MODELS) if context == "auto" else ["none", context]
    )
    step("Confidence")
    report: dict[str, Any] = {
        "photos": photos,
        "contexts": {
            name: {"balance": each.context.balance, "regions": each.regions, "pixels": each.pixels}
            for name, each in tuned.items()
        },
        "iou": dict(zip(target.concepts, _iou(margins, rows, target).round(3).tolist(), strict=False)),
        "folded": space.folded,
    }
    models = {}
    for name, each in tuned.items():
        calibration = calibrate_objects(
            held, each.decided, target.possible, classifier.novelty, len(target.concepts)
        )
        models[name] = Model(
            examples.settings, target.concepts, vocabulary, classifier, each.context, calibration, report
        )
    return models | {"auto": models[best_context(tuned)]}


def _fit_concepts(
    rows: Rows, space: LabelSpace, fold_of_row: Array, seed: int, threads: Executor
) -> tuple[Target, list[Classifier], Array]:
    """Classifiers without each fold and then with all, and held-out margins. Weak concepts are folded."""
    used = set(np.unique(rows.labels).tolist())
    drawn = np.arange(len(rows.labels))
    seen = [set(rows.photos[rows.labels == label].tolist()) for label in range(space.count)]
    if space.joined:
        while space.fold([name for name, count in space.photos(seen).items() if count < FEWEST_PHOTOS]):
            continue
        weights = np.bincount(rows.labels)[rows.labels] ** -RARITY
        drawn = np.random.default_rng(seed).choice(drawn, 2 * len(drawn), p=weights / weights.sum())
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
        photos, scores = space.photos(seen), zip(target.concepts, _iou(margins, rows, target), strict=False)
        weak = [name for name, iou in scores if iou < RELIABLE_IOU]
        weak = [name for name in weak if photos.get(name, 0) >= PROOF or not space.is_thing(name)]
        # A parent that has just gained from its children deserves another look before it too is folded.
        if not space.joined or not space.fold(weak):
            return target, classifiers, margins


def _iou(margins: Array, rows: Rows, target: Target) -> Array:
    """Of each concept over the sampled superpixels, counting only the labels that are decisive for it."""
    found, count = margins.argmax(axis=1), margins.shape[1]
    allowed, own = target.possible[rows.labels, found], target.own[rows.labels]
    hits = np.bincount(found[found == own], minlength=count)
    false = np.bincount(found[~allowed], minlength=count)
    missed = np.bincount(own[(own >= 0) & ~allowed], minlength=count)
    iou: Array = hits / (hits + false + missed).clip(1)
    return iou
