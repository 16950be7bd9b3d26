"""One vector for each distinct word of a batch."""

from typing import Any

import keras
from keras import ops

from qa.layers import CharCNN, HighwayLayer, WordEmbedding
from qa.layers.masking import Shape, Tensor
from qa.settings import WordSettings

BATCH_NORM_MOMENTUM = 0.9  # Keras's 0.99 leaves the statistics stale for the first few hundred steps


class Embedder(keras.layers.Layer):
    """Word vectors, then as the settings ask: a character convolution, a dense layer and highway layers.

    Dropout here draws once for each distinct word, so a word loses the same units wherever it occurs in the batch.

    Args:
        settings: the reader's.
        projection: the activation of a dense layer, or None for no such layer.
        size: that layer's size.
        dropout: the fraction of units dropped in training, before that layer.

    Shapes:
        ids [W], characters [W, L] -> [W, width]
    """

    def __init__(
        self, settings: WordSettings, projection: str | None, size: int, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vectors = WordEmbedding(
            settings.vocabulary_size,
            settings.embedding_size,
            settings.tuned_words,
            settings.embeddings_on_cpu,
            name="vectors",
        )
        self.char_cnn = CharCNN(settings.hidden_size, name="char_cnn") if settings.char_cnn else None
        self.dropout = keras.layers.Dropout(dropout, name="dropout")
        self.projection = self.batch_norm = None
        if projection:
            # An orthogonal start keeps the angles between word vectors, and with them which words are alike.
            self.projection = keras.layers.Dense(size, kernel_initializer="orthogonal", name="projection")
            if settings.batch_norm:
                self.batch_norm = keras.layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="batch_norm")
        self.activation = keras.activations.get(projection)
        self.highways = [HighwayLayer(name=f"highway_{index}") for index in range(settings.highway_layers)]

    def build(self, ids_shape: Shape, characters_shape: Shape) -> None:
        self.width = self.call(
            keras.KerasTensor(ids_shape, "int32"), keras.KerasTensor(characters_shape, "int32")
        ).shape[-1]

    def call(self, ids: Tensor, characters: Tensor) -> Tensor:
        words = self.vectors(ids)  # [W, E]
        if self.char_cnn is not None:
            words = ops.concatenate([words, self.char_cnn(characters)], axis=-1)  # [W, E + H]
        words = self.dropout(words)
        if self.projection is not None:
            words = self.projection(words)  # [W, size]
        if self.batch_norm is not None:
            words = self.batch_norm(words, mask=ids > 0)
        words = self.activation(words)
        for highway in self.highways:
            words = highway(words)
        return words

    def compute_output_shape(self, ids_shape: Shape) -> Shape:
        return (*ids_shape, self.width)
