"""Attention from a passage to a question by dot product."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor, masked_softmax
from qa.layers.question_attention import QuestionAttention


@keras.saving.register_keras_serializable(package="spanqa")
class DotProductAttention(QuestionAttention):
    """`softmax(scale * P W Qᵀ) Q`: for each passage word, a mix of the question's words.

    Args:
        learned: learn `W`, starting from the identity. Otherwise `W` is the identity.
        scale: multiplies the scores.
        return_attention: also return the weights, [B, T, J].

    Shapes:
        context [B, T, D], question [B, J, D] -> [B, T, D]

    Example:
        attended = DotProductAttention(learned=True)(context, question)

    Reference:
        Ayoul and Levy, "CS224N HW4: SQuAD Reading Comprehension Learning", section 3.2.1.
    """

    def __init__(self, learned: bool = False, scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.learned = learned
        self.scale = scale

    def add_weights(self, width: int) -> None:
        if self.learned:
            self.kernel = self.add_weight(shape=(width, width), initializer="identity", name="kernel")

    def affinities(self, context: Tensor, question: Tensor) -> Tensor:
        keys = ops.matmul(question, ops.transpose(self.kernel)) if self.learned else question  # [B, J, D]
        return ops.matmul(context, ops.swapaxes(keys * self.scale, 1, 2))  # [B, T, J]

    def attend(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None, question_mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        weights = masked_softmax(self.affinities(context, question), question_mask)  # [B, T, J]
        return ops.matmul(weights, question), weights

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "learned": self.learned, "scale": self.scale}
