"""BERT's tokenizer, in a graph."""

import sys

import tensorflow as tf
import tensorflow_text
import tokenizers

from qa.data.types import Tokens
from qa.export.texts import ByteOffsets, Texts, table

SURROGATES = range(0xD800, 0xE000)


class GraphWordPieces(tf.Module):
    """TensorFlow Text normalises its own way, so a table holds what the Python tokenizer makes of each character."""

    def __init__(self, pieces: tokenizers.Tokenizer) -> None:
        super().__init__()
        changed = {
            code: spelling
            for code in range(sys.maxunicode + 1)
            if code not in SURROGATES and (spelling := _spell(pieces, chr(code))) != chr(code)
        }
        numbers = {spelling: number for number, spelling in enumerate(dict.fromkeys(changed.values()))}
        self.spellings = tf.constant(list(numbers))
        self.spelling_of = table(list(changed), [numbers[spelling] for spelling in changed.values()], -1)
        vocabulary = pieces.get_vocab(with_added_tokens=False)
        self.vocabulary = table(list(vocabulary), list(vocabulary.values()), vocabulary[pieces.model.unk_token])
        self.longest_word, self.unknown = pieces.model.max_input_chars_per_word, pieces.model.unk_token
        self.prefix = pieces.model.continuing_subword_prefix

    def __call__(self, texts: Texts) -> Tokens:
        number = self.spelling_of.lookup(tf.cast(texts.codes.values, tf.int64))
        offsets = ByteOffsets(
            texts, tf.where(number < 0, texts.characters, tf.gather(self.spellings, tf.maximum(number, 0)))
        )
        words, word_starts, word_ends = tensorflow_text.WhitespaceTokenizer().tokenize_with_offsets(offsets.joined)
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > self.longest_word
        splitter = tensorflow_text.WordpieceTokenizer(
            self.vocabulary, self.prefix, 4 * self.longest_word, unknown_token=self.unknown
        )
        ids, starts, ends = splitter.tokenize_with_offsets(tf.where(too_long, self.unknown, words.values))

        word = ids.value_rowids()
        text, first = tf.cast(tf.gather(words.value_rowids(), word), tf.int32), tf.gather(word_starts.values, word)
        whole_word = tf.gather(ids.row_lengths(), word) == 1  # an unknown word too
        first, last = (tf.cast(each, tf.int64) for each in (first, tf.gather(word_ends.values, word)))
        span = offsets.span(text, first + starts.values, tf.where(whole_word, last, first + ends.values))
        return texts.tokens(ids.values, text, *span, pieces=True)


def _spell(pieces: tokenizers.Tokenizer, character: str) -> str:
    """The character normalised, with a space on each side where it parts words."""
    normalized = pieces.normalizer.normalize_str(character) if pieces.normalizer else character
    words = pieces.pre_tokenizer.pre_tokenize_str(f"a{normalized}a")
    return " ".join(word for word, _ in words)[1:-1]
