"""Start and end logits from an encoded passage."""

from typing import Any

import keras

from qa.layers.masking import Shape, Tensor, mask_logits


@keras.saving.register_keras_serializable(package="spanqa")
class SpanDecoder(keras.layers.Layer):
    """Scores each position as the start and as the end of the answer."""

    def __init__(self, kind: str = "independent", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind = kind
        self.scores = keras.layers.Dense(2, dtype=self.dtype_policy, name="scores")

    def build(self, encoded_shape: Shape) -> None:
        self.scores.build(encoded_shape)

    def call(self, encoded: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        scores = self.scores(encoded)  # [B, T, 2]
        return mask_logits(scores[..., 0], mask), mask_logits(scores[..., 1], mask)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "kind": self.kind}
