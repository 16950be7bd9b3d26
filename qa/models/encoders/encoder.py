"""What an encoder is given, and what it gives back."""

from typing import Any, ClassVar, NamedTuple

import keras
from keras import ops

from qa.layers import Recurrent
from qa.layers.masking import Tensor
from qa.layers.sequences import sequence_dropout
from qa.settings import WordSettings

MATCH_SCALE = 3.0  # three features among hundreds would otherwise take long to be noticed
AS_WRITTEN, LOWER_CASE, STEM = range(3)  # the last axis of the matches and forms of `Texts`


class Texts(NamedTuple):
    """A batch of B questions about P distinct passages, embedded."""

    context: Tensor  # [B, T, E]: each question's passage
    context_mask: Tensor  # [B, T]
    question: Tensor  # [B, J, E]
    question_mask: Tensor  # [B, J]
    matches: Tensor  # [B, T, 3]: 1 if the question holds the word as written, in lower case, as a stem
    passages: Tensor  # [P, T, E]: each passage once, for work that needs no question
    passage_mask: Tensor  # [P, T]
    passage_characters: Tensor  # [P, T, L]: UTF-8 bytes
    context_row: Tensor  # [B]
    question_matches: Tensor  # [B, J, 3]: as `matches`, for whether the passage holds each question word
    context_forms: Tensor  # [B, T, 3]: integers that are equal for words alike as written, in lower case, as a stem
    question_forms: Tensor  # [B, J, 3]

    def per_question(self, passages: Tensor) -> Tensor:
        """[P, ...] -> [B, ...]"""
        return ops.take(passages, self.context_row, axis=0)

    def same_words(self, forms: Tensor) -> Tensor:
        """Which passage words equal which of `forms` [B, N, 3] in lower case, [B, T, N]. Passage padding never does."""
        same = ops.equal(self.context_forms[:, :, None, LOWER_CASE], forms[:, None, :, LOWER_CASE])
        return same & self.context_mask[:, :, None]

    @property
    def masks(self) -> dict[str, Tensor]:
        """The keyword arguments of an attention layer."""
        return {"context_mask": self.context_mask, "question_mask": self.question_mask}


class Encoder(keras.layers.Layer):
    """Base of the encoders. A subclass creates named layers in `__init__(settings)` and writes `call(texts)`.

    `call` is written like a functional model, from layers and `keras.ops`; running it on symbolic tensors builds the
    layers. It returns a dict:
        "encoded" [B, T, D]: the passage in the light of the question, of any width.
        "attention" [B, T, J], optional: weights for heat maps.
        "shortcut" [B, T, S], optional: features that the "bidaf" decoder adds, linearly, to its logits.

    Attributes:
        options: which of cell, match_features, learned_attention, batch_norm and self_matching the encoder reads.
            The network refuses the first four where they would do nothing, and adds self-matching after an encoder
            that does not place it itself.
        projection: the activation of a dense layer that each word goes through first, or None. `batch_norm` applies
            to that layer.
        projection_width: that layer's size, in multiples of `hidden_size`.
        drops_words: whether dropout also falls on the word vectors.
        dropout: a dropout layer for sequences, as the settings describe it.
    """

    options: ClassVar[tuple[str, ...]] = ()
    projection: ClassVar[str | None] = None
    projection_width: ClassVar[int] = 1
    drops_words: ClassVar[bool] = True

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(name="encoder")
        self.settings = settings
        self.dropout = sequence_dropout(settings.dropout, settings.variational_dropout, name="dropout")

    def recurrent(self, name: str, bidirectional: bool = True) -> Recurrent:
        """A recurrent layer of the settings' size and cell."""
        return Recurrent(self.settings.hidden_size, self.settings.cell, bidirectional, name=name)

    def join(self, texts: Texts, *parts: Tensor) -> Tensor:
        """Concatenate `parts`, each [B, T, *], and the match features if the settings ask for them."""
        matches = [texts.matches * MATCH_SCALE] if self.settings.match_features else []
        return ops.concatenate([*parts, *matches], axis=-1) if len(parts) > 1 or matches else parts[0]

    def build(self, texts_shape: Any) -> None:
        """The layers are built by `compute_output_spec`, which spares the backend a trace."""

    def compute_output_spec(self, texts: Texts, **kwargs: Any) -> dict[str, Tensor]:
        return self.call(texts)
