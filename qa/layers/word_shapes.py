"""What a word looks like."""

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor

SHAPES = ("capitalised", "has_digit", "four_digits", "short", "symbol", "comma", "ends_sentence")


@keras.saving.register_keras_serializable(package="spanqa")
class WordShapes(keras.layers.Layer):
    """For each word, 0 or 1 for each of `SHAPES`. Only ASCII letters count as capitals, and short is 1 to 3 bytes.

    A word that is all padding gives zeros and is masked for the layers that follow.

    Shapes:
        UTF-8 bytes, padded with 0, [..., L] -> [..., 7]

    Example:
        shapes = WordShapes()(keras.Input((None, 16), dtype="int32"))  # [B, T, 7]
    """

    def call(self, characters: Tensor) -> Tensor:
        def among(symbols: str) -> Tensor:
            return ops.any(ops.equal(characters[..., :1], list(symbols.encode())), axis=-1)

        def between(low: str, high: str) -> Tensor:
            return (characters >= ord(low)) & (characters <= ord(high))

        length = ops.count_nonzero(characters, axis=-1)  # [...]
        capitals, digits = between("A", "Z"), between("0", "9")  # [..., L]
        wordlike = capitals | digits | between("a", "z") | (characters > 127)  # [..., L]
        found = {
            "capitalised": capitals[..., 0],
            "has_digit": ops.any(digits, axis=-1),
            "four_digits": ops.equal(length, 4) & ops.all(digits[..., :4], axis=-1),
            "short": (length > 0) & (length < 4),
            "symbol": (length > 0) & ~ops.any(wordlike, axis=-1),
            "comma": among(",;:"),
            "ends_sentence": among(".?!"),
        }
        return ops.cast(ops.stack([found[name] for name in SHAPES], axis=-1), self.compute_dtype)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> Tensor:
        return ops.any(inputs > 0, axis=-1)

    def compute_output_shape(self, characters_shape: Shape) -> Shape:
        return (*characters_shape[:-1], len(SHAPES))
