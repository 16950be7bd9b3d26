"""Attention in both directions between a passage and a question, and its second level."""

from typing import Any

import keras
from keras import ops

from qa.layers.dot_product_attention import DotProductAttention
from qa.layers.masking import Tensor, mask_logits


@keras.saving.register_keras_serializable(package="spanqa")
class Coattention(DotProductAttention):
    """Each question word summarises the passage; each passage word then attends to the question and those summaries.

    Each direction has a sentinel, a learned vector that a word attends to when nothing in the other text suits it.
    Its share of the output tells the next layer, linearly, whether the word has a match. The sentinels' affinity
    is one learned number.

    Args:
        sentinel_score: the sentinels' affinity at the start of training.
        learned: learn `W` in the affinities `scale * P W Qᵀ`. Otherwise `W` is the identity.
        scale: multiplies the affinities.
        return_attention: also return the passage-to-question weights, [B, T, J]. What a row lacks of 1 is the
            sentinel's share.

    Shapes:
        context [B, T, D], question [B, J, D] -> [B, T, 2D]: the attended question, then the attended summaries

    Example:
        joined = keras.layers.Concatenate()([context, Coattention()(context, question)])

    Reference:
        Xiong, Zhong and Socher, "Dynamic Coattention Networks for Question Answering", arXiv:1611.01604.
    """

    widening = 2

    def __init__(self, sentinel_score: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sentinel_score = sentinel_score

    def add_weights(self, width: int) -> None:
        super().add_weights(width)
        self.threshold = self.add_weight(
            shape=(), initializer=keras.initializers.Constant(self.sentinel_score), name="threshold"
        )
        self.context_sentinel, self.question_sentinel = (
            self.add_weight(shape=(size,), initializer=keras.initializers.RandomNormal(stddev=1.0), name=name)
            for size, name in [(width, "context_sentinel"), (2 * width, "question_sentinel")]
        )

    def attend(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None, question_mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        margins = ops.subtract(self.affinities(context, question), self.threshold)  # [B, T, J]
        to_context = ops.swapaxes(mask_logits(margins, context_mask), 1, 2)  # [B, J, T]
        summaries, _ = _mix(to_context, context, self.context_sentinel)  # [B, J, D]
        values = ops.concatenate([question, summaries], axis=-1)  # [B, J, 2D]
        return _mix(mask_logits(margins, question_mask), values, self.question_sentinel)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "sentinel_score": self.sentinel_score}


def _mix(margins: Tensor, values: Tensor, sentinel: Tensor) -> tuple[Tensor, Tensor]:
    """Attend to `values` [B, N, D] and to a sentinel whose margin is 0. Also returns the weights of the values."""
    shares = ops.cast(ops.softmax(ops.pad(margins, [(0, 0), (0, 0), (1, 0)])), values.dtype)  # [B, M, 1 + N]
    weights = shares[..., 1:]  # [B, M, N]
    return ops.matmul(weights, values) + ops.multiply(shares[..., :1], sentinel), weights
