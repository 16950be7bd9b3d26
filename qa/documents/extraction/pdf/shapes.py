"""Things on a page. Sizes are in points; x grows to the right and y downwards, as the page's text runs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qa.documents.extraction.prose import LIST_MARK

PHRASE_GAP = 0.9  # in font sizes; a wider gap between words may part two columns
SAME_LINE = 0.45  # in font sizes; baselines this close are one line, superscripts included
LEADER = re.compile(r"(?: ?\.){5,}")  # the dots that lead to a page number or a price


@dataclass(slots=True)
class Text:
    """A word, or a phrase: words that follow each other closely on one line."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    order: int  # the place among the page's words in the file
    is_upright: bool = True  # runs the same way as most of the page


class GridCell(NamedTuple):
    lines: list[Text]
    columns: int = 1
    rows: int = 1


@dataclass(slots=True)
class Table(Text):
    """A table, placed by its first line."""

    cells: Sequence[Sequence[GridCell]] = ()
    page: int = 0


class Rule(NamedTuple):
    """A line that is drawn across or down the page."""

    position: float
    start: float
    end: float


class Sheet(NamedTuple):
    """A page as the file has it."""

    number: int
    top: float
    bottom: float
    words: list[Text]
    across: list[Rule]
    down: list[Rule]
    is_picture: bool  # with no text, as a scanned page is


@dataclass
class Page:
    number: int
    top: float
    bottom: float
    boxes: list[Text]  # phrases and tables
    across: list[Rule]


@dataclass(slots=True)
class Line(Text):
    """A whole line of one column."""

    page: int = 0
    column_left: float = 0
    column_right: float = 0


def join(texts: Sequence[Text]) -> Text:
    """Words or phrases of one line as one."""
    lengths: Counter[float] = Counter()
    for text in texts:
        lengths[text.size] += len(text.text)
    typical = max(texts, key=lambda text: lengths[text.size])
    return Text(
        " ".join(text.text for text in texts),
        min(text.left for text in texts),
        max(text.right for text in texts),
        typical.baseline,
        typical.size,
        all(text.is_bold for text in texts if any(map(str.isalnum, text.text))),
        texts[0].order,
        typical.is_upright,
    )


def phrases(words: Iterable[Text]) -> list[Text]:
    groups: list[list[Text]] = []
    for word in words:
        if groups and _follows(word, groups[-1]):
            groups[-1].append(word)
        else:
            groups.append([word])
    return [join(group) for group in groups]


def _follows(word: Text, group: list[Text]) -> bool:
    last = group[-1]
    if not (word.is_upright and last.is_upright):
        return word.is_upright == last.is_upright
    size = max(word.size, last.size)
    is_after_mark = len(group) == 1 and LIST_MARK.match(f"{last.text} x")
    gap = max(word.left - last.right, last.left - word.right)
    is_wide_mark = is_after_mark and not last.text[0].isalnum() and last.text not in "-–+*"
    return abs(word.baseline - last.baseline) <= SAME_LINE * size and gap < (3 if is_wide_mark else PHRASE_GAP) * size


def rows(boxes: Iterable[Text]) -> list[list[Text]]:
    """Boxes by baseline, from the top down, and each row in reading order. A table is a row of its own."""
    found: list[list[Text]] = []
    for box in sorted(boxes, key=lambda box: box.baseline):
        first = found[-1][0] if found else box
        is_text = not isinstance(box, Table) and not isinstance(first, Table)
        if found and is_text and box.baseline - first.baseline <= SAME_LINE * max(box.size, first.size):
            found[-1].append(box)
        else:
            found.append([box])
    for row in found:
        runs_leftwards = all(unicodedata.bidirectional(box.text[0]) in ("R", "AL") for box in row)
        row.sort(key=lambda box: box.left, reverse=runs_leftwards)
    return found


def table_of(cells: Sequence[Sequence[GridCell]], page: int) -> Table:
    lines = [line for row in cells for cell in row for line in cell.lines]
    whole = join(lines)
    top = min(line.baseline for line in lines)
    return Table(whole.text, whole.left, whole.right, top, whole.size, False, whole.order, cells=cells, page=page)
