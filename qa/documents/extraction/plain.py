"""Plain text. It is kept as it is, so offsets into the document are offsets into the file's text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from qa.data.text_files import LINE
from qa.documents.extraction.document import Block, Document, Kind
from qa.documents.extraction.prose import LIST_MARK, MAX_TITLE_CHARACTERS, ends_sentence, looks_like_title

RULE = re.compile(r"([-=~*_#^+])\1{2,}")
HASHES = re.compile(r"#{1,6} +")
MAX_WRAP_WIDTH = 140  # a longer line was not wrapped by hand or by an editor


class _Line(NamedTuple):
    start: int
    end: int
    text: str  # without the space around it


def read(text: str) -> Document:
    """Find the headings, paragraphs and lists of a text."""
    groups = list(_groups(text))
    blocks = []
    section = None
    for index, group in enumerate(groups):
        following = groups[index + 1] if index + 1 < len(groups) else []
        for kind, lines in _divide(group, following):
            if kind == "heading":
                section = " ".join(lines[0].text.strip("#:").split())
            blocks.append(Block(lines[0].start, lines[-1].end, None, section, kind))
    return Document(text, tuple(blocks))


def _groups(text: str) -> Iterator[list[_Line]]:
    """The runs of lines between blank lines."""
    group: list[_Line] = []
    for match in LINE.finditer(text):
        if content := match[0].strip():
            start = match.end() - len(match[0].lstrip())
            group.append(_Line(start, start + len(content), content))
        elif group:
            yield group
            group = []
    if group:
        yield group


def _divide(group: list[_Line], following: list[_Line]) -> Iterator[tuple[Kind, list[_Line]]]:
    """The blocks in a run of lines."""
    width = max(len(line.text) for line in group)
    kind: Kind = "paragraph"
    lines: list[_Line] = []
    for index, line in enumerate(group):
        is_rule = RULE.fullmatch(line.text)
        at_break = not lines or kind == "heading" or ends_sentence(lines[-1].text)
        starts: Kind | None = None
        if at_break and not is_rule and _is_title(line.text, group[index + 1 : index + 2], following, width):
            starts = "heading"
        elif _opens_list(line, lines, at_break):
            starts = None if lines and kind == "list" else "list"
        elif not lines or kind == "heading" or (at_break and width > MAX_WRAP_WIDTH):
            starts = "paragraph"
        if lines and (starts or is_rule):
            yield kind, lines
            lines = []
        if not is_rule:
            kind = starts or kind
            lines.append(line)
    if lines:
        yield kind, lines


def _opens_list(line: _Line, above: list[_Line], at_break: bool) -> bool:
    """A dash or number that wrapping happened to put first in a line opens no list."""
    return bool(LIST_MARK.match(line.text)) and (at_break or above[-1].text.endswith(":"))


def _is_title(text: str, below: list[_Line], following: list[_Line], width: int) -> bool:
    if len(text) > MAX_TITLE_CHARACTERS:
        return False
    if HASHES.match(text) or (below and RULE.fullmatch(below[0].text) and not text.endswith(".")):
        return True
    if not looks_like_title(text):
        return False
    if not below:
        return bool(following) and not (LIST_MARK.match(text) and LIST_MARK.match(following[0].text))
    if LIST_MARK.match(below[0].text):
        return not LIST_MARK.match(text) and not text.endswith(":")
    # A wrapped line is nearly as long as its neighbours; a title stops though the next words would have fitted.
    next_word = below[0].text.split(maxsplit=1)[0]
    stops_early = len(text) + len(next_word) < 0.8 * width or text.isupper() or text.endswith("?")
    is_prose = len(below[0].text) > 40 or ends_sentence(below[0].text)
    return stops_early and is_prose and not next_word[0].islower()
