"""Dropping the tokens that are far from any likely answer, so that later layers have less to do."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor, mask_logits

HEAD_GAIN = 4.0  # under Adam this acts as a higher learning rate, which a new head on pretrained layers needs


@keras.saving.register_keras_serializable(package="spanqa")
class TokenDropping(keras.layers.Layer):
    """Scores each token as part of the answer, and keeps those in or near the likeliest places.

    A row of `n` tokens keeps `floor(fraction * n) + extra`, whatever the padding of its batch.

    Args:
        fraction, extra: how many tokens are kept.
        reach: a token's probability counts for its neighbours with weight `exp(-distance / reach)`.

    Call arguments:
        sequences: (batch, tokens, width).
        positions: (batch, tokens), each token's place in the original text.
        candidates: (batch, tokens), true where the answer may lie.
        required: (batch, tokens), true for tokens that go before all others.
        mask: (batch, tokens), false for padding.

    Returns:
        `kept` (batch, fewer tokens), indices for `gather_tokens`, likeliest first; its mask; and the float32 logits
        (batch, tokens), to be trained towards the answer.

    Example:
        >>> kept, kept_mask, logits = TokenDropping(0.3, extra=16)(sequences, positions, candidates, required)
        >>> sequences = gather_tokens(sequences, kept)
    """

    def __init__(self, fraction: float, extra: int = 0, reach: float = 4.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fraction, self.extra, self.reach = fraction, extra, reach
        self.thousandths = round(1000 * fraction)

    def build(self, sequences_shape: Shape) -> None:
        self.head = keras.layers.Dense(1, use_bias=False, kernel_initializer="zeros", name="head", dtype="float32")
        self.head.build(sequences_shape)

    def budget(self, lengths: Tensor) -> Tensor:
        """The most tokens kept of rows this long. Whole numbers, so that every backend agrees."""
        return lengths * self.thousandths // 1000 + self.extra

    def call(
        self, sequences: Tensor, positions: Tensor, candidates: Tensor, required: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        mask = ops.ones_like(candidates) if mask is None else mask
        logits = mask_logits(HEAD_GAIN * self.head(sequences)[..., 0], candidates & mask)  # (batch, tokens)
        places = ops.cast(positions, "float32")
        nearness = ops.exp(ops.abs(places[:, :, None] - places[:, None, :]) / -self.reach)  # (batch, tokens, tokens)
        priority = ops.sum(nearness * ops.stop_gradient(ops.softmax(logits))[:, None, :], axis=2)  # from 0 to 1
        priority = ops.where(mask, ops.where(required, 2.0, priority), -1.0)
        kept = ops.argsort(-priority, axis=1)[:, : self.budget(ops.shape(sequences)[1])]
        lengths = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
        kept_mask = ops.cumsum(ops.ones_like(kept), axis=1) <= ops.minimum(lengths, self.budget(lengths))
        return kept, kept_mask, logits

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor) -> None:
        return None

    def compute_output_spec(self, sequences: Tensor, *args: Any, **kwargs: Any) -> tuple[keras.KerasTensor, ...]:
        batch, tokens, _ = sequences.shape
        kept = (batch, tokens and min(tokens, self.budget(tokens)))
        return keras.KerasTensor(kept, "int32"), keras.KerasTensor(kept, "bool"), keras.KerasTensor((batch, tokens))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"fraction": self.fraction, "extra": self.extra, "reach": self.reach}


def gather_tokens(values: Tensor, kept: Tensor) -> Tensor:
    """Pick `kept` (batch, fewer tokens) from `values` (batch, tokens, ...)."""
    batch, tokens, *rest = ops.shape(values)
    return ops.take(ops.reshape(values, (-1, *rest)), kept + tokens * ops.arange(batch)[:, None], axis=0)
