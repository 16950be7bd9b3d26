"""From a table's cells to rows of the form `Column: value; Column: value`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from qa.documents.extraction.pieces import Piece, tidy
from qa.documents.extraction.prose import has_digit

MAX_COLUMNS = 200  # that merged cells can reach over
MAX_HEADER_ROWS = 3
MAX_NAME_CHARACTERS = 100
MAX_REPEATED_CHARACTERS = 200  # a longer cell that is merged downwards is written in its first row only
MAX_VALUE_CHARACTERS = 600  # a table without a header whose cells are longer only arranges the page


@dataclass
class Cell:
    """One cell, however many columns and rows it is merged over."""

    pieces: list[Piece] = field(default_factory=list)
    columns: int = 1
    rows: int = 1
    is_header: bool = False  # marked as one in the file
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.pieces = [piece for piece in self.pieces if tidy(piece.text)]
        parts = []
        for piece in self.pieces:
            is_item = piece.kind in ("list", "row") and piece is not self.pieces[-1]
            parts.append(piece.text + "," if is_item and piece.text[-1] not in ".,;:" else piece.text)
        self.text = tidy(" ".join(parts))

    @property
    def stands_out(self) -> bool:
        return self.is_header or all(piece.is_bold or piece.kind == "heading" for piece in self.pieces)


Row = dict[int, Cell]  # the cells with text, by their first column


def read_table(cells: Sequence[Sequence[Cell]]) -> Iterator[Piece]:
    """One piece for each row. A cell that is merged downwards is listed in its first row only."""
    rows = list(_place(cells))
    if _arranges_the_page(rows):
        yield from (piece for row in cells for cell in row for piece in cell.pieces)
        return
    titles = list(takewhile(_is_title, rows))
    yield from (piece for row in titles for cell in row.values() for piece in cell.pieces)
    rows = rows[len(titles) :]
    header = rows[: _count_header_rows(rows)]
    body = rows[len(header) :]
    names = _column_names(header)
    used = {names.get(column) for row in body if not _is_title(row) for column in row}
    if unused := [name for name in names.values() if name not in used]:
        yield Piece("row", "; ".join(dict.fromkeys(unused)), _page(header[0]))
    for row in body:
        yield Piece("row", _write(row, names), _page(row))


def _place(cells: Sequence[Sequence[Cell]]) -> Iterator[Row]:
    """Give each cell its column, and repeat cells in the rows that they are merged over."""
    merged: dict[int, tuple[Cell, int]] = {}  # by column, with the number of the first row below the cell
    for number, own_cells in enumerate(cells):
        merged = {column: (cell, end) for column, (cell, end) in merged.items() if end > number}
        row = {column: cell for column, (cell, _) in merged.items() if len(cell.text) <= MAX_REPEATED_CHARACTERS}
        column = 0
        for cell in own_cells:
            while column in merged:
                column += merged[column][0].columns
            row[column] = cell
            if cell.rows > 1 and column < MAX_COLUMNS:
                merged[column] = cell, number + cell.rows
            column += cell.columns
        if any(cell.text for cell in own_cells):
            yield {column: row[column] for column in sorted(row) if row[column].text}


def _arranges_the_page(rows: list[Row]) -> bool:
    """Whether the table is a frame around ordinary text."""
    if all(len(row) == 1 for row in rows):
        return True
    first = next(row for row in rows if not _is_title(row))
    if first is not rows[-1] and len(first) > 1 and _names_columns(first) and _stands_out(first):
        return False
    return any(
        len(cell.text) > MAX_VALUE_CHARACTERS
        or (len(cell.pieces) > 1 and any(piece.kind in ("heading", "row") for piece in cell.pieces))
        for row in rows
        for cell in row.values()
    )


def _is_title(row: Row) -> bool:
    return len(row) == 1 and 0 in row and row[0].columns > 1


def _stands_out(row: Row) -> bool:
    return all(cell.stands_out for cell in row.values())


def _names_columns(row: Row) -> bool:
    return all(len(cell.text) <= MAX_NAME_CHARACTERS for cell in row.values())


def _count_header_rows(rows: list[Row]) -> int:
    if len(rows) < 2 or not _names_columns(rows[0]) or not _is_header(rows[0], rows[1:]):
        return 0
    count = 1
    while count < min(MAX_HEADER_ROWS, len(rows) - 1):
        above, row = rows[count - 1], rows[count]
        groups_columns = any(cell.columns > 1 for cell in above.values())
        is_merged_down = any(cell.rows > 1 for cell in above.values())
        divides_groups = groups_columns and (is_merged_down or 0 not in row or _stands_out(row))
        if not divides_groups or _is_title(row) or not _names_columns(row):
            break
        count += 1
    return count


def _is_header(first: Row, others: list[Row]) -> bool:
    """Whether the first row names the columns. Many tables do not mark it, and some have no such row."""
    if _stands_out(first):
        return True
    texts = [cell.text for cell in first.values()]
    if any(text.endswith(":") for text in texts) or (0 in first and first[0].stands_out):
        return False  # the names are down the side
    is_named = all(not has_digit(text) or _is_year(text) or text[0].isalpha() for text in texts)
    if max(map(len, others)) > 2:
        return is_named
    # Two columns are as often names and values. Words above a column of numbers are a header.
    return not has_digit("".join(texts)) and all(has_digit(row[1].text) for row in others if 1 in row)


def _is_year(text: str) -> bool:
    return len(text) == 4 and text.isdigit() and text.startswith(("19", "20"))


def _column_names(header: list[Row]) -> dict[int, str]:
    words: dict[int, list[str]] = {}
    for row in header:
        for first, cell in row.items():
            for column in range(first, max(first + 1, min(first + cell.columns, MAX_COLUMNS))):
                words.setdefault(column, []).append(cell.text.removesuffix(":"))
    return {column: " ".join(dict.fromkeys(words[column])) for column in sorted(words)}


def _write(row: Row, names: dict[int, str]) -> str:
    texts = [cell.text for cell in row.values()]
    if _is_title(row):
        return texts[0]
    if names:
        return "; ".join(f"{names[at]}: {cell.text}" if at in names else cell.text for at, cell in row.items())
    labels = texts[::2]
    if len(texts) == 2 or (len(texts) % 2 == 0 and all(cell.stands_out for cell in list(row.values())[::2])):
        return "; ".join(
            f"{label.removesuffix(':')}: {value}" for label, value in zip(labels, texts[1::2], strict=True)
        )
    return "; ".join(texts).replace(":; ", ": ")


def _page(row: Row) -> int | None:
    """The page on which a row begins. A cell merged down from an earlier page does not count."""
    pages = [cell.pieces[0].page for cell in row.values()]
    return max((page for page in pages if page), default=None)
