"""A file's text, and its division into blocks."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["heading", "paragraph", "list", "row"]


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, paragraph, list or table row: `document.text[start:end]`.

    `page` counts from 1, and is None in a file without pages. `section` is the nearest heading above the block, or
    the block's own text if it is a heading.
    """

    start: int
    end: int
    page: int | None
    section: str | None
    kind: Kind


@dataclass(frozen=True, slots=True)
class Document:
    """The text of a file. Its blocks are in reading order, do not overlap, and cover all of its body text."""

    text: str
    blocks: tuple[Block, ...]
