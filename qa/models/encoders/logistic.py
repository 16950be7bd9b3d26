"""Lexical features for a linear scorer."""

import keras
from keras import ops

from qa.layers import WindowCounts, WordShapes
from qa.layers.masking import Tensor
from qa.layers.sequences import shift, zero_padding
from qa.layers.word_shapes import SHAPES
from qa.models.encoders.encoder import STEM, Encoder, Texts
from qa.models.encoders.overlap import Overlap
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("logistic")
class LogisticEncoder(Encoder):
    """Features that make the "whole_span" decoder a logistic regression over candidate spans.

    Always: the shapes and vectors of the word and its two neighbours, crossed with the vectors of the question's first
    two words and their mean over the question. The vectors stand in for parts of speech. The crossed features are never
    built: the question gives the weights, and the encoder passes on a weighted sum for each score of the decoder.

    With `match_features`: whether the word is in the question, and how many such words are in windows to its left and
    right and in its sentence. The "whole_span" decoder also gets the features of `Overlap`.
    """

    options = ("match_features",)

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        self.whole_spans = settings.decoder == "whole_span"
        self.sums = 3 if self.whole_spans else 2  # the start, the end and perhaps the inside
        self.shapes = WordShapes(name="shapes")
        self.windows = WindowCounts(name="windows")

    def build(self, texts_shape: Texts) -> None:
        features = 3 * (len(SHAPES) + texts_shape.passages[-1])
        self.crossing = keras.layers.Dense(self.sums * features, kernel_initializer="zeros", name="crossing")

    def call(self, texts: Texts) -> dict[str, Tensor]:
        shapes = self.shapes(texts.passage_characters)  # [P, T, 7]
        words = zero_padding(ops.concatenate([shapes, texts.passages], axis=-1), texts.passage_mask)  # [P, T, 7 + E]
        nearby = self.dropout(ops.concatenate([shift(words, -1), words, shift(words, 1)], axis=-1))  # [P, T, F]
        weights = ops.reshape(self.crossing(_describe_question(texts)), (-1, nearby.shape[-1], self.sums))
        features = [ops.matmul(texts.per_question(nearby), weights)]  # [B, T, sums]
        if self.settings.match_features:
            features += self.count_matches(texts, texts.per_question(shapes))
        return {"encoded": ops.concatenate(features, axis=-1)}

    def count_matches(self, texts: Texts, shapes: Tensor) -> list[Tensor]:
        def having(shape: str) -> Tensor:
            return shapes[..., SHAPES.index(shape)][..., None]  # [B, T, 1]

        stems = texts.matches[:, :, STEM, None]  # [B, T, 1]
        telling = [stems * (1 - having("short")), stems * having("capitalised"), stems * shift(stems, 1)]
        sentence = ops.cumsum(ops.cast(shift(having("ends_sentence"), -1), "int32"), axis=1)  # [B, T, 1]
        together = ops.cast(ops.equal(sentence, ops.swapaxes(sentence, 1, 2)), stems.dtype)  # [B, T, T]
        of_sentences: list[Tensor] = []
        if self.whole_spans:
            overlap = Overlap(texts)
            telling += [*overlap.of_words(), having("comma") + having("ends_sentence")]  # a span seldom crosses those
            of_sentences = overlap.of_sentences(together)
        matches = ops.concatenate([texts.matches, *telling], axis=-1)  # [B, T, 6 or 14]
        counts = [self.windows(matches, mask=texts.context_mask), ops.matmul(together, matches), *of_sentences]
        return [matches, *map(ops.log1p, counts)]


def _describe_question(texts: Texts) -> Tensor:
    """The vectors of the first word, the second word and the mean word, [B, 3E]."""
    words = zero_padding(texts.question, texts.question_mask)  # [B, J, E]
    length = ops.sum(ops.cast(texts.question_mask, words.dtype), axis=1, keepdims=True)  # [B, 1]
    mean = ops.sum(words, axis=1) / ops.maximum(length, 1)  # [B, E]
    return ops.concatenate([words[:, 0], shift(words, 1)[:, 0], mean], axis=-1)
