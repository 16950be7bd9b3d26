"""A linear score for every candidate span."""

import keras
from keras import ops

from qa.core.arrays import MASKED
from qa.layers.masking import Shape, Tensor, mask_logits
from qa.layers.scorers.scorer import Scorer


@keras.saving.register_keras_serializable(package="spanqa")
class WholeSpanScorer(Scorer):
    """Scores each span of up to `units` words by its first word, its last word and the mean of its words.

    Each length has weights of its own for all three. In training, a word's start score is the log of the sum over the
    spans that start there, so its softmax is the probability of starting there. Otherwise it is the best of them, so
    that the best start and the best end are those of the best span. The same holds for the end.

    Reference:
        Rajpurkar, Zhang, Lopyrev and Liang, "SQuAD: 100,000+ Questions for Machine Comprehension of Text",
        arXiv:1606.05250.
    """

    def build(self, encoded_shape: Shape) -> None:
        self.shared = self.dense("shared", encoded_shape[-1], 3)
        self.by_length = self.dense("by_length", encoded_shape[-1], 3 * self.units, initializer="zeros")

    def call(self, encoded: Tensor, mask: Tensor | None = None, training: bool | None = None) -> Tensor:
        scores = ops.repeat(self.shared(encoded), self.units, axis=-1) + self.by_length(encoded)  # [B, T, 3L]
        first, last, inside = ops.split(ops.cast(scores, "float32"), 3, axis=-1)  # [B, T, L] each
        if mask is not None:
            first, last = mask_logits(first, mask[..., None]), mask_logits(last, mask[..., None])
        running, lengths = ops.cumsum(inside, axis=1), ops.arange(1, self.units + 1, dtype="float32")
        ending = last + running / lengths  # the sum over a span is `running` at its end, less that before its start
        by_start = first - (running - inside) / lengths + _slide(ending, 1)  # [B, T, L]
        by_end = _slide(by_start, -1)  # [B, T, L]
        combine = ops.logsumexp if training else ops.max
        return ops.stack([combine(by_start, axis=-1), combine(by_end, axis=-1)], axis=-1)

    def compute_output_spec(self, encoded: Tensor, *args: object, **kwargs: object) -> Tensor:
        return keras.KerasTensor(self.compute_output_shape(encoded.shape), "float32")


def _slide(scores: Tensor, direction: int) -> Tensor:
    """`result[:, t, n] = scores[:, t + direction * n, n]`, or `MASKED` past either end."""
    batch, words, lengths = ops.shape(scores)
    source = ops.arange(words)[:, None] + direction * ops.arange(lengths)  # [T, L]
    places = ops.clip(source, 0, words - 1) * lengths + ops.arange(lengths)  # [T, L]
    moved = ops.take(ops.reshape(scores, (batch, words * lengths)), places, axis=1)  # [B, T, L]
    return ops.where((source >= 0) & (source < words), moved, MASKED)
