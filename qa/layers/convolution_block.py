"""A residual convolution over a padded sequence."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.sequences import zero_padding


@keras.saving.register_keras_serializable(package="spanqa")
class ConvolutionBlock(keras.layers.Layer):
    """`x + a * sigmoid(b)`, where `[a; b]` is a convolution of the normalised `x`. Padding is read as zeros.

    Args:
        kernel_size: how many positions a filter sees.
        dilation: the distance between them. Doubling it from block to block widens the view cheaply.

    Shapes:
        [B, T, D] -> [B, T, D]

    Example:
        for dilation in (1, 2, 4):
            words = ConvolutionBlock(dilation=dilation)(words)

    Reference:
        Dauphin, Fan, Auli and Grangier, "Language Modeling with Gated Convolutional Networks", arXiv:1612.08083.
    """

    def __init__(self, kernel_size: int = 3, dilation: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kernel_size = kernel_size
        self.dilation = dilation
        self.supports_masking = True
        self.norm = keras.layers.LayerNormalization(dtype=self.dtype_policy, name="norm")

    def build(self, sequences_shape: Any) -> None:
        self.convolution = keras.layers.Conv1D(
            2 * sequences_shape[-1],
            self.kernel_size,
            padding="same",
            dilation_rate=self.dilation,
            dtype=self.dtype_policy,
            name="convolution",
        )
        self.norm.build(sequences_shape)
        self.convolution.build(sequences_shape)

    def call(self, sequences: Tensor, mask: Tensor | None = None) -> Tensor:
        both = self.convolution(zero_padding(self.norm(sequences), mask))  # [B, T, 2D]
        update, gate = ops.split(both, 2, axis=-1)  # [B, T, D] each
        return sequences + update * ops.sigmoid(gate)

    def compute_output_shape(self, sequences_shape: Shape) -> Shape:
        return sequences_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kernel_size": self.kernel_size, "dilation": self.dilation}
