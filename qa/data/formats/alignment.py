"""Finding an answer in its context, when the file's offset is wrong or missing."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from enum import Enum, auto

from qa.data.examples import Label

Span = tuple[int, int]

LOOKALIKES = ("'‘’‚ʼ", '"“”„', "-‐‑‒–—−")
FIRST_UNSPACED_SCRIPT = "\u2e80"  # from here on, as in Chinese, letters side by side need not be one word


class Outcome(Enum):
    """How an answer got its start."""

    GIVEN = auto()  # the file's start was right, or there was none and only one place fits
    REPAIRED = auto()
    GUESSED = auto()  # there was no start, and several places fit
    ABSENT = auto()


def _utf8_bytes(text: str) -> int:
    return len(text.encode("utf-8", "surrogatepass"))


def _utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


# The offset that other tools give to a position, from the text before it. The likelier ways come first.
UNITS: tuple[Callable[[str], int], ...] = (
    len,
    _utf16_units,
    _utf8_bytes,
    lambda before: len(before) - before.count("\r\n"),  # CRLF as one
    lambda before: _utf16_units(before) - before.count("\r\n"),  # a browser's text area
    lambda before: _utf8_bytes(before) - before.count("\r\n"),
    lambda before: len(before) + before.count("\n") - before.count("\r\n"),  # labelled when the lines ended in CRLF
    lambda before: len(unicodedata.normalize("NFC", before)),
    lambda before: len(unicodedata.normalize("NFD", before)),
    lambda before: len(before) + 1,
    lambda before: len(re.sub(r"\s+", " ", before).lstrip()),  # white space as a web page shows it
    lambda before: len(f"{before}x".split()) - 1,  # words, from 0
    lambda before: len(f"{before}x".split()),  # words, from 1
)


def align(context: str, text: str, start: int | None) -> tuple[Label, Outcome]:
    """Place a non-blank answer, without the white space around it.

    A wrong start moves to the occurrence that it hits when counted in another unit, or else to the nearest. With no
    start, the first occurrence that splits no word wins. An answer that differs from the context only in letter case,
    accent encoding, white space, quotes or dashes takes the context's spelling.
    """
    answer = text.strip()
    indent = len(text) - len(text.lstrip())
    if start is not None and start >= 0:
        if context.startswith(text, start):
            return Label(answer, start + indent), Outcome.GIVEN
        there = context[start : start + len(answer)]
        if start and there != answer and there.lower() == answer.lower():
            return Label(there, start), Outcome.REPAIRED

    spans = _occurrences(context, re.escape(answer)) or _loose_occurrences(context, answer)
    if not spans:
        return Label(answer, None), Outcome.ABSENT
    outcome = Outcome.REPAIRED
    if start is None or start <= 0:  # tools write 0 or -1 where they do not know
        spans = [span for span in spans if _is_whole(context, span)] or spans
        first, end = spans[0]
        if start is None:
            outcome = Outcome.GUESSED if len(spans) > 1 else Outcome.GIVEN
    else:
        first, end = _choose(context, spans, start, indent)
    return Label(context[first:end], first), outcome


def _choose(context: str, spans: list[Span], start: int, indent: int) -> Span:
    if len(spans) > 1:
        for unit in UNITS:
            for offset in dict.fromkeys((start + indent, start)):
                if span := _hit(context, spans, unit, offset):
                    return span
    return min(spans, key=lambda span: abs(span[0] - start - indent))


def _hit(context: str, spans: list[Span], unit: Callable[[str], int], offset: int) -> Span | None:
    index = bisect_left(spans, offset, key=lambda span: unit(context[: span[0]]))
    return spans[index] if index < len(spans) and unit(context[: spans[index][0]]) == offset else None


def _occurrences(context: str, pattern: str) -> list[Span]:
    """Every match, overlapping ones too."""
    search = re.compile(pattern).search
    spans, position = [], 0
    while match := search(context, position):
        spans.append(match.span())
        position = match.start() + 1
    return spans


def _loose_occurrences(context: str, answer: str) -> list[Span]:
    words = unicodedata.normalize("NFC", answer).split()
    pattern = "(?i)" + r"\s+".join("".join(map(_spellings, word)) for word in words)
    return [span for span in _occurrences(context, pattern) if _is_whole(context, span)]


def _spellings(character: str) -> str:
    """A pattern for the ways to write one character."""
    for group in LOOKALIKES:
        if character in group:
            return f"[{re.escape(group)}]"
    decomposed = unicodedata.normalize("NFD", character)
    return re.escape(character) if decomposed == character else f"(?:{re.escape(character)}|{re.escape(decomposed)})"


def _is_whole(context: str, span: Span) -> bool:
    return not any(0 < edge < len(context) and _joined(context[edge - 1], context[edge]) for edge in span)


def _joined(left: str, right: str) -> bool:
    if unicodedata.combining(right):
        return True
    return (left.isalnum() or bool(unicodedata.combining(left))) and right.isalnum() and right < FIRST_UNSPACED_SCRIPT
