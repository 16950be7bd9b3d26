"""How each half of a transformer layer ends."""

from typing import Any

import keras

from qa.layers.kernels.fusion import add_and_normalize, dense_then
from qa.layers.masking import Shape, Tensor


@keras.saving.register_keras_serializable(package="spanqa")
class ResidualProjection(keras.layers.Layer):
    """`LayerNorm(residual + Dropout(Dense(inputs)))`, over (rows, any width) and (rows, width)."""

    def __init__(
        self, dropout: float = 0.0, epsilon: float = 1e-12, kernel_initializer: str = "glorot_uniform", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.dropout, self.epsilon, self.kernel_initializer = dropout, epsilon, kernel_initializer

    def build(self, inputs_shape: Shape, residual_shape: Shape) -> None:
        policy, width = self.dtype_policy, residual_shape[-1]
        self.dense = keras.layers.Dense(width, kernel_initializer=self.kernel_initializer, name="dense", dtype=policy)
        self.drop = keras.layers.Dropout(self.dropout, name="drop", dtype=policy)
        self.norm = keras.layers.LayerNormalization(epsilon=self.epsilon, name="norm", dtype=policy)
        self.dense.build(inputs_shape)
        self.norm.build(residual_shape)

    def call(self, inputs: Tensor, residual: Tensor, training: bool | None = None) -> Tensor:
        if training and self.dropout:
            return self.norm(residual + self.drop(self.dense(inputs), training=True))
        return dense_then(
            add_and_normalize, self.dense, inputs, residual, self.norm.gamma, self.norm.beta, self.epsilon
        )

    def get_config(self) -> dict[str, Any]:
        names = ("dropout", "epsilon", "kernel_initializer")
        return super().get_config() | {name: getattr(self, name) for name in names}
