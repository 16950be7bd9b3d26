"""Lexical features for a linear scorer."""

import keras
from keras import ops

from qa.layers import WindowCounts, WordShapes
from qa.layers.masking import Tensor
from qa.layers.sequences import shift, zero_padding
from qa.layers.word_shapes import SHAPES
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("logistic")
class LogisticEncoder(Encoder):
    """Features that make the "independent" decoder a logistic regression for the start, and another for the end.

    With `match_features`: whether the word is in the question, and how many words are in windows to its left and
    right and in its sentence. Always: the shapes and vectors of the word and its two neighbours, crossed with the
    vectors of the question's first two words and their mean over the question. The crossed features are never built:
    the question gives the weights, and the encoder passes on the two weighted sums.
    """

    options = ("match_features",)

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        self.shapes = WordShapes(name="shapes")
        self.windows = WindowCounts(name="windows")

    def build(self, texts_shape: Texts) -> None:
        features = 3 * (len(SHAPES) + texts_shape.passages[-1])
        self.crossing = keras.layers.Dense(2 * features, kernel_initializer="zeros", name="crossing")

    def call(self, texts: Texts) -> dict[str, Tensor]:
        shapes = self.shapes(texts.passage_characters)  # [P, T, 7]
        words = zero_padding(ops.concatenate([shapes, texts.passages], axis=-1), texts.passage_mask)  # [P, T, 7 + E]
        nearby = self.dropout(ops.concatenate([shift(words, -1), words, shift(words, 1)], axis=-1))  # [P, T, F]
        weights = ops.reshape(self.crossing(_describe_question(texts)), (-1, nearby.shape[-1], 2))  # [B, F, 2]
        features = [ops.matmul(texts.per_question(nearby), weights)]  # [B, T, 2]
        if self.settings.match_features:
            features += self.count_matches(texts, texts.per_question(shapes))
        return {"encoded": ops.concatenate(features, axis=-1)}

    def count_matches(self, texts: Texts, shapes: Tensor) -> list[Tensor]:
        def having(shape: str) -> Tensor:
            return shapes[..., SHAPES.index(shape)][..., None]  # [B, T, 1]

        stems = texts.matches[..., 2:]  # [B, T, 1]
        telling = [stems * (1 - having("short")), stems * having("capitalised"), stems * shift(stems, 1)]
        matches = ops.concatenate([texts.matches, *telling], axis=-1)  # [B, T, 6]
        sentence = ops.cumsum(ops.cast(shift(having("ends_sentence"), -1), "int32"), axis=1)  # [B, T, 1]
        together = ops.cast(ops.equal(sentence, ops.swapaxes(sentence, 1, 2)), matches.dtype)  # [B, T, T]
        counts = [self.windows(matches, mask=texts.context_mask), ops.matmul(together, matches)]
        return [matches, *map(ops.log1p, counts)]


def _describe_question(texts: Texts) -> Tensor:
    """The vectors of the first word, the second word and the mean word, [B, 3E]."""
    words = zero_padding(texts.question, texts.question_mask)  # [B, J, E]
    length = ops.sum(ops.cast(texts.question_mask, words.dtype), axis=1, keepdims=True)  # [B, 1]
    mean = ops.sum(words, axis=1) / ops.maximum(length, 1)  # [B, E]
    return ops.concatenate([words[:, 0], shift(words, 1)[:, 0], mean], axis=-1)
