"""Whether the question holds each passage word."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.sequences import zero_padding


@keras.saving.register_keras_serializable(package="spanqa")
class MatchFeatures(keras.layers.Layer):
    """For each passage word and each of its K forms, 1 if some question word has the same form, and otherwise 0.

    A form is any integer that names a way of writing the word: as it stands, in lower case, as a stem.

    Shapes:
        integers context [B, T, K], question [B, J, K] -> [B, T, K]

    Example:
        matches = MatchFeatures()(context_forms, question_forms, question_mask=question_ids > 0)

    Reference:
        Chen, Fisch, Weston and Bordes, "Reading Wikipedia to Answer Open-Domain Questions", arXiv:1704.00051.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # half precision would merge neighbouring ids
        self.supports_masking = True

    def call(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None = None, question_mask: Tensor | None = None
    ) -> Tensor:
        same = ops.equal(context[..., None], ops.swapaxes(question, 1, 2)[:, None])  # [B, T, K, J]
        if question_mask is not None:
            same = ops.logical_and(same, question_mask[:, None, None])
        return zero_padding(ops.cast(ops.any(same, axis=-1), self.compute_dtype), context_mask)

    def compute_output_shape(self, context_shape: Shape) -> Shape:
        return context_shape
