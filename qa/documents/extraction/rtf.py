"""RTF. The striprtf library gives the characters; marks put in beforehand keep the tables and headings."""

import re
from collections.abc import Iterator
from itertools import groupby

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from qa.documents.extraction.pieces import Piece, UnreadableError, tidy
from qa.documents.extraction.prose import LIST_MARK, ends_sentence, looks_like_title
from qa.documents.extraction.tables import Cell, read_table

CELL, ROW, HEADING, LINE, IN_TABLE = "\ufdd0\ufdd1\ufdd2\ufdd3\ufdd4"  # Unicode keeps these for a program's own use
REWRITTEN = {
    "cell": CELL,
    "row": ROW + "\\par ",
    "nestcell": ", ",
    "line": LINE,
    "intbl": IN_TABLE,
    "fldinst": "\\*",  # the library would add each link's address to its text
    "deleted": "\\*",  # a tracked deletion
}
TOKEN = re.compile(r"(?:\\\*\s*(?=\\footnote))?\\([a-zA-Z]+)(-?\d+)? ?|\\[^\x80-\xff]|[{}]|[\x80-\xff]")
MARKS = dict.fromkeys(map(ord, (ROW, HEADING, IN_TABLE)), "") | {ord(LINE): "\n", ord(CELL): " "}


def read(data: bytes) -> Iterator[Piece]:
    try:
        text = rtf_to_text(_mark(remove_pict_groups(data.decode("latin-1"))), errors="replace")
    except (LookupError, ValueError, TypeError, OverflowError) as error:
        raise UnreadableError(f"is a damaged RTF file: {error}.") from error
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF writes an emoji as two halves
    for is_table, lines in groupby(_paragraphs(text), key=lambda line: CELL in line):
        if is_table:
            yield from read_table([_cells(line) for line in lines])
        else:
            yield from _prose(list(lines))


def _mark(source: str) -> str:
    """Put in the marks, and move footnotes and text boxes, which the library skips, to the end."""
    body: list[str] = []
    moved: list[str] = []
    target = body
    depth = moved_depth = position = 0
    for token in TOKEN.finditer(source):
        target.append(source[position : token.start()])
        position = token.end()
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0 and token[0] == "}":
            return "".join([*body, "\\par ", *moved, "}"])
        if token[1] in ("footnote", "shptxt"):
            if target is body:
                target, moved_depth = moved, depth
                moved.append("{")
        elif target is moved and depth < moved_depth:
            moved.append("}\\par ")
            body.append("}")
            target = body
        else:
            target.append(_rewrite(token))
    raise UnreadableError("is a damaged RTF file: it is cut off.")


def _rewrite(token: re.Match[str]) -> str:
    if token[1] == "outlinelevel" and token[2] != "9":  # level 9 is body text
        return HEADING
    if token[0] >= "\x80":
        return f"\\'{ord(token[0]):02x}"  # a byte in the file's code page
    if token[0] in ("\\\n", "\\\r"):
        return "\\par "
    return token[0] if token[2] == "0" else REWRITTEN.get(token[1], token[0])


def _paragraphs(text: str) -> Iterator[str]:
    """The paragraphs with text. A table row is one, however many its cells hold."""
    row: list[str] = []
    for line in text.split("\n"):
        if (CELL in line or IN_TABLE in line) and ROW not in line:
            row.append(line)
        elif tidy((whole := " ".join([*row, line])).translate(MARKS)):
            yield whole
            row = []
        else:
            row = []
    if row:
        yield " ".join(row)


def _cells(line: str) -> list[Cell]:
    return [Cell([Piece("paragraph", text.translate(MARKS))]) for text in line.split(CELL)]


def _prose(lines: list[str]) -> Iterator[Piece]:
    texts = [line.translate(MARKS).strip() for line in lines]
    for line, text, below in zip(lines, texts, [*texts[1:], ""], strict=True):
        heads_text = not below or (ends_sentence(below) and not LIST_MARK.match(below))  # or a table
        if HEADING in line or (heads_text and looks_like_title(text) and not LIST_MARK.match(text)):
            yield Piece("heading", text)
        else:
            yield Piece("list" if LIST_MARK.match(text) else "paragraph", text)
