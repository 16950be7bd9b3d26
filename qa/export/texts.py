"""Strings in a graph: their characters, and tokens in the form that `join_tokens` gives."""

import tensorflow as tf
from keras import ops

from qa.data.boundaries import boundaries, with_limits
from qa.data.types import Tokens


class Texts:
    """A vector of strings, with the characters of all of them laid end to end."""

    def __init__(self, strings: tf.Tensor) -> None:
        self.strings = tf.strings.unicode_transcode(strings, "UTF-8", "UTF-8")  # replaces broken bytes
        self.codes = tf.strings.unicode_decode(self.strings, "UTF-8").with_row_splits_dtype(tf.int32)
        self.characters = tf.strings.unicode_encode(self.codes.values[:, None], "UTF-8")

    def tokens(self, ids: tf.Tensor, text: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor, pieces: bool) -> Tokens:
        """Take each token's id, the number of its text, and its span in the characters of all texts."""
        first, last = self._letters()
        blank = ends <= starts
        offset = tf.gather(self.codes.row_starts(), text)
        starts = tf.gather(first, starts) - offset
        ends = tf.where(blank, starts, tf.gather(last, tf.maximum(ends - 1, 0)) + 1 - offset)
        counts = tf.math.unsorted_segment_sum(tf.ones_like(text), text, tf.size(self.strings))
        can_start, can_end = boundaries(ops, starts, ends, text)
        tokens: Tokens = {
            "ids": tf.cast(ids, tf.int32),
            "starts": starts,
            "ends": ends,
            "can_start": can_start,
            "can_end": can_end,
            "text_first": tf.cumsum(counts, exclusive=True),
            "text_count": counts,
        }
        return with_limits(ops, tokens, self.codes.values, self.codes.row_lengths(), pieces)

    def _letters(self) -> tuple[tf.Tensor, tf.Tensor]:
        """For each character, and one more at the end, where its letter with all combining marks begins and ends."""
        distinct, index = tf.unique(self.characters)
        mark, space = (
            tf.gather(tf.strings.regex_full_match(distinct, kind), index) for kind in (r"\p{M}", r"[\s\p{Z}]")
        )
        position = tf.range(tf.size(mark) + 1)
        opens_text = position[:-1] == tf.gather(self.codes.row_starts(), self.codes.value_rowids())
        continues = tf.concat([mark & ~tf.roll(space, 1, 0) & ~opens_text, [False]], 0)
        letter = tf.cumsum(tf.cast(~continues, tf.int32)) - 1
        return tf.gather(tf.math.segment_min(position, letter), letter), tf.gather(
            tf.math.segment_max(position, letter), letter
        )


class ByteOffsets:
    """Maps byte offsets in `joined` back to characters. `spellings` has the string that stands for each character."""

    def __init__(self, texts: Texts, spellings: tf.Tensor) -> None:
        self.joined = tf.strings.reduce_join(texts.codes.with_values(spellings), axis=1)  # one string for each text
        self._character = tf.repeat(tf.range(tf.size(spellings)), tf.strings.length(spellings))  # of each byte
        self._text_first = tf.cumsum(tf.strings.length(self.joined), exclusive=True)

    def span(self, text: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The characters, over all texts, that bytes `starts` to `ends` of a text came from."""
        first = tf.gather(self._text_first, text)
        starts, ends = first + tf.cast(starts, tf.int32), first + tf.cast(ends, tf.int32)
        return tf.gather(self._character, starts), tf.gather(self._character, ends - 1) + 1


def table(keys: list[str] | list[int], values: list[int], default: int) -> tf.lookup.StaticHashTable:
    key_type = tf.string if isinstance(keys[0], str) else tf.int64
    initializer = tf.lookup.KeyValueTensorInitializer(tf.constant(keys, key_type), tf.constant(values, tf.int64))
    return tf.lookup.StaticHashTable(initializer, default)
