"""From a file of any kind to its top-level entries: the rows of a sheet, or the values of a JSON file."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from qa.core.errors import InputError
from qa.data.formats.containers import PARQUET_MAGIC, WORKBOOK_MAGIC, read_parquet, read_sheets
from qa.data.formats.course import course_prefix, read_course
from qa.data.formats.delimited import find_dialect, read_delimited
from qa.data.formats.json_files import is_json, json_values
from qa.data.formats.layouts import COLUMNS, CONTEXT_SOURCES
from qa.data.formats.tables import Header, body_rows, find_header, match_names
from qa.data.text_files import decode, extension, lines, read_bytes

logger = logging.getLogger(__name__)

Entries = Iterator[tuple[str, object]]  # each with its place, for messages


def read_entries(path: Path, context_optional: bool, encoding: str | None) -> Entries:
    """Tell the kind of a file, by its content where that shows it, and read it."""
    if prefix := course_prefix(path):
        return read_course(prefix, encoding)
    data = read_bytes(path)
    if data.startswith(WORKBOOK_MAGIC):
        return _workbook_entries(data, path, context_optional)
    if data.startswith(PARQUET_MAGIC):
        return ((f"{path}, row {number}", row) for number, row in enumerate(read_parquet(data, path), 1))
    text = decode(data, path, encoding=encoding)
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if is_json(text, path):
        return _json_entries(text, path)
    dialect = find_dialect(text, COLUMNS)
    named_as_table = extension(path) in (".csv", ".tsv")
    if dialect and (named_as_table or _is_surely_header(dialect.header)):
        _check_columns(dialect.header, str(path), context_optional)
        passage = next((field for field in CONTEXT_SOURCES if field in dialect.header.columns), "question")
        return _row_entries(read_delimited(text, path, dialect, needed=(passage, "question")), dialect.header)
    if context_optional and not named_as_table:
        return _question_lines(text, path)
    raise InputError(
        f"{path} is neither JSON nor a table with a header row that names the columns context and question. "
        f"It starts {text.lstrip()[:40]!r}."
    )


def _json_entries(text: str, path: Path) -> Entries:
    for line, value in json_values(text, path):
        if isinstance(value, list):
            yield from ((f"{path}, item [{index}]", item) for index, item in enumerate(value))
        elif isinstance(value, dict) and isinstance(value.get("data"), list):
            yield f"{path},", value
        else:
            yield f"{path}, line {line}", value


def _workbook_entries(data: bytes, path: Path, context_optional: bool) -> Entries:
    """The rows of every sheet that has questions. Notes and instructions on other sheets are skipped."""
    sheets = {name: rows for name, rows in read_sheets(data, path).items() if rows}
    headers = {name: header for name, rows in sheets.items() if (header := find_header(rows, COLUMNS))}
    asking = {name: header for name, header in headers.items() if "question" in header.columns}
    complete = {name: header for name, header in asking.items() if not _missing_column(header, False)}
    with_several_columns = {name: header for name, header in asking.items() if len(header.columns) > 1}
    chosen = (with_several_columns if context_optional else complete) or asking or headers
    if not chosen:
        raise InputError(f"{path} has no sheet with a header row that names the columns context and question.")
    if len(sheets) > 1:
        skipped = [name for name in sheets if name not in chosen]
        ending = f", and skipping {skipped}, which lack the columns" if skipped else ""
        logger.warning("%s: reading the sheets %s%s.", path, list(chosen), ending)
    for name, header in chosen.items():
        sheet = f"{path}, sheet {name!r}" if len(sheets) > 1 else str(path)
        _check_columns(header, sheet, context_optional)
        yield from _row_entries(body_rows(sheets[name], header, sheet), header)


def _is_surely_header(header: Header) -> bool:
    """Whether a line is a table's header, and not a line of plain text that happens to hold a column's name."""
    opens_a_table = header.row == 1 and len(header.cells) > 1
    return "question" in header.columns and (len(header.columns) > 1 or opens_a_table)


def _missing_column(header: Header, context_optional: bool) -> str | None:
    if "question" not in header.columns:
        return "question"
    return None if context_optional or header.columns.keys() & CONTEXT_SOURCES else "context"


def _check_columns(header: Header, sheet: str, context_optional: bool) -> None:
    if missing := _missing_column(header, context_optional):
        raise InputError(f"{sheet}, row {header.row}: no column is named {missing} among {header.cells!r:.200}.")


def _row_entries(rows: Iterable[tuple[str, Sequence[object]]], header: Header) -> Entries:
    telling = [
        header.columns[field] for field in ("id", "question", "answer", *CONTEXT_SOURCES) if field in header.columns
    ]
    for place, cells in rows:
        words = "".join(str(cells[column]).strip()[:10] for column in telling)
        if words.lower().rstrip(":") in ("", "total", "totals"):  # a row of units or of sums
            continue
        entry = dict(zip(header.cells, cells, strict=True))
        if "title" in header.columns:
            entry[header.cells[header.columns["title"]]] = str(cells[header.columns["title"]]).strip()
        yield place, entry


def _question_lines(text: str, path: Path) -> Entries:
    for number, line in enumerate(lines(text), 1):
        is_heading = number == 1 and "question" in match_names([line], COLUMNS)
        if line.strip() and not is_heading:
            yield f"{path}, line {number}", {"question": line.strip()}
