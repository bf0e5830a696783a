"""One-against-all SVMs over a learned embedding, with calibrated posteriors."""

from dataclasses import dataclass

import numpy as np

from scenedex_workers.arrays import Array


@dataclass(frozen=True)
class Classifier:
    """The embedding is one rectified layer: it plays the part of the SVMs' kernel at a fixed cost."""

    embedding: Array
    embedding_bias: Array
    svms: Array
    svm_bias: Array
    sharpness: Array
    """The factor that makes a softmax of the margins calibrated."""
    novelty: Array
    """A region whose best margin is below this resembles no concept."""

    def embed(self, descriptors: Array) -> Array:
        """(n, d) descriptors to (n, h)."""
        hidden: Array = descriptors @ self.embedding
        hidden += self.embedding_bias
        np.maximum(hidden, 0, out=hidden)
        return hidden

    def margins(self, descriptors: Array) -> Array:
        """(n, K) signed distances from each concept's SVM."""
        margins: Array = self.embed(descriptors) @ self.svms + self.svm_bias
        return margins

    def posteriors(self, margins: Array) -> Array:
        """(n, K) h_nk of the labelling paper."""
        return softmax(margins * self.sharpness)


def softmax(logits: Array) -> Array:
    """Along the last axis. The floor keeps logarithms finite and arithmetic off denormal numbers."""
    weights: Array = np.exp((logits - logits.max(axis=-1, keepdims=True)).clip(-30))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights
