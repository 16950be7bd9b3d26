"""Gated attention of a passage to itself."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor, masked_softmax


@keras.saving.register_keras_serializable(package="spanqa")
class SelfMatching(keras.layers.Layer):
    """`x + sigmoid(W [x; a]) * a`, where `a` is what each word gathers from the whole passage.

    Scores are scaled dot products of two projections. R-Net's additive scores would need a [B, T, T, units] tensor.

    Args:
        units: the size of the projections that are compared.

    Shapes:
        [B, T, D] -> [B, T, D]

    Example:
        matched = SelfMatching(64)(encoded)

    Reference:
        Wang, Yang, Wei, Chang and Zhou, "Gated Self-Matching Networks for Reading Comprehension and Question
        Answering", ACL 2017.
    """

    def __init__(self, units: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.supports_masking = True
        self.query = keras.layers.Dense(units, dtype=self.dtype_policy, name="query")
        self.key = keras.layers.Dense(units, use_bias=False, dtype=self.dtype_policy, name="key")

    def build(self, sequences_shape: Any) -> None:
        width = sequences_shape[-1]
        self.query.build(sequences_shape)
        self.key.build(sequences_shape)
        self.gate = keras.layers.Dense(width, activation="sigmoid", dtype=self.dtype_policy, name="gate")
        self.gate.build((None, None, 2 * width))

    def call(self, sequences: Tensor, mask: Tensor | None = None) -> Tensor:
        queries = self.query(sequences) * self.units**-0.5  # [B, T, units]
        scores = ops.matmul(queries, ops.swapaxes(self.key(sequences), 1, 2))  # [B, T, T]
        weights = masked_softmax(scores, None if mask is None else ops.expand_dims(mask, 1))  # [B, T, T]
        attended = ops.matmul(weights, sequences)  # [B, T, D]
        return sequences + self.gate(ops.concatenate([sequences, attended], axis=-1)) * attended

    def compute_output_shape(self, sequences_shape: Shape) -> Shape:
        return sequences_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
