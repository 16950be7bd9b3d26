"""BiDAF's attention flow."""

import keras
from keras import ops

from qa.layers.masking import Tensor, mask_logits, masked_softmax
from qa.layers.question_attention import QuestionAttention


@keras.saving.register_keras_serializable(package="spanqa")
class BiAttention(QuestionAttention):
    """Passage-to-question and question-to-passage attention over the similarity `w · [c; q; c * q]`.

    The similarity is one matrix product, so nothing of shape [B, T, J, 3D] is built. Its weights on `c * q` start
    at 1, which makes like words attend to each other from the first step.

    Args:
        return_attention: also return the passage-to-question weights, [B, T, J].

    Shapes:
        context [B, T, D], question [B, J, D] -> [B, T, 4D]: `[c; a; c * a; c * b]`, where `a` is the attended
        question and `b` sums the passage words that best match some question word

    Example:
        merged = BiAttention()(context, question)

    Reference:
        Seo, Kembhavi, Farhadi and Hajishirzi, "Bidirectional Attention Flow for Machine Comprehension",
        arXiv:1611.01603.
    """

    widening = 4

    def add_weights(self, width: int) -> None:
        self.context_weights = self.add_weight(shape=(width,), initializer="random_normal", name="context_weights")
        self.question_weights = self.add_weight(shape=(width, 1), initializer="random_normal", name="question_weights")
        self.product_weights = self.add_weight(shape=(width,), initializer="ones", name="product_weights")

    def attend(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None, question_mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        keys = ops.add(ops.multiply(question, self.product_weights), self.context_weights)  # [B, J, D]
        offsets = ops.swapaxes(ops.matmul(question, self.question_weights), 1, 2)  # [B, 1, J]
        similarity = ops.matmul(context, ops.swapaxes(keys, 1, 2)) + offsets  # [B, T, J]

        weights = masked_softmax(similarity, question_mask)  # [B, T, J]
        attended = ops.matmul(weights, question)  # [B, T, D]

        best = ops.max(mask_logits(similarity, question_mask), axis=2, keepdims=True)  # [B, T, 1]
        focus = ops.softmax(ops.swapaxes(mask_logits(best, context_mask), 1, 2))  # [B, 1, T]
        summary = ops.matmul(ops.cast(focus, context.dtype), context)  # [B, 1, D]
        return ops.concatenate([context, attended, context * attended, context * summary], axis=-1), weights
