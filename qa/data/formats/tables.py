"""The header and rows of a sheet, whichever kind of file it came from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from qa.core.errors import InputError

HEADER_SEARCH_ROWS = 50

Names = Mapping[str, tuple[str, ...]]  # for each field, the plain names that stand for it, best first
Row = TypeVar("Row", bound=Sequence[object])


@dataclass(frozen=True)
class Header:
    """The row of column names. Rows count from 1, as a spreadsheet shows them."""

    row: int
    cells: list[str]
    columns: dict[str, int]  # where each known field is


def plain_name(name: str) -> str:
    """A name without its letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name[:100]).lower()


def match_names(given: Iterable[str], names: Names) -> dict[str, int]:
    """The position of each field among `given`."""
    plain = [plain_name(each) for each in given]
    return {
        field: plain.index(best)
        for field, choices in names.items()
        if (best := next((choice for choice in choices if choice in plain), None))
    }


def find_header(rows: Iterable[Sequence[object]], names: Names) -> Header | None:
    """Of the first rows, the one that names the most fields. Titles above it are skipped."""
    candidates = []
    for number, row in enumerate(islice(rows, HEADER_SEARCH_ROWS), 1):
        cells = [str(cell) for cell in row]
        if columns := match_names(cells, names):
            candidates.append(Header(number, cells, columns))
    return max(candidates, key=lambda header: len(header.columns), default=None)


def body_rows(rows: Iterable[Row], header: Header, sheet: str) -> Iterator[tuple[str, Row]]:
    """Each row below the header that has content, and its place for messages. A repeated header is skipped."""
    plain = [plain_name(cell) for cell in header.cells]
    for column in header.columns.values():
        if plain.count(plain[column]) > 1:
            raise InputError(f"{sheet}, row {header.row}: two columns are named {header.cells[column]!r}.")
    for number, row in enumerate(islice(rows, header.row, None), header.row + 1):
        if row != header.cells and any(str(cell).strip() for cell in row):
            yield f"{sheet}, row {number}", row
