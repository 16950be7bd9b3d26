"""The per-token half of a transformer layer."""

from typing import Any

import keras
from keras import ops

from qa.layers.kernels.fusion import dense_then, gelu
from qa.layers.masking import Shape, Tensor
from qa.layers.residual_projection import ResidualProjection


@keras.saving.register_keras_serializable(package="spanqa")
class FeedForward(keras.layers.Layer):
    """Two dense layers, a residual connection and layer normalisation, as in BERT (Devlin et al., 2019).

    Args:
        units: the size between the two dense layers.
        activation: the name of the activation between them.
        dropout: the fraction of the update dropped in training.
        epsilon: of the normalisation.
        kernel_initializer: of both dense layers.

    Shapes:
        (batch, tokens, width) -> the same.

    Example:
        >>> FeedForward(units=64)(keras.ops.ones((2, 7, 16))).shape
        (2, 7, 16)
    """

    def __init__(
        self,
        units: int,
        activation: str = "gelu",
        dropout: float = 0.0,
        epsilon: float = 1e-12,
        kernel_initializer: str = "glorot_uniform",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.activation, self.dropout = units, activation, dropout
        self.epsilon, self.kernel_initializer = epsilon, kernel_initializer
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.width = input_shape[-1]
        shared = {"kernel_initializer": self.kernel_initializer, "dtype": self.dtype_policy}
        self.expand = keras.layers.Dense(self.units, name="expand", **shared)
        self.residual = ResidualProjection(self.dropout, self.epsilon, name="residual", **shared)
        self.expand.build((None, self.width))
        self.residual.build((None, self.units), (None, self.width))

    def call(self, sequences: Tensor, training: bool | None = None) -> Tensor:
        flat = ops.reshape(sequences, (-1, self.width))
        activation = gelu if self.activation == "gelu" else keras.activations.get(self.activation)
        inner = dense_then(activation, self.expand, flat)  # (batch * tokens, units)
        updated = self.residual(inner, flat, training=training)
        return ops.reshape(updated, (ops.shape(sequences)[0], sequences.shape[1] or -1, self.width))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = ("units", "activation", "dropout", "epsilon", "kernel_initializer")
        return super().get_config() | {name: getattr(self, name) for name in names}
