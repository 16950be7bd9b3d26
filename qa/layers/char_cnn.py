"""A word's vector from its spelling."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.sequences import zero_padding


@keras.saving.register_keras_serializable(package="spanqa")
class CharCNN(keras.layers.Layer):
    """Embeds a word's characters, convolves them, and keeps each filter's largest response.

    Id 0 is padding, and a word may be shorter than the kernel. A word that is all padding gives zeros and is
    masked for the layers that follow.

    Args:
        filters: the size of the output.
        kernel_size: how many characters a filter sees.
        character_size: the size of a character's vector.
        alphabet_size: the number of ids; the default suits UTF-8 bytes.

    Shapes:
        integers [..., L] -> [..., filters]

    Example:
        spelled = CharCNN(filters=64)(keras.Input((None, 16), dtype="int32"))  # [B, T, 64]

    Reference:
        Kim, Jernite, Sontag and Rush, "Character-Aware Neural Language Models", arXiv:1508.06615.
    """

    def __init__(
        self,
        filters: int = 100,
        kernel_size: int = 5,
        character_size: int = 16,
        alphabet_size: int = 256,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_size = kernel_size
        self.character_size = character_size
        self.alphabet_size = alphabet_size
        # Keras's default is a tenth of this, and would leave the output faint beside a GloVe vector.
        initializer = keras.initializers.RandomNormal(stddev=0.5)
        self.embedding = keras.layers.Embedding(
            alphabet_size, character_size, embeddings_initializer=initializer, dtype=self.dtype_policy, name="embedding"
        )
        self.convolution = keras.layers.Conv1D(
            filters, kernel_size, padding="same", activation="relu", dtype=self.dtype_policy, name="convolution"
        )

    def build(self, characters_shape: Shape) -> None:
        self.embedding.build((None, None))
        self.convolution.build((None, None, self.character_size))

    def call(self, characters: Tensor) -> Tensor:
        *leading, length = ops.shape(characters)
        words = ops.reshape(characters, (-1, length))  # [N, L]
        present = words > 0  # [N, L]
        responses = self.convolution(zero_padding(self.embedding(words), present))  # [N, L, filters]
        return ops.reshape(ops.max(zero_padding(responses, present), axis=1), (*leading, self.filters))

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> Tensor:
        return ops.any(inputs > 0, axis=-1)

    def compute_output_shape(self, characters_shape: Shape) -> Shape:
        return (*characters_shape[:-1], self.filters)

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "kernel_size", "character_size", "alphabet_size")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
