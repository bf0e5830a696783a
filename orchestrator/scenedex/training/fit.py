"""Fit a model to examples, with everything that needs held-out photos found by cross-validation."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from scenedex.training.concepts import LabelSpace
from scenedex.training.examples import Examples
from scenedex.training.extraction import Lot
from scenedex.training.folds import FOLDS, concept_iou, fit_concepts
from scenedex.training.held_out import HeldOut, calibrate_objects, hold_out, novelty_threshold
from scenedex.training.sampling import sample_rows
from scenedex.training.svms import calibrate
from scenedex.training.tuning import best_context, tune_contexts
from scenedex_workers.labelling.context import MODELS
from scenedex_workers.labelling.model import Model

RUN = 5
"""Neighbours in name order are often neighbouring frames, so folds take photos in runs."""
HELD_OUT_BATCHES = 50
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
    target, (*folds, final), margins = fit_concepts(rows, space, fold_of[rows.photos], seed, threads)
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
        "iou": dict(zip(target.concepts, concept_iou(margins, rows, target).round(3).tolist(), strict=False)),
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
