"""Pretrained word vectors, some of which can be tuned."""

import contextlib
from typing import Any

import keras
from keras import ops

from qa.core.errors import InputError
from qa.layers.masking import Shape, Tensor
from qa.layers.sequences import zero_padding


@keras.saving.register_keras_serializable(package="spanqa")
class WordEmbedding(keras.layers.Layer):
    """A frozen table of vectors, plus a trained offset for each of the first `tuned_words` ids.

    Id 0 is padding: it is masked for the layers that follow, and never tuned. Both tables start at zero. Under mixed
    precision only the rows that are looked up get cast.

    Args:
        vocabulary_size: the number of ids.
        embedding_size: the size of a vector.
        tuned_words: how many ids, from 0, have an offset.
        on_cpu: keep both tables and the lookup on the CPU.

    Shapes:
        integers [...] -> [..., embedding_size]

    Example:
        embedding = WordEmbedding(*glove.shape, tuned_words=1000)
        words = embedding(ids)
        embedding.set_vectors(glove)

    Reference:
        Chen, Fisch, Weston and Bordes, "Reading Wikipedia to Answer Open-Domain Questions", arXiv:1704.00051.
    """

    def __init__(
        self, vocabulary_size: int, embedding_size: int, tuned_words: int = 1, on_cpu: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "autocast": False})
        if tuned_words < 1:
            raise InputError(f"tuned_words counts the padding id, so it must be at least 1, not {tuned_words}.")
        self.vocabulary_size = vocabulary_size
        self.embedding_size = embedding_size
        self.tuned_words = tuned_words
        self.on_cpu = on_cpu

    def _device(self) -> contextlib.AbstractContextManager:
        return keras.device("cpu:0") if self.on_cpu else contextlib.nullcontext()

    def _table(self, name: str, rows: int, trainable: bool) -> keras.Variable:
        shape = (rows, self.embedding_size)
        return self.add_weight(shape=shape, initializer="zeros", trainable=trainable, autocast=False, name=name)

    def build(self, ids_shape: Shape | None = None) -> None:
        with self._device():
            self.frozen_vectors = self._table("frozen_vectors", self.vocabulary_size, trainable=False)
            self.offsets = self._table("offsets", self.tuned_words, trainable=True)

    def set_vectors(self, vectors: Tensor) -> None:
        """Fill the frozen table, [vocabulary_size, embedding_size]."""
        if not self.built:
            self.build()
        with self._device():
            self.frozen_vectors.assign(vectors)

    def call(self, ids: Tensor) -> Tensor:
        with self._device():
            ids = ops.cast(ids, "int32")
            tuned = ops.where(ids < self.tuned_words, ids, 0)  # [...]
            offsets = zero_padding(ops.take(self.offsets, tuned, axis=0), tuned > 0)  # [..., E]
            return ops.cast(ops.take(self.frozen_vectors, ids, axis=0) + offsets, self.compute_dtype)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> Tensor:
        return inputs > 0

    def compute_output_shape(self, ids_shape: Shape) -> Shape:
        return (*ids_shape, self.embedding_size)

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "embedding_size", "tuned_words", "on_cpu")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
