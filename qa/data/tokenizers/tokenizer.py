"""What every tokenizer does: split text into tokens with character offsets, and lay windows out for its network."""

import abc
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Self, TypeVar

import numpy as np
import regex

from qa.core.arrays import Array, ArrayLibrary
from qa.data.boundaries import boundaries, with_limits
from qa.data.types import Batch, NetworkInputs, Tokens, Windows
from qa.data.windows import cut_windows, place
from qa.settings import SearchSettings

MARKED_LETTER = regex.compile(r"\S\p{M}+")
# From a vector: where each distinct value is, and the number of each value.
Unique = Callable[[Array], tuple[Array, Array]]
Item = TypeVar("Item")


class Tokenizer(abc.ABC):
    """Methods that take `xp` also run inside the exported graph; see `qa.data.windows`."""

    pad_to: ClassVar[int]  # rows are padded to a multiple of this, which keeps the shapes few

    @abc.abstractmethod
    def tokenize(self, texts: Sequence[str]) -> Tokens:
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
    def room(self, settings: SearchSettings, question_counts: Array) -> Array:
        """Passage tokens that fit a window."""

    @abc.abstractmethod
    def question_limit(self, settings: SearchSettings) -> int:
        """The most tokens kept of a question."""

    @abc.abstractmethod
    def network_inputs(
        self, xp: ArrayLibrary, tokens: Tokens, windows: Windows, token: Array, passage_mask: Array
    ) -> NetworkInputs:
        """The arrays that this kind of network reads."""

    def compact(self, xp: ArrayLibrary, batch: Batch, unique: Unique) -> Batch:
        """Remove repeated work from a batch."""
        return batch

    def windows(
        self, xp: ArrayLibrary, settings: SearchSettings, tokens: Tokens, questions: Array, contexts: Array
    ) -> Windows:
        """Cut windows for pairs of texts, given by their numbers in `tokens`."""
        first, count = tokens["text_first"], tokens["text_count"]
        question_counts = xp.minimum(xp.take(count, questions), self.question_limit(settings))
        lengths = xp.where(question_counts > 0, xp.take(count, contexts), 0)
        rooms = self.room(settings, question_counts)
        pair, offset, counts = cut_windows(xp, lengths, rooms, settings.overlap)
        return {
            "pair": pair,
            "first": xp.take(first, xp.take(contexts, pair)) + offset,
            "count": counts,
            "question_first": xp.take(first, xp.take(questions, pair)),
            "question_count": xp.take(question_counts, pair),
            "margin_before": xp.where(offset > 0, settings.margin, 0),
            "margin_after": xp.where(offset + counts < xp.take(lengths, pair), settings.margin, 0),
        }

    def row_lengths(self, windows: Windows) -> Array:
        before, after = self.frame(windows["question_count"])
        return before + windows["count"] + after

    def batch(self, xp: ArrayLibrary, tokens: Tokens, windows: Windows, pad_to: int = 0) -> Batch:
        """Lay windows out as padded rows. `token` maps each passage position back to `tokens`."""
        width = round_up(xp.max(self.row_lengths(windows)), pad_to or self.pad_to)
        before, _ = self.frame(windows["question_count"])
        token, passage_mask = place(xp, windows["first"], windows["count"], before, width)  # (rows, width)
        first, end = (
            windows["first"] + windows["margin_before"],
            windows["first"] + windows["count"] - windows["margin_after"],
        )
        inner = passage_mask & (first[:, None] <= token) & (token < end[:, None])
        return {
            "token": token,
            "passage_mask": passage_mask,
            "can_start": inner & xp.take(tokens["can_start"], token),
            "can_end": inner & xp.take(tokens["can_end"], token),
            "reach": xp.take(tokens["reach"], token),
            "paragraph": xp.take(tokens["paragraph"], token),
            **self.network_inputs(xp, tokens, windows, token, passage_mask),
        }


def round_up(number: Array, multiple: int) -> Array:
    return (number + multiple - 1) // multiple * multiple


def encodable(text: str) -> str:
    """Put "?" for each lone surrogate, which JSON can hold and UTF-8 cannot. Offsets stay as they are."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


def join_tokens(
    texts: Sequence[str], split: Iterable[tuple[Sequence[int], Sequence[tuple[int, int]]]], pieces: bool
) -> Tokens:
    """Join the ids and character spans of each text into flat arrays. `pieces` says that tokens are parts of words."""
    all_ids, all_spans = [np.zeros(0, np.int32)], [np.zeros((0, 2), np.int32)]
    for text, (ids, offsets) in zip(texts, split, strict=True):
        spans = np.fromiter(itertools.chain.from_iterable(offsets), np.int32).reshape(-1, 2)
        all_ids.append(np.array(ids, np.int32))
        all_spans.append(spans if text.isascii() else _widen_over_marks(text, spans))
    counts = np.array([len(ids) for ids in all_ids[1:]], np.int32)
    starts, ends = np.concatenate(all_spans).T.copy()
    can_start, can_end = boundaries(np, starts, ends, np.repeat(np.arange(len(counts), dtype=np.int32), counts))
    tokens: Tokens = {
        "ids": np.concatenate(all_ids),
        "starts": starts,
        "ends": ends,
        "can_start": can_start,
        "can_end": can_end,
        "text_first": np.cumsum(counts, dtype=np.int32) - counts,
        "text_count": counts,
    }
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<i4")
    return with_limits(np, tokens, codes, np.array(list(map(len, texts)), np.int32), pieces)


def _widen_over_marks(text: str, spans: np.ndarray) -> np.ndarray:
    """Move each offset that parts a letter from its combining marks to the edge of that letter."""
    letters = np.array([match.span() for match in MARKED_LETTER.finditer(text)], np.int32)
    if len(letters):
        around = letters[np.maximum(np.searchsorted(letters[:, 0], spans) - 1, 0)]  # (tokens, 2 offsets, 2 edges)
        inside = (around[..., 0] < spans) & (spans < around[..., 1])
        spans = np.where(inside, around[:, [0, 1], [0, 1]], spans)
    return spans


def chunks(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[first : first + size] for first in range(0, len(items), size))
