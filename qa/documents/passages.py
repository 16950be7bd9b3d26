"""From a document to passages: the units that the search finds and the reader reads."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from qa.decoding.answers import SENTENCE_BREAK
from qa.decoding.scoring import Span
from qa.documents.extraction import Block, Document

# In characters.
LONGEST = 1500  # fits one window of 384 tokens, with a question and a heading
SHORT = 300  # a shorter passage takes in the next block, so that a list keeps the line that introduces it
CUT_AT = 1000  # the pieces of a block that is too long
OVERLAP = 250  # how much of one such piece the next may repeat
LONGEST_HEADING = 200

BLANK_LINE = "\n\n"
PLACES_TO_CUT = (SENTENCE_BREAK, regex.compile(r"\n"), regex.compile(r"\s+"), regex.compile(r"(?s)."))  # best first


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document. Answers from it carry its `file`, `page` and `section`.

    The last two fields are the index's own. `start` is the offset of `text` in the file's text, and `blocks` are the
    bounds in `text` of its paragraphs, lists or rows. By default, all of `text` is one block.
    """

    text: str
    file: str | None = None
    page: int | None = None
    section: str | None = None
    start: int = 0
    blocks: tuple[tuple[int, int], ...] = ()

    def for_reader(self) -> str:
        """The heading and the blocks, with blank lines between them."""
        return self._heading() + BLANK_LINE.join(self.text[start:end] for start, end in self._blocks())

    def locate(self, span: Span) -> Span | None:
        """A span of `for_reader()` as a span of the file's text, within one block. None if it is in the heading."""
        first = len(self._heading())
        for start, end in self._blocks():
            last = first + end - start
            if span.start < last and span.end > first:
                shift = self.start + start - first
                return Span(max(span.start, first) + shift, min(span.end, last) + shift, span.log_probability)
            first = last + len(BLANK_LINE)
        return None

    def _heading(self) -> str:
        """A passage that is nothing but its heading does not get it twice."""
        return self.section + BLANK_LINE if self.section and self.section != self.text.strip("#: ") else ""

    def _blocks(self) -> tuple[tuple[int, int], ...]:
        return self.blocks or ((0, len(self.text)),)


def split(document: Document) -> Iterator[Passage]:
    """Passages that cover a document's body. None spans two pages or sections, and a table row stands alone."""
    group: list[Block] = []
    for block in _body(document.blocks):
        if group and not _joins(group, block):
            yield from _passages(document.text, group)
            group = []
        group.append(block)
    if group:
        yield from _passages(document.text, group)


def title(document: Document) -> str:
    """The heading that opens a document, if one does."""
    opening = document.blocks[0] if document.blocks else None
    return (opening.section or "")[:LONGEST_HEADING] if opening and opening.kind == "heading" else ""


def _body(blocks: tuple[Block, ...]) -> Iterator[Block]:
    """The blocks that can hold an answer. A heading with nothing below it can, since it heads no passage."""
    for number, block in enumerate(blocks):
        heads_more = number + 1 < len(blocks) and (number == 0 or blocks[number + 1].kind != "heading")
        if block.kind != "heading" or not heads_more:
            yield block


def _joins(group: list[Block], block: Block) -> bool:
    first, last = group[0], group[-1]
    same_place = (first.page, first.section) == (block.page, block.section)
    fits = last.end - first.start < SHORT and block.end - first.start <= LONGEST
    return same_place and fits and not {"row", "heading"} & {last.kind, block.kind}


def _passages(text: str, group: list[Block]) -> Iterator[Passage]:
    first = group[0]
    section = first.section[:LONGEST_HEADING] if first.section else None
    blocks = tuple((block.start - first.start, block.end - first.start) for block in group) if group[1:] else ()
    for start, end in _cut(text, first.start, group[-1].end):
        if text[start:end].strip():
            yield Passage(text[start:end], None, first.page, section, start, blocks)


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Pieces that end with a sentence where they can. Each repeats the end of the one before it."""
    while end - start > LONGEST:
        for pattern in PLACES_TO_CUT:
            if stops := [match.end() for match in pattern.finditer(text, start + CUT_AT // 2, start + CUT_AT)]:
                break
        yield start, stops[-1]
        start = next(stop for stop in stops if stop >= stops[-1] - OVERLAP)
    yield start, end
