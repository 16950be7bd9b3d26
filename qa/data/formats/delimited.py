"""Reading a sheet that was saved as CSV or TSV."""

import csv
import importlib.util
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from types import ModuleType

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.formats.tables import Header, Names, body_rows, find_header
from qa.data.text_files import lines

SEPARATORS = ",\t;|"
SEPARATOR_HINT = re.compile(r"\Asep=.(?:\r\n?|\n)")  # a line that Excel obeys, and does not show as a row


@dataclass(frozen=True)
class Dialect:
    """A file's header, and how it separates its cells."""

    header: Header
    separator: str
    header_line: str  # as the file spells it


def find_dialect(text: str, names: Names) -> Dialect | None:
    """The separator that gives the header with the most known fields."""
    candidates = []
    for separator in SEPARATORS:
        rows = _parser().reader(_lines(text), delimiter=separator, skipinitialspace=True)
        if header := find_header(rows, names):
            candidates.append(Dialect(header, separator, _line_of_row(text, separator, header.row)))
    return max(
        candidates, key=lambda each: (len(each.header.columns), -each.header.row, len(each.header.cells)), default=None
    )


def read_delimited(
    text: str, name: StrPath, dialect: Dialect, needed: Iterable[str]
) -> Iterator[tuple[str, list[str]]]:
    """The place and cells of each row that has content.

    A row may leave out its last cells, which are then blank, but not those of the `needed` fields.
    """
    header = dialect.header
    shortest = 1 + max(header.columns.get(field, 0) for field in needed)
    width = len(header.cells)
    rows = _split(text, name, dialect, shortest)
    ragged = False
    for place, cells in body_rows(rows, header, str(name)):
        size = f"the row that starts {cells[0][:30]!r} has {len(cells)} cells, and the header has {width}"
        ends_abruptly = cells is rows[-1] and not text.endswith(("\n", "\r"))
        if ends_abruptly and len(cells) < (shortest if ragged else width):
            raise InputError(
                f"{place}: {size}. The file seems to be cut off. If it is whole, end it with a line break."
            )
        if len(cells) < shortest or any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{place}: {size}. Put double quotes around a cell that holds {dialect.separator!r} or a line break."
            )
        ragged |= len(cells) < width
        yield place, cells[:width] + [""] * (width - len(cells))


def _split(text: str, name: StrPath, dialect: Dialect, shortest: int) -> list[list[str]]:
    """Spreadsheets quote TSV as they do CSV. In the plain TSV that scripts write, a quote is just a character."""
    may_be_plain = dialect.separator == "\t" and '"' not in dialect.header_line
    try:
        rows = _parse(text, name, dialect, csv.QUOTE_MINIMAL)
    except InputError:
        if not may_be_plain:
            raise
    else:
        if not (may_be_plain and any(_swallows_rows(row, shortest) for row in rows)):
            return rows
    return _parse(text, name, dialect, csv.QUOTE_NONE)


def _swallows_rows(row: list[str], shortest: int) -> bool:
    """Whether a quoted cell of a TSV runs over several lines, each of which would be a row without the quotes."""
    if not any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in row):
        return False
    return all(line.count("\t") + 1 >= shortest for line in lines("\t".join(row)) if line.strip())


def _parse(text: str, name: StrPath, dialect: Dialect, quoting: int) -> list[list[str]]:
    source = _lines(text)
    padded = f"{dialect.separator} " in dialect.header_line
    titles = _parser().reader(source, delimiter=dialect.separator, skipinitialspace=True)
    rows = [next(titles) for _ in range(dialect.header.row)]
    body = _parser().reader(source, delimiter=dialect.separator, skipinitialspace=padded, quoting=quoting, strict=True)
    try:
        for cells in body:
            rows.append(cells)
    except _parser().Error as error:
        raise InputError(
            f"{name}, row {len(rows) + 1}: a quoted cell is not closed properly ({error}). "
            "The file is cut off, or a quote inside the cell is not doubled."
        ) from error
    return rows


def _line_of_row(text: str, separator: str, row: int) -> str:
    """The last line of a row, which may come after cells with line breaks."""
    reader = _parser().reader(_lines(text), delimiter=separator, skipinitialspace=True)
    next(islice(reader, row - 1, None))
    return next(islice(_lines(text), reader.line_num - 1, None))


def _lines(text: str) -> Iterator[str]:
    return lines(SEPARATOR_HINT.sub("", text) if text.startswith("sep=") else text)


@cache
def _parser() -> ModuleType:
    """A private copy of the `csv` module's parser, so that long cells load while the process keeps its own limit."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(2**31 - 1)
    return parser
