"""One vector for a whole sequence."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor, masked_softmax


@keras.saving.register_keras_serializable(package="spanqa")
class AttentionPooling(keras.layers.Layer):
    """`softmax(X w)ᵀ X`: a mean of a sequence's vectors, under learned weights.

    Shapes:
        [B, T, D] -> [B, D]

    Example:
        summary = AttentionPooling()(question)

    Reference:
        Chen, Fisch, Weston and Bordes, "Reading Wikipedia to Answer Open-Domain Questions", arXiv:1704.00051.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score = keras.layers.Dense(1, use_bias=False, dtype=self.dtype_policy, name="score")

    def build(self, sequences_shape: Shape) -> None:
        self.score.build(sequences_shape)

    def call(self, sequences: Tensor, mask: Tensor | None = None) -> Tensor:
        weights = masked_softmax(self.score(sequences)[..., 0], mask)  # [B, T]
        return ops.matmul(weights[:, None], sequences)[:, 0]

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> None:
        """No position is left to mask."""

    def compute_output_shape(self, sequences_shape: Shape) -> Shape:
        return (sequences_shape[0], sequences_shape[2])
