"""Finding an answer in its context, when the file's offset is wrong or missing."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from enum import Enum, auto

from qa.data.examples import Label
from qa.data.scripts import UNSPACED

Span = tuple[int, int]

LOOKALIKES = ("'‘’‚ʼ", '"“”„', "-‐‑‒–—−")
NUMBER_SEPARATOR = re.compile(r"(?<=\d)[.,](?=\d)")
WORD = re.compile(r"[^\W_]+")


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
CHARACTER_UNITS: tuple[Callable[[str], int], ...] = (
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
)
WORD_UNITS: tuple[Callable[[str], int], ...] = (
    lambda before: len(f"{before}x".split()) - 1,  # words, from 0
    lambda before: len(f"{before}x".split()),  # words, from 1
)


def align(context: str, text: str, start: int | None, end: int | None = None) -> tuple[Label, Outcome]:
    """Place a non-blank answer. The label keeps the answer's own spelling, without the white space around it.

    A wrong start moves to the occurrence that it hits when counted in another unit, or else to the nearest. With no
    start, the first occurrence wins. Only a start that hits it can put a label inside a word or a number. The context
    may differ from the answer in letter case, accent encoding, white space, quotes and dashes, and in any punctuation
    if `end` is given too.
    """
    answer = text.strip()
    indent = len(text) - len(text.lstrip())
    if start is not None and start >= 0:
        if context.startswith(text, start):
            return Label(answer, start + indent, start + indent + len(answer)), Outcome.GIVEN
        for first, last in _marked_spans(context, start, end):
            if _words(answer) and "".join(_words(context[first:last])) == "".join(_words(answer)):
                return Label(answer, first, last), Outcome.GIVEN
        there = context[start : start + len(answer)]
        if start and there != answer and there.lower() == answer.lower():
            return Label(answer, start), Outcome.REPAIRED

    exact = _occurrences(context, re.escape(answer))
    whole = [span for span in exact if _is_whole(context, span)] or _loose_occurrences(context, answer)
    if start is None or start <= 0:  # tools write 0 or -1 where they do not know
        span = whole[0] if whole else None
    elif len(whole) == 1 and exact in ([], whole):  # nothing to choose between
        span = whole[0]
    else:
        nearly_hit = [span for span in exact if abs(span[0] - start - indent) < len(answer) / 4]
        span = (
            _hit(context, exact or whole, CHARACTER_UNITS, start, indent)
            or _hit(context, whole, WORD_UNITS, start, indent)
            or min(whole or nearly_hit, key=lambda span: abs(span[0] - start - indent), default=None)
        )
    if span := span or _reworded_span(context, answer, start, end):
        if start is not None:
            return Label(answer, *span), Outcome.REPAIRED
        return Label(answer, *span), Outcome.GUESSED if len(whole) > 1 else Outcome.GIVEN
    return Label(answer, None), Outcome.ABSENT


def _marked_spans(context: str, start: int | None, end: int | None) -> list[Span]:
    """What a start and an end can mean, as some tools count the end in. White space at the edges is left out."""
    if start is None or end is None or not 0 <= start <= end <= len(context):
        return []
    marked = (context[start:end], context[start : end + 1])
    return [(start + len(each) - len(each.lstrip()), start + len(each.rstrip())) for each in marked if each.strip()]


def _reworded_span(context: str, answer: str, start: int | None, end: int | None) -> Span | None:
    """The marked span, if it has the answer's words with some added or left out."""
    for span in _marked_spans(context, start, end):
        given, marked = set(_words(answer)), set(_words(context[span[0] : span[1]]))
        if given and marked and (given <= marked or marked <= given) and _is_whole(context, span):
            return span
    return None


def _words(text: str) -> list[str]:
    """The words of a text, without case, accents or punctuation."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return WORD.findall("".join(each for each in decomposed if not unicodedata.combining(each)))


def _hit(
    context: str, spans: list[Span], units: tuple[Callable[[str], int], ...], start: int, indent: int
) -> Span | None:
    """The span that begins at `start`, in the first of the units in which one does."""
    hits = (
        _span_at(context, spans, unit, offset) for unit in units for offset in dict.fromkeys((start + indent, start))
    )
    return next(filter(None, hits), None)


def _span_at(context: str, spans: list[Span], unit: Callable[[str], int], offset: int) -> Span | None:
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
    """Whether a span begins and ends outside words and numbers, and is not the punctuation inside one."""
    start, end = span
    if any(0 < edge < len(context) and _splits(context, edge) for edge in span):
        return False
    between_words = start > 0 and end < len(context) and _in_word(context[start - 1]) and _in_word(context[end])
    return not between_words or bool(WORD.search(context, start, end))


def _splits(context: str, edge: int) -> bool:
    left, right = context[edge - 1], context[edge]
    if unicodedata.combining(right) or (_in_word(left) and _in_word(right)):
        return True
    return any(NUMBER_SEPARATOR.match(context, position) for position in (edge - 1, edge))


def _in_word(character: str) -> bool:
    """Whether a character is a digit, or a letter or accent of a script that puts spaces between its words."""
    return character.isdecimal() or (unicodedata.category(character)[0] in "LM" and not UNSPACED.match(character))
