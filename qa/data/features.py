"""Questions and passages as tokens and windows, ready to be batched."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from qa.core.errors import InputError
from qa.core.limits import MAX_TEXT_CHARACTERS
from qa.data.examples import is_blank
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.types import Batch, Tokens, Windows, columns, with_columns
from qa.data.windows import select
from qa.settings import SearchSettings

logger = logging.getLogger(__name__)
UNMARKED_END = regex.compile(r"([^.?!:…。？！؟])$")  # RE2, in the exported graph, reads it alike
Pair = tuple[str, str]  # a question and its context


@dataclass(frozen=True)
class Features:
    """Each distinct text is tokenised and stored once. A window is a few numbers that point into `tokens`."""

    tokenizer: Tokenizer
    tokens: Tokens
    windows: Windows
    contexts: np.ndarray  # (pairs,) the text of each pair's context

    def __len__(self) -> int:
        return len(self.windows["pair"])

    def batch(self, rows: np.ndarray, pad_to: int = 0) -> Batch:
        """The padded batch of the windows numbered `rows`."""
        batch = self.tokenizer.batch(np, self.tokens, select(np, self.windows, rows), pad_to)
        batch = self.tokenizer.compact(np, batch, lambda values: np.unique(values, True, True)[1:])
        numbers = {name: array.astype(np.int32) for name, array in columns(batch).items() if array.dtype != bool}
        return with_columns(batch, numbers)

    def covering_tokens(
        self, pair: int, starts: np.ndarray | int, ends: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first and last token of character spans in a pair's context. Last is before first if there is none."""
        first = self.tokens["text_first"][self.contexts[pair]]
        own = slice(first, first + self.tokens["text_count"][self.contexts[pair]])
        return (
            first + self.tokens["ends"][own].searchsorted(np.asarray(starts, np.int32), side="right"),
            first + self.tokens["starts"][own].searchsorted(np.asarray(ends, np.int32), side="left") - 1,
        )


def as_asked(question: str) -> str:
    """Readers learned from questions with a question mark, so one without a closing mark is given one."""
    return UNMARKED_END.sub(r"\1?", question.strip())


def prepare(pairs: Sequence[Pair], tokenizer: Tokenizer, settings: SearchSettings) -> Features:
    """Tokenise the pairs and cut their windows. A pair with a blank question or context gets no window."""
    numbers: dict[str, int] = {}

    def number(text: str) -> int:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise InputError(f"A text has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}.")
        return numbers.setdefault("" if is_blank(text) else text, len(numbers))

    questions = np.array([number(as_asked(question)) for question, _ in pairs], np.int32)
    contexts = np.array([number(context) for _, context in pairs], np.int32)
    tokens = tokenizer.tokenize(list(numbers))
    limit = tokenizer.question_limit(settings)
    if too_long := np.count_nonzero(tokens["text_count"][np.unique(questions)] > limit):
        logger.warning("Cut %d long question(s) to the limit of %d tokens.", too_long, limit)
    return Features(tokenizer, tokens, tokenizer.windows(np, settings, tokens, questions, contexts), contexts)
