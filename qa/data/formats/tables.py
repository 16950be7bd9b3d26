"""Reading a spreadsheet that was saved as CSV or TSV."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.text_files import lines

SEPARATORS = ",\t;|"
HEADER_SEARCH_LINES = 50

Names = Mapping[str, tuple[str, ...]]  # for each field, the column names that stand for it, best first


@dataclass(frozen=True)
class Header:
    """The row of column names, and how the file separates its cells."""

    line: int
    cells: list[str]
    columns: dict[str, int]  # where each known field is
    separator: str


def match_names(given: Iterable[str], names: Names) -> dict[str, int]:
    """The position of each field among `given`, whatever the letter case, spacing and punctuation."""
    plain = [_plain(each) for each in given]
    return {
        field: plain.index(best)
        for field, choices in names.items()
        if (best := next((choice for choice in choices if choice in plain), None))
    }


def find_header(text: str, names: Names) -> Header | None:
    """Of the first lines, split at each separator, the one that names the most fields. Titles above it are skipped."""
    csv.field_size_limit(2**31 - 1)  # the module's own limit of 128 KB would refuse a long passage
    candidates = []
    for number, line in enumerate(islice(lines(text), HEADER_SEARCH_LINES), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if columns := match_names(cells, names):
                candidates.append(Header(number, cells, columns, separator))
    return max(candidates, key=lambda header: (len(header.columns), -header.line, len(header.cells)), default=None)


def read_rows(text: str, name: StrPath, header: Header, needed: Iterable[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that has content, as its first line's number and its cells by field.

    A row may leave out its last cells, but not those of the `needed` fields.
    """
    plain = [_plain(cell) for cell in header.cells]
    for column in header.columns.values():
        if plain.count(plain[column]) > 1:
            raise InputError(f"{name}, line {header.line}: two columns are named {header.cells[column]!r}.")
    shortest = 1 + max(header.columns.get(field, 0) for field in needed)
    width = len(header.cells)
    for line, cells in _split(text, name, header):
        if not any(cell.strip() for cell in cells) or cells == header.cells:
            continue
        if len(cells) < shortest or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{name}, line {line}: the row that starts {cells[0][:30]!r} has {len(cells)} cells, and the header "
                f"has {width}. A cell that holds {header.separator!r} or a line break needs double quotes around it."
            )
        cells += [""] * (width - len(cells))
        yield line, {field: cells[column] for field, column in header.columns.items()}


def _split(text: str, name: StrPath, header: Header) -> list[tuple[int, list[str]]]:
    header_line = next(islice(lines(text), header.line - 1, None))
    options = {"delimiter": header.separator, "skipinitialspace": f"{header.separator} " in header_line}
    try:
        return _parse(text, name, header.line, strict=True, **options)
    except InputError:
        if header.separator != "\t" or '"' in header_line:
            raise
        # Spreadsheets quote TSV as they do CSV. In the plain TSV that scripts write, a quote is just a character.
        return _parse(text, name, header.line, quoting=csv.QUOTE_NONE, **options)


def _parse(text: str, name: StrPath, skip: int, **options: Any) -> list[tuple[int, list[str]]]:
    reader = csv.reader(islice(lines(text), skip, None), **options)
    rows, line = [], skip + 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: a quoted cell is not closed properly ({error}). Double each quote inside a cell."
        ) from error
    return rows


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name[:100]).lower()
