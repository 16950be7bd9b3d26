"""What the layers that attend from a passage to a question have in common."""

from typing import Any

import keras
from keras import ops

from qa.core.errors import InputError
from qa.layers.masking import Shape, Tensor


class QuestionAttention(keras.layers.Layer):
    """Base of the layers called as `layer(context, question)`. A subclass writes `attend`.

    Keras fills in `context_mask` and `question_mask` from the inputs, and the output carries the context's mask.

    Args:
        return_attention: also return the passage-to-question weights, [B, T, J].
    """

    widening = 1  # the output's width over the inputs'

    def __init__(self, return_attention: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.return_attention = return_attention
        self.supports_masking = True

    def build(self, context_shape: Shape, question_shape: Shape) -> None:
        if context_shape[-1] != question_shape[-1]:
            raise InputError(
                f"{type(self).__name__} needs a context and a question of one width, "
                f"not {context_shape[-1]} and {question_shape[-1]}."
            )
        self.add_weights(context_shape[-1])

    def add_weights(self, width: Any) -> None:
        """Create the weights for inputs of this width."""
        raise NotImplementedError

    def attend(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None, question_mask: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """The output and the attention weights. The masks are [B, T, 1] and [B, 1, J]."""
        raise NotImplementedError

    def call(
        self, context: Tensor, question: Tensor, context_mask: Tensor | None = None, question_mask: Tensor | None = None
    ) -> Any:
        output, weights = self.attend(
            context,
            question,
            None if context_mask is None else ops.expand_dims(context_mask, 2),
            None if question_mask is None else ops.expand_dims(question_mask, 1),
        )
        return (output, weights) if self.return_attention else output

    def compute_output_shape(self, context_shape: Any, question_shape: Any) -> Any:
        output = (*context_shape[:2], self.widening * context_shape[2])
        return (output, (*context_shape[:2], question_shape[1])) if self.return_attention else output

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "return_attention": self.return_attention}
