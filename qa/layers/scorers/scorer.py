"""What the scorers have in common."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor, mask_logits
from qa.layers.recurrent import Recurrent
from qa.layers.sequences import shift, zero_padding

START_FEATURES = 4


class Scorer(keras.layers.Layer):
    """Base of the layers that give a start and an end score, [B, T, D] -> [B, T, 2].

    Args:
        units: the size of the scorer's state.
        cell: "lstm" or "gru".
    """

    def __init__(self, units: int, cell: str = "lstm", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.cell = cell
        self.supports_masking = True

    def dense(self, name: str, inputs: Any, outputs: int = 1, initializer: str = "glorot_uniform") -> keras.Layer:
        """A built linear layer."""
        layer = keras.layers.Dense(outputs, kernel_initializer=initializer, dtype=self.dtype_policy, name=name)
        layer.build((None, None, inputs))
        return layer

    def recurrent(self, name: str, inputs: Any, bidirectional: bool = False) -> Recurrent:
        """A built recurrent layer."""
        layer = Recurrent(self.units, self.cell, bidirectional, dtype=self.dtype_policy, name=name)
        layer.build((None, None, inputs))
        return layer

    def compute_output_shape(self, encoded_shape: Shape) -> Shape:
        return (*encoded_shape[:2], 2)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell": self.cell}


def start_features(start: Tensor, mask: Tensor | None) -> Tensor:
    """The start scores [B, T, 1] in the forms that an RNN learns the end from quickly, [B, T, START_FEATURES].

    They are the probability of starting here, that of having started by here, and the centred score here and at the
    next word: a word that could never start an answer, such as a comma, often follows one. Probabilities are scaled
    up, because an RNN's input weights start small.
    """
    scores = ops.cast(start, "float32")  # [B, T, 1]
    probability = ops.softmax(mask_logits(scores[..., 0], mask))[..., None]  # [B, T, 1]
    present = zero_padding(ops.ones_like(scores), mask)  # [B, T, 1]
    count = ops.maximum(ops.sum(present, axis=1, keepdims=True), 1.0)  # [B, 1, 1]
    centred = (scores - ops.sum(scores * present, axis=1, keepdims=True) / count) * present  # [B, T, 1]
    features = [8 * probability, 4 * ops.cumsum(probability, axis=1), centred, shift(centred, 1)]
    return ops.cast(ops.concatenate(features, axis=-1), start.dtype)
