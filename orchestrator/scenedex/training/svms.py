"""Fit the embedding and the one-against-all SVMs. Labels may be partial: a set of possible concepts."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from scenedex_workers.arrays import Array
from scenedex_workers.labelling.classifier import Classifier, softmax

HIDDEN = 256
STEPS = 4000
BATCH = 256
RATE = 3e-3
DECAY = 1.0
INPUT_DROPOUT = 0.35
CUE_GAIN = 2.0
SVM_COST = 0.0004
SVM_POOL = 60_000
SVM_SIDE = 3000


def fit_classifier(
    descriptors: Array, groups: Sequence[int], labels: Array, possible: Array, rows: Array, seed: int
) -> Classifier:
    """Fit to the given `rows` of (n, d) descriptors, which start with `groups` of features and end in cues.

    possible[labels[i]] weighs the concepts that i may be. The result is not calibrated yet.
    """
    random = np.random.default_rng(seed)
    pool = random.permutation(rows)[:SVM_POOL]
    sample = descriptors[pool].astype(np.float32)
    mean, deviation = sample.mean(axis=0), _scales(sample.std(axis=0), groups)
    kept = np.ones((4 * BATCH, len(mean)), np.float32)
    kept[:, : sum(groups)] = (random.random((4 * BATCH, sum(groups))) > INPUT_DROPOUT) / (1 - INPUT_DROPOUT)
    first, first_bias, second, second_bias = _fit_layers(
        descriptors, labels, possible, rows, mean, kept / deviation, random
    )
    embedding = first / deviation[:, None]
    one, lowest = np.ones((), np.float32), np.full((), -np.inf, np.float32)
    layers = Classifier(embedding, first_bias - mean @ embedding, second, second_bias, one, lowest)
    return _fit_svms(layers, layers.embed(sample), possible[labels[pool]], random)


def calibrate(margins: Array, possible: Array) -> Array:
    """The softmax sharpness under which held-out (n, K) margins give their labels the most likelihood."""

    def loss(sharpness: float) -> float:
        return float(-np.log((softmax(margins * sharpness) * possible).sum(axis=1) + 1e-4).mean())

    return np.array(
        minimize_scalar(loss, bounds=(1, 12), method="bounded", options={"xatol": 0.02}).x, np.float32
    )


def _scales(deviations: Array, groups: Sequence[int]) -> Array:
    """One scale for a whole group, so that rare bins are not blown up into noise. Wide groups get less."""
    *features, cues = np.split(deviations + 1e-3, np.cumsum(groups))
    shared = [np.sqrt(np.square(each).mean()) * (len(each) / min(groups)) ** 0.25 for each in features]
    return np.concatenate([np.repeat(shared, groups), (cues + 0.02) / CUE_GAIN], dtype=np.float32)


def _fit_layers(
    descriptors: Array, labels: Array, possible: Array, rows: Array, mean: Array, kept: Array,
    random: np.random.Generator,
) -> list[Array]:  # fmt: skip
    """A two-layer network by AdamW, maximising the total probability of the possible concepts.

    Each row of `kept` scales an input and drops some of its features.
    """
    width, concepts = descriptors.shape[1], possible.shape[1]
    weights = [
        random.standard_normal((width, HIDDEN), np.float32) / np.float32(width**0.5),
        np.zeros(HIDDEN, np.float32),
        np.zeros((HIDDEN, concepts), np.float32),
        np.zeros(concepts, np.float32),
    ]
    momenta, energies = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    steps = min(STEPS, 200 + 60 * len(rows) // BATCH)
    for step in range(1, steps + 1):
        batch, offset = rows[random.integers(len(rows), size=BATCH)], random.integers(3 * BATCH)
        x = (descriptors[batch].astype(np.float32) - mean) * kept[offset : offset + BATCH]
        hidden = np.maximum(x @ weights[0] + weights[1], 0)
        error = softmax(hidden @ weights[2] + weights[3])
        wanted = error * possible[labels[batch]]
        error -= wanted / wanted.sum(axis=1, keepdims=True)
        back = error @ weights[2].T * (hidden > 0)
        gradients = [x.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)]
        rate = RATE * min(step / 100, 1) * (1 - step / (steps + 1))
        for weight, gradient, momentum, energy in zip(weights, gradients, momenta, energies, strict=True):
            gradient += 1e-12  # Dead units would otherwise decay into slow denormal numbers.
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient * gradient - energy)
            weight -= rate * (momentum / (np.sqrt(energy) + 1e-5) + DECAY * weight)
    return weights


def _fit_svms(layers: Classifier, hidden: Array, possible: Array, random: np.random.Generator) -> Classifier:
    """One SVM a concept, on its examples, the others that look most like it, and some at random."""
    beliefs = softmax(hidden @ layers.svms + layers.svm_bias)
    given_label = beliefs * possible
    given_label /= given_label.sum(axis=1, keepdims=True)
    svms, bias = np.zeros_like(layers.svms), np.full_like(layers.svm_bias, -4)
    for concept in range(possible.shape[1]):
        positives = np.flatnonzero(given_label[:, concept] > 0.8)
        negatives = np.flatnonzero(given_label[:, concept] < 0.05)
        if not len(positives) or not len(negatives):
            bias[concept] = 1 if len(positives) else bias[concept]
            continue
        hardest = np.argsort(-beliefs[negatives, concept], kind="stable")
        hard, easy = negatives[hardest[:SVM_SIDE]], random.permutation(negatives[hardest[SVM_SIDE:]])
        groups = [(positives[:SVM_SIDE], len(positives)), (hard, len(hard)), (easy[:SVM_SIDE], len(easy))]
        rows = np.concatenate([taken for taken, _ in groups])
        weights = np.concatenate([np.full(len(taken), total / max(len(taken), 1)) for taken, total in groups])
        svm = LinearSVC(C=SVM_COST, dual=False, tol=1e-3, intercept_scaling=10)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(hidden[rows], np.arange(len(rows)) < len(groups[0][0]), sample_weight=weights)
        svms[:, concept], bias[concept] = svm.coef_[0], svm.intercept_[0]
    return replace(layers, svms=svms, svm_bias=bias)
