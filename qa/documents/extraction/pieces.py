"""What each format's reader finds, and how that is put together into a `Document`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from qa.core import limits
from qa.documents.extraction.document import Block, Document, Kind
from qa.documents.extraction.prose import ends_sentence, looks_like_title

MAX_HEADING_CHARACTERS = 200  # longer text in a heading's style is a paragraph
MAX_CARRIED_CHARACTERS = 400  # of a sentence, back over a page break
SENTENCE_BREAK = re.compile(r"[.!?][\"'”’)\]]* (?![a-z])|[。！？]")
INVISIBLE = [*range(0x09), *range(0x0E, 0x1C), 0x7F, 0xAD, 0x200B, 0x2060, 0xFEFF, 0xFFFE, 0xFFFF]
LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
PLAIN_CHARACTERS = {**dict.fromkeys(INVISIBLE, ""), **LIGATURES, 0x2010: "-", 0x2011: "-"}


class UnreadableError(Exception):
    """Why a file cannot be read, in words that follow its name."""


class Piece(NamedTuple):
    """A heading, a paragraph, one item of a list or one row of a table."""

    kind: Kind
    text: str
    page: int | None = None
    is_bold: bool = False  # all of it
    continues: bool = False  # the piece before it, from which a page break parts it


def tidy(text: str) -> str:
    """One line, with single spaces, and no ligatures or invisible characters."""
    return " ".join(text.translate(PLAIN_CHARACTERS).split())


def tidy_lines(text: str) -> str:
    return "\n".join(filter(None, map(tidy, text.split("\n"))))


def assemble(pieces: Iterable[Piece]) -> Document:
    """Write the pieces one under another, with a blank line between blocks."""
    parts: list[str] = []
    blocks: list[Block] = []
    section = None
    end = 0
    for piece in _with_whole_sentences(pieces):
        kind = _kind(piece)
        text = piece.text
        if kind == "heading":
            text = tidy(text)
            section = text.removesuffix(":")
        extends_list = kind == "list" and bool(blocks) and (blocks[-1].kind, blocks[-1].page) == (kind, piece.page)
        separator = "\n" if extends_list else "\n\n" if blocks else ""
        start = blocks.pop().start if extends_list else end + len(separator)
        end += len(separator) + len(text)
        if end > limits.MAX_DOCUMENT_BYTES:
            raise UnreadableError(f"has more text than the limit of {limits.MAX_DOCUMENT_BYTES:,} characters.")
        parts += separator, text
        blocks.append(Block(start, end, piece.page, section, kind))
    return Document("".join(parts), tuple(blocks))


def _kind(piece: Piece) -> Kind:
    if piece.kind == "heading" and len(piece.text) > MAX_HEADING_CHARACTERS:
        return "paragraph"
    if piece.kind == "paragraph" and piece.is_bold and looks_like_title(piece.text):
        return "heading"
    return piece.kind


def _with_whole_sentences(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Drop empty pieces, and finish a sentence that a page break cuts on the page where it begins."""
    held = None
    for piece in pieces:
        text = tidy_lines(piece.text)
        if text and held and piece.continues and not ends_sentence(held.text):
            sentence_break = SENTENCE_BREAK.search(text, 0, MAX_CARRIED_CHARACTERS)
            is_short_end = len(text) < MAX_CARRIED_CHARACTERS and (ends_sentence(text) or piece.kind != "paragraph")
            if sentence_break or (is_short_end and held.page == (piece.page or 0) - 1):
                cut = sentence_break.end() if sentence_break else len(text)
                held = held._replace(text=f"{held.text} {text[:cut].rstrip()}")
                text = text[cut:].lstrip()
        if text:
            if held:
                yield held
            held = piece._replace(text=text)
    if held:
        yield held
