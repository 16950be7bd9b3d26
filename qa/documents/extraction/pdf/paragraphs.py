"""From lines and tables in reading order to headings, paragraphs, list items and rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from qa.documents.extraction.document import Kind
from qa.documents.extraction.pdf.hyphens import LineJoiner
from qa.documents.extraction.pdf.shapes import LEADER, GridCell, Line, Page, Table
from qa.documents.extraction.pieces import Piece
from qa.documents.extraction.prose import BULLETS, LIST_MARK, ends_sentence, looks_like_title
from qa.documents.extraction.tables import Cell, read_table

HEADING_SIZE = 1.12  # times the size of the body text
SECTION_NUMBER = re.compile(r"^[\d. ]+")


def body_size(pages: list[Page]) -> float:
    """The font size of most of the text outside tables."""
    sizes: Counter[float] = Counter()
    for page in pages:
        for box in page.boxes:
            is_prose = not isinstance(box, Table) and box.text.count(" ") >= 5
            sizes[box.size] += 20 * len(box.text) if is_prose else len(box.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def read(flow: list[Line | Table], body_size: float, bookmarks: set[tuple[int, str]]) -> Iterator[Piece]:
    joiner = LineJoiner(item.text for item in flow)
    prose = _Prose([item for item in flow if isinstance(item, Line)], body_size, bookmarks, joiner)
    for _, group in groupby(flow, key=type):
        items = list(group)
        yield from prose.read([item for item in items if isinstance(item, Line)])
        yield from _read_tables([item for item in items if isinstance(item, Table)], joiner)


def _read_tables(tables: list[Table], joiner: LineJoiner) -> Iterator[Piece]:
    """Read tables that follow each other. One that goes on over a page break keeps its column names."""
    rows: list[list[Cell]] = []
    for index, table in enumerate(tables):
        cells = [[_cell(cell, table.page, joiner) for cell in row] for row in table.cells]
        is_on_next_page = index > 0 and table.page == tables[index - 1].page + 1
        repeats_header = bool(rows) and [cell.text for cell in cells[0]] == [cell.text for cell in rows[0]]
        has_own_header = all(cell.stands_out for cell in cells[0]) and not repeats_header
        if is_on_next_page and _width(cells) == _width(rows) and not has_own_header:
            rows += cells[repeats_header:]
        else:
            yield from read_table(rows)
            rows = cells
    yield from read_table(rows)


def _width(rows: Sequence[Sequence[Cell]]) -> int:
    return sum(cell.columns for cell in rows[0])


def _cell(cell: GridCell, page: int, joiner: LineJoiner) -> Cell:
    text = LEADER.sub(" ", joiner.join(line.text for line in cell.lines))
    return Cell([Piece("paragraph", text, page, all(line.is_bold for line in cell.lines))], cell.columns, cell.rows)


class _Prose:
    """Groups lines into headings, paragraphs and list items."""

    def __init__(self, lines: list[Line], size: float, bookmarks: set[tuple[int, str]], joiner: LineJoiner) -> None:
        self.body_size = size
        self.bookmarks = {(page, _bare_title(title)) for page, title in bookmarks}
        self.joiner = joiner
        wraps = [_distance(above, line) for above, line in pairwise(lines) if _is_mid_sentence(above, line)]
        self.leading = median([distance for distance in wraps if 0.8 < distance < 3] or [1.3])

    def read(self, lines: list[Line]) -> Iterator[Piece]:
        groups: list[list[Line]] = []
        for line in lines:
            if groups and self._goes_on(groups[-1], line):
                groups[-1].append(line)
            else:
                groups.append([line])
        for group in groups:
            yield from self._pieces(group)

    def _pieces(self, lines: list[Line]) -> Iterator[Piece]:
        """One piece for each page that a paragraph is on."""
        kind = self._kind(lines)
        is_bold = all(line.is_bold for line in lines)
        pages = [(page, [line.text for line in group]) for page, group in groupby(lines, key=lambda line: line.page)]
        for (_, texts), (_, following) in pairwise(pages):
            if texts[-1].endswith("-") and following:  # a word is broken over the page break
                rest, _, following[0] = following[0].partition(" ")
                texts.append(rest)
        for index, (page, texts) in enumerate(pages):
            text = LEADER.sub(" ", self.joiner.join(filter(None, texts)))
            yield Piece(kind, text.lstrip(BULLETS), page, is_bold, continues=index > 0)

    def _kind(self, lines: list[Line]) -> Kind:
        first = lines[0]
        text = " ".join(line.text for line in lines)
        is_large = first.size >= HEADING_SIZE * self.body_size and not text.endswith(".")
        is_capitals = text.isupper() and text.replace(" ", "").isalpha() and len(text) > 4
        stands_out = is_large or ((first.is_bold or is_capitals) and len(lines) == 1 and looks_like_title(text))
        may_be_heading = first.is_upright and text[0] not in BULLETS and any(map(str.isalpha, text))
        if may_be_heading and (stands_out or (len(lines) == 1 and self._is_bookmarked(first))):
            return "heading"
        return "list" if LIST_MARK.match(text) else "paragraph"

    def _is_bookmarked(self, line: Line) -> bool:
        return (line.page, _bare_title(line.text)) in self.bookmarks

    def _goes_on(self, group: list[Line], line: Line) -> bool:
        """Whether a line belongs to the paragraph above it."""
        above = group[-1]
        tolerance = 0.15 if _is_mid_sentence(above, line) else 0.07  # code is often set a little smaller
        if abs(line.size - above.size) > tolerance * above.size or not (line.is_upright and above.is_upright):
            return False
        if self._is_bookmarked(line) or (len(group) == 1 and self._is_bookmarked(above)):
            return False
        is_short = _has_room(above, line)
        is_finished = ends_sentence(above.text) or above.text.endswith((":", ";"))
        is_in_list = bool(LIST_MARK.match(group[0].text))
        if LIST_MARK.match(line.text) and (line.text[0] in BULLETS or is_finished or is_short or is_in_list):
            return False
        distance = _distance(above, line)
        is_new_column = line.page != above.page or distance <= 0
        if _is_mid_sentence(above, line):
            return is_new_column or distance < max(2.2, 1.25 * self.leading)
        if line.is_bold != above.is_bold and (is_short or is_finished):
            return False
        if is_new_column:
            return not is_finished and not is_short
        if distance > 1.2 * self.leading or LEADER.search(above.text) or (is_in_list and is_short):
            return False
        if is_finished:
            is_indented = line.left > above.left + 0.8 * line.size and not LIST_MARK.match(above.text)
            leaves_list = is_in_list and line.left < above.left - 0.8 * line.size
            return not (is_short or is_indented or leaves_list)
        is_large = above.size >= HEADING_SIZE * self.body_size
        return is_large or not is_short or above.right - above.left > 0.7 * (above.column_right - above.column_left)


def _distance(above: Line, line: Line) -> float:
    return (line.baseline - above.baseline) / line.size


def _is_mid_sentence(above: Line, line: Line) -> bool:
    if above.is_bold and not line.is_bold and _has_room(above, line):
        return False
    return line.text[0].islower() and not ends_sentence(above.text)


def _has_room(above: Line, line: Line) -> bool:
    """Whether the first word of a line would have fitted on the line above."""
    first_word = line.text.split(maxsplit=1)[0]
    width = (line.right - line.left) * (len(first_word) + 1) / len(line.text)
    return above.right + width + 2 * line.size < above.column_right


def _bare_title(text: str) -> str:
    return SECTION_NUMBER.sub("", text).casefold() or text
