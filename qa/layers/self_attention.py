"""The attention half of a transformer layer."""

from typing import Any, cast

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.residual_projection import ResidualProjection

HIDDEN_SCORE = -30_000.0  # finite in float16, and its exponential is zero in every precision


@keras.saving.register_keras_serializable(package="spanqa")
class SelfAttention(keras.layers.Layer):
    """Multi-head self-attention, a residual connection and layer normalisation, as in BERT (Devlin et al., 2019).

    Args:
        heads: attention heads.
        dropout: the fraction of the update dropped in training.
        epsilon: of the normalisation.
        kernel_initializer: of both dense layers.
        head_size: the width of each head. By default the heads divide the width of the input among them.

    Shapes:
        (batch, tokens, width) -> the same. No token attends to a masked one.

    Example:
        >>> SelfAttention(heads=4)(keras.ops.ones((2, 7, 16))).shape
        (2, 7, 16)
    """

    def __init__(
        self,
        heads: int,
        dropout: float = 0.0,
        epsilon: float = 1e-12,
        kernel_initializer: str = "glorot_uniform",
        head_size: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.dropout, self.epsilon, self.kernel_initializer = heads, dropout, epsilon, kernel_initializer
        self.head_size = head_size
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.width = cast(int, input_shape[-1])
        if self.head_size is None and self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}.")
        self.size = self.head_size or self.width // self.heads
        shared = {"kernel_initializer": self.kernel_initializer, "dtype": self.dtype_policy}
        self.query_key_value = keras.layers.Dense(3 * self.heads * self.size, name="query_key_value", **shared)
        self.residual = ResidualProjection(self.dropout, self.epsilon, name="residual", **shared)
        self.query_key_value.build((None, self.width))
        self.residual.build((None, self.heads * self.size), (None, self.width))

    def call(self, sequences: Tensor, mask: Tensor | None = None, training: bool | None = None) -> Tensor:
        batch, size = ops.shape(sequences)[0], self.size
        tokens = sequences.shape[1] or -1  # left open, so that the int8 engine's graph need not compute it
        flat = ops.reshape(sequences, (-1, self.width))  # TensorFlow fuses bias and activation into 2-D products only
        projected = ops.reshape(self.query_key_value(flat), (batch, tokens, 3, self.heads, size))
        query, key, value = ops.unstack(ops.transpose(projected, (2, 0, 3, 1, 4)), 3)  # (batch, heads, tokens, size)
        scores = ops.einsum("bhqs,bhks->bhqk", query * ops.cast(ops.rsqrt(ops.cast(size, "float32")), query.dtype), key)
        if mask is not None:
            scores += ops.cast(ops.where(mask, 0.0, HIDDEN_SCORE), scores.dtype)[:, None, None, :]
        attended = ops.transpose(ops.matmul(ops.softmax(scores), value), (0, 2, 1, 3))  # (batch, tokens, heads, size)
        updated = self.residual(ops.reshape(attended, (-1, self.heads * size)), flat, training=training)
        return ops.reshape(updated, (batch, tokens, self.width))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        names = ("heads", "dropout", "epsilon", "kernel_initializer", "head_size")
        return super().get_config() | {name: getattr(self, name) for name in names}
