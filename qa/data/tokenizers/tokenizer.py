"""What every tokenizer does: split text into tokens with character offsets, and lay windows out for its network."""

import abc
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import regex

from qa.data.boundaries import boundaries
from qa.data.windows import Array, Arrays, cut_windows, place
from qa.settings import ReaderSettings

MARKED_LETTER = regex.compile(r"\S\p{M}+")
Unique = Callable[
    [Array], tuple[Array, Array]
]  # a vector -> where each distinct value is, and the number of each value


class Tokenizer(abc.ABC):
    """Methods that take `xp` also run inside the exported graph; see `qa.data.windows`."""

    pad_to: ClassVar[int]  # rows are padded to a multiple of this, which keeps the shapes few

    @abc.abstractmethod
    def tokenize(self, texts: Sequence[str]) -> Arrays:
        """Return the tokens of all texts, end to end, as `join_tokens` does."""

    @abc.abstractmethod
    def to_json(self) -> str: ...

    @classmethod
    @abc.abstractmethod
    def from_json(cls, text: str) -> Self: ...

    @abc.abstractmethod
    def frame(self, question_counts: Array) -> tuple[Array, int]:
        """Positions in a row before and after the passage. Position 0 always stands for "no answer here"."""

    @abc.abstractmethod
    def room(self, settings: ReaderSettings, question_counts: Array) -> Array:
        """Passage tokens that fit a window."""

    @abc.abstractmethod
    def question_limit(self, settings: ReaderSettings) -> int:
        """The most tokens kept of a question."""

    @abc.abstractmethod
    def network_inputs(self, xp: Any, tokens: Arrays, windows: Arrays, token: Array, passage_mask: Array) -> Arrays:
        """The arrays that this kind of network reads."""

    def compact(self, xp: Any, batch: Arrays, unique: Unique) -> Arrays:
        """Remove repeated work from a batch."""
        return batch

    def windows(self, xp: Any, settings: ReaderSettings, tokens: Arrays, questions: Array, contexts: Array) -> Arrays:
        """Cut windows for pairs of texts, given by their numbers in `tokens`."""
        first, count = tokens["text_first"], tokens["text_count"]
        question_counts = xp.minimum(xp.take(count, questions), self.question_limit(settings))
        lengths = xp.where(question_counts > 0, xp.take(count, contexts), 0)
        overlap = round(settings.window_overlap * settings.context_len)
        rooms = self.room(settings, question_counts)
        pair, offset, counts = cut_windows(xp, lengths, rooms, overlap)
        return {
            "pair": pair,
            "first": xp.take(first, xp.take(contexts, pair)) + offset,
            "count": counts,
            "question_first": xp.take(first, xp.take(questions, pair)),
            "question_count": xp.take(question_counts, pair),
        }

    def row_lengths(self, windows: Arrays) -> Array:
        before, after = self.frame(windows["question_count"])
        return before + windows["count"] + after

    def batch(self, xp: Any, tokens: Arrays, windows: Arrays, pad_to: int = 0) -> Arrays:
        """Lay windows out as padded rows. `token` maps each passage position back to `tokens`."""
        width = round_up(xp.max(self.row_lengths(windows)), pad_to or self.pad_to)
        before, _ = self.frame(windows["question_count"])
        token, passage_mask = place(xp, windows["first"], windows["count"], before, width)  # (rows, width)
        return {
            "token": token,
            "passage_mask": passage_mask,
            "can_start": passage_mask & xp.take(tokens["can_start"], token),
            "can_end": passage_mask & xp.take(tokens["can_end"], token),
            **self.network_inputs(xp, tokens, windows, token, passage_mask),
        }


def round_up(number: Array, multiple: int) -> Array:
    return (number + multiple - 1) // multiple * multiple


def encodable(text: str) -> str:
    """Put "?" for each lone surrogate, which JSON can hold and UTF-8 cannot. Offsets stay as they are."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def join_tokens(texts: Sequence[str], split: Iterable[tuple[Sequence[int], Sequence[tuple[int, int]]]]) -> Arrays:
    """Join the ids and character spans of each text into flat arrays.

    Returns:
        Per token: `ids`, `starts`, `ends`, `can_start` and `can_end`. Per text: `text_first` and `text_count`.
    """
    all_ids, all_spans = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.int32)]
    for text, (ids, offsets) in zip(texts, split, strict=True):
        spans = np.fromiter(itertools.chain.from_iterable(offsets), np.int32).reshape(-1, 2)
        all_ids.append(np.array(ids, np.int32))
        all_spans.append(spans if text.isascii() else _widen_over_marks(text, spans))
    counts = np.array([len(ids) for ids in all_ids[1:]], np.int32)
    starts, ends = np.concatenate(all_spans).T.copy()
    return {
        "ids": np.concatenate(all_ids),
        "starts": starts,
        "ends": ends,
        **boundaries(np, starts, ends, np.repeat(np.arange(len(counts), dtype=np.int32), counts)),
        "text_first": np.cumsum(counts, dtype=np.int32) - counts,
        "text_count": counts,
    }


def _widen_over_marks(text: str, spans: np.ndarray) -> np.ndarray:
    """Move each offset that parts a letter from its combining marks to the edge of that letter."""
    letters = np.array([match.span() for match in MARKED_LETTER.finditer(text)], np.int32)
    if len(letters):
        around = letters[np.maximum(np.searchsorted(letters[:, 0], spans) - 1, 0)]  # (tokens, 2 offsets, 2 edges)
        inside = (around[..., 0] < spans) & (spans < around[..., 1])
        spans = np.where(inside, around[:, [0, 1], [0, 1]], spans)
    return spans


def chunks(items: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (items[first : first + size] for first in range(0, len(items), size))
