"""RoBERTa's byte-level BPE, in a graph. TensorFlow Text has none."""

import json

import tensorflow as tf
import tensorflow_text
import tokenizers

from qa.data.types import Tokens
from qa.export.texts import ByteOffsets, Texts, table

SPACE = r"\s\x0b\x85\p{Z}"
# RE2 cannot look ahead. Splitting off each run of text with one space before it does what GPT-2's look-ahead does.
RUN = rf"[{SPACE}]?[^{SPACE}]+"
WORD = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+| ?[^{SPACE}\p{{L}}\p{{N}}]+"
NO_MERGE = 2**62


class GraphBytePairs(tf.Module):
    def __init__(self, pieces: tokenizers.Tokenizer) -> None:
        super().__init__()
        model = json.loads(pieces.to_str())["model"]
        ids, self.size = model["vocab"], pieces.get_vocab_size()
        # A byte that prints stands for itself in the vocabulary, and the others for characters from U+0100 on.
        alphabet, stand_ins = set(tokenizers.pre_tokenizers.ByteLevel.alphabet()), map(chr, range(256, 512))
        symbols = [chr(byte) if chr(byte) in alphabet else next(stand_ins) for byte in range(256)]
        self.byte_ids = tf.constant([ids[symbol] for symbol in symbols], tf.int64)
        pairs = [ids[left] * self.size + ids[right] for left, right in model["merges"]]
        results = [rank * self.size + ids[left + right] for rank, (left, right) in enumerate(model["merges"])]
        self.merges = table(pairs, results, NO_MERGE)

    def __call__(self, texts: Texts) -> Tokens:
        runs = tensorflow_text.regex_split(texts.strings, RUN, RUN)
        words = tensorflow_text.regex_split(runs.values, WORD, WORD).values
        data = tf.cast(tf.io.decode_raw(tf.strings.reduce_join(texts.strings), tf.uint8), tf.int32)
        word = tf.repeat(tf.range(tf.size(words)), tf.strings.length(words))
        ids, starts = self._merge(tf.gather(self.byte_ids, data), word)

        lengths = tf.strings.length(texts.strings)
        text = tf.gather(tf.repeat(tf.range(tf.size(lengths)), lengths), starts)
        ends, first = tf.concat([starts, [tf.size(data)]], 0)[1:], tf.gather(tf.cumsum(lengths, exclusive=True), text)
        span_starts, span_ends = ByteOffsets(texts, texts.characters).span(text, starts - first, ends - first)
        spaces = tf.concat([[0], tf.cumsum(tf.cast(data == ord(" "), tf.int32))], 0)
        span_starts += tf.gather(spaces, ends) - tf.gather(
            spaces, starts
        )  # spaces come first in a token, or are all of it
        return texts.tokens(ids, text, span_starts, span_ends, pieces=True)

    def _merge(self, ids: tf.Tensor, word: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Merge the best pair of every word at once, until none is left. Return the ids and their first bytes."""
        starts, merged = tf.range(tf.size(ids)), tf.size(ids) > 0
        while merged:
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(each, tf.TensorShape([None])) for each in (ids, starts)]
            )
            owner, position = tf.gather(word, starts), tf.range(tf.size(ids))
            joinable = (owner == tf.roll(owner, -1, 0)) & (position < tf.size(ids) - 1)
            result = tf.where(joinable, self.merges.lookup(ids * self.size + tf.roll(ids, -1, 0)), NO_MERGE)
            best = (result < NO_MERGE) & (result == tf.gather(tf.math.segment_min(result, owner), owner))
            best &= position == tf.gather(tf.math.segment_min(tf.where(best, position, tf.size(ids)), owner), owner)
            stays = ~tf.roll(best, 1, 0)
            ids, starts, merged = tf.where(best, result % self.size, ids)[stays], starts[stays], tf.reduce_any(best)
        return ids, starts
