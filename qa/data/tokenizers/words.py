"""Words and punctuation marks, for readers built on word vectors."""

import functools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Self

import numpy as np

from qa.core.arrays import Array, ArrayLibrary, indices
from qa.data.tokenizers.tokenizer import Tokenizer, Unique, encodable, join_tokens, round_up
from qa.data.types import Batch, NetworkInputs, Tokens, Windows, WordTables
from qa.data.windows import place
from qa.settings import SearchSettings

if TYPE_CHECKING:
    from nltk.tokenize import RegexpTokenizer

# The classes are spelled out so that Python and RE2, which the exported graph uses, read the pattern alike.
_BLANK = r"\x00-\x20\x7f-\xa0" "\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
_ALONE = (  # punctuation, symbols, emoji, and the scripts of China and Japan: a token for each character
    r"!-/:-@\[-`{-~\xa1-\xa9\xab-\xb4\xb6-\xb9\xbb-\xbf\xd7\xf7"
    "\u060c\u061f\u0964\u2010-\u20cf\u2190-\u2bff\u2e00-\u9fff\uf900-\ufaff\ufe30-\ufe6f\uff00-\uffef\U0001f000-\U0003ffff"
)
WORD_PATTERN = f"[0-9]+(?:[.,][0-9]+)+|[^{_BLANK}{_ALONE}]+|[^{_BLANK}]"

PADDING, UNKNOWN, NO_ANSWER = range(3)
SPECIAL_WORDS = ["", "<unknown word>", "<no answer>"]  # no token holds a space, so none can be mistaken for these
WORD_BYTES = 16  # of a word's spelling, for the character convolution
STEM_LENGTH = 5


@functools.cache
def _splitter() -> "RegexpTokenizer":
    from nltk.tokenize import RegexpTokenizer  # slow to import, and transformers do without it

    return RegexpTokenizer(WORD_PATTERN)


def split_words(text: str) -> list[str]:
    return _splitter().tokenize(text)


class WordTokenizer(Tokenizer):
    """Token ids number the distinct words of the texts at hand; the `word_*` tables describe each of those once.

    Args:
        words: the vocabulary, starting with `SPECIAL_WORDS`. A word that it lacks is looked up in lower case.
    """

    pad_to = 16

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = dict(zip(self.words, count()))

    def to_json(self) -> str:
        return json.dumps(self.words)

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(json.loads(text))

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        seen: dict[str, int] = defaultdict(count(len(SPECIAL_WORDS)).__next__)

        def split() -> Iterator[tuple[list[int], list[tuple[int, int]]]]:
            for text in map(encodable, texts):
                spans = list(_splitter().span_tokenize(text))
                yield [seen[text[start:end]] for start, end in spans], spans

        tokens = join_tokens(texts, split(), pieces=False)
        return {**tokens, **self._describe(list(seen))}

    def _describe(self, words: list[str]) -> WordTables:
        lowered = [word.lower() for word in words]
        ids = [self.ids.get(word) or self.ids.get(lower, UNKNOWN) for word, lower in zip(words, lowered, strict=True)]
        spellings = np.array([b""] * len(SPECIAL_WORDS) + [word.encode() for word in words], f"S{WORD_BYTES}")
        form: dict[str, int] = defaultdict(count(1).__next__)
        forms = [(0, 0)] * len(SPECIAL_WORDS) + [(form[lower], form[lower[:STEM_LENGTH]]) for lower in lowered]
        return {
            "word_ids": np.array([PADDING, UNKNOWN, NO_ANSWER, *ids], np.int32),
            "word_chars": spellings.view(np.uint8).reshape(-1, WORD_BYTES).astype(np.int32),
            "word_forms": np.array(forms, np.int32),
        }

    def frame(self, question_counts: Array) -> tuple[Array, int]:
        return question_counts * 0 + 1, 0

    def room(self, settings: SearchSettings, question_counts: Array) -> Array:
        return question_counts * 0 + settings.context_len

    def question_limit(self, settings: SearchSettings) -> int:
        return settings.question_len

    def network_inputs(
        self, xp: ArrayLibrary, tokens: Tokens, windows: Windows, token: Array, passage_mask: Array
    ) -> NetworkInputs:
        counts = windows["question_count"]
        question, question_mask = place(xp, windows["question_first"], counts, counts * 0, round_up(xp.max(counts), 8))
        at_start = xp.cumsum(xp.ones_like(token), axis=1) == 1
        return {
            "context": xp.where(passage_mask, xp.take(tokens["ids"], token), xp.where(at_start, NO_ANSWER, PADDING)),
            "context_row": indices(xp, counts),
            "question": xp.where(question_mask, xp.take(tokens["ids"], question), PADDING),
            "word_ids": tokens["word_ids"],
            "word_chars": tokens["word_chars"],
            "word_forms": tokens["word_forms"],
        }

    def compact(self, xp: ArrayLibrary, batch: Batch, unique: Unique) -> Batch:
        """Keep each passage once, and only the words that the batch uses."""
        distinct, context_row = unique(batch["token"][:, 1])
        context, question = xp.take(batch["context"], distinct, axis=0), batch["question"]
        words = xp.concatenate([context[:1, 0] * PADDING, xp.reshape(context, (-1,)), xp.reshape(question, (-1,))])
        places, rows = unique(words)  # padding comes first and is the least, so it gets row 0
        used = xp.take(words, places)
        used = xp.pad(used, [[0, -xp.size(used) % 256]])
        return batch | {
            "context": xp.reshape(rows[1 : 1 + xp.size(context)], xp.shape(context)),
            "context_row": context_row,
            "question": xp.reshape(rows[1 + xp.size(context) :], xp.shape(question)),
            "word_ids": xp.take(batch["word_ids"], used, axis=0),
            "word_chars": xp.take(batch["word_chars"], used, axis=0),
            "word_forms": xp.take(batch["word_forms"], used, axis=0),
        }
