"""Files of predictions: JSON of {id: answer}, or the CS224n course's CSV of Id,Predicted."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from qa.core.errors import InputError
from qa.core.files import StrPath, replacing, write_text
from qa.data.formats.delimited import find_dialect, read_delimited
from qa.data.formats.json_files import is_json, json_values
from qa.data.text_files import extension, read_text

Value = TypeVar("Value")

COLUMNS = {"id": ("id",), "answer": ("predicted", "prediction")}
# What a spreadsheet would run, apart from a signed number. Any apostrophes before it count, so escaping can be undone.
FORMULA = re.compile(r"'*(?![+-]\d+(?:\.\d+)?\Z)(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def write_predictions(path: StrPath, predictions: Mapping[str, str]) -> None:
    """Write all of the predictions or nothing: CSV for a .csv path, and JSON for any other.

    In CSV, an apostrophe goes before a cell that a spreadsheet would take for a formula.
    """
    try:
        if extension(path) != ".csv":
            write_text(path, json.dumps(dict(predictions), indent=1) + "\n")
            return
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["Id", "Predicted"])
            writer.writerows(map(_escape, row) for row in predictions.items())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def read_predictions(path: StrPath, *, encoding: str | None = None) -> dict[str, str]:
    """The answer to each id, from a file in either layout."""
    text = read_text(path, encoding=encoding)
    if is_json(text, path):
        values = [value for _, value in json_values(text, path, _unique)]
        if len(values) != 1 or not isinstance(values[0], dict):
            raise InputError(f"{path} must hold one JSON object of the form {{id: answer}}.")
        for key, answer in values[0].items():
            if not isinstance(answer, str):
                raise InputError(f"{path}: the prediction for id {key!r} must be text, not {answer!r:.40}.")
        return values[0]

    dialect = find_dialect(text, COLUMNS)
    if dialect is None or len(dialect.header.columns) < len(COLUMNS):
        raise InputError(f"{path} is neither JSON of the form {{id: answer}} nor a table with the header Id,Predicted.")
    rows = [cells for _, cells in read_delimited(text, path, dialect, needed=("id",))]
    id_column, answer_column = (dialect.header.columns[field] for field in COLUMNS)
    try:
        return _unique((_unescape(cells[id_column]), _unescape(cells[answer_column])) for cells in rows)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _unique(pairs: Iterable[tuple[str, Value]]) -> dict[str, Value]:
    answers = {}
    for key, answer in pairs:
        if key.strip() in answers:
            raise InputError(f"the id {key!r} has two predictions.")
        answers[key.strip()] = answer
    return answers


def _escape(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell
