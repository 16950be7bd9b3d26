"""A gated mix of a vector and its transformation."""

from typing import Any

import keras

from qa.layers.masking import Shape, Tensor


@keras.saving.register_keras_serializable(package="spanqa")
class HighwayLayer(keras.layers.Layer):
    """`g * relu(W x) + (1 - g) * x`, with `g = sigmoid(V x)`. It starts by mostly passing `x` on.

    Shapes:
        [..., D] -> [..., D]

    Example:
        words = HighwayLayer()(HighwayLayer()(words))

    Reference:
        Srivastava, Greff and Schmidhuber, "Highway Networks", arXiv:1505.00387.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def build(self, inputs_shape: Shape) -> None:
        width = inputs_shape[-1]
        self.transform = keras.layers.Dense(width, activation="relu", dtype=self.dtype_policy, name="transform")
        mostly_closed = keras.initializers.Constant(-1.0)
        self.gate = keras.layers.Dense(
            width, activation="sigmoid", bias_initializer=mostly_closed, dtype=self.dtype_policy, name="gate"
        )
        self.transform.build(inputs_shape)
        self.gate.build(inputs_shape)

    def call(self, inputs: Tensor) -> Tensor:
        return inputs + self.gate(inputs) * (self.transform(inputs) - inputs)

    def compute_output_shape(self, inputs_shape: Shape) -> Shape:
        return inputs_shape
