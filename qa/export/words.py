"""`WordTokenizer.tokenize`, in a graph."""

import tensorflow as tf
import tensorflow_text

from qa.data.tokenizers.words import SPECIAL_WORDS, STEM_LENGTH, UNKNOWN, WORD_BYTES, WORD_PATTERN, WordTokenizer
from qa.data.types import Tokens, WordTables
from qa.export.texts import ByteOffsets, Texts, table


class GraphWords(tf.Module):
    def __init__(self, tokenizer: WordTokenizer) -> None:
        super().__init__()
        self.vocabulary = table(list(tokenizer.ids), list(tokenizer.ids.values()), UNKNOWN)

    def __call__(self, texts: Texts) -> Tokens:
        # Every character is in one delimiter or another, and the delimiters that are words are kept.
        words, starts, ends = tensorflow_text.regex_split_with_offsets(
            texts.strings, f"{WORD_PATTERN}|(?s:.)", WORD_PATTERN
        )
        text = tf.cast(words.value_rowids(), tf.int32)
        span = ByteOffsets(texts, texts.characters).span(text, starts.values, ends.values)
        distinct, ids = tf.unique(words.values)
        return {**texts.tokens(ids + len(SPECIAL_WORDS), text, *span, pieces=False), **self._describe(distinct)}

    def _describe(self, words: tf.Tensor) -> WordTables:
        lowered = tf.strings.lower(words, encoding="utf-8")
        exact = self.vocabulary.lookup(words)
        ids = tf.cast(tf.where(exact == UNKNOWN, self.vocabulary.lookup(lowered), exact), tf.int32)
        spellings = tf.cast(tf.io.decode_raw(words, tf.uint8, fixed_length=WORD_BYTES), tf.int32)
        stems = tf.strings.substr(lowered, 0, STEM_LENGTH, unit="UTF8_CHAR")
        forms = 1 + tf.stack([tf.unique(lowered).idx, tf.unique(stems).idx], axis=1)
        special_rows = [[len(SPECIAL_WORDS), 0], [0, 0]]
        return {
            "word_ids": tf.concat([tf.range(len(SPECIAL_WORDS)), ids], 0),
            "word_chars": tf.pad(tf.reshape(spellings, (-1, WORD_BYTES)), special_rows),
            "word_forms": tf.pad(forms, special_rows),
        }
