"""The layouts, as a table of the names that tools give to each field, and one step that normalises their shapes."""

import re
from collections.abc import Mapping
from functools import lru_cache

from qa.core.errors import InputError
from qa.data.formats.tables import Names, match_names, plain_name

Fields = dict[str, object]  # an object of the file, under the names of the table below

COLUMNS: Names = {
    "id": (
        *("id", "qid", "questionid", "qasid", "qaid", "queryid", "exampleid", "sampleid", "instanceid"),
        *("uid", "uuid", "guid", "turnids", "ids"),
    ),
    "context": ("context", "passage", "paragraph", "contexts", "contexttext", "passagetext", "paragraphtext"),
    "question": ("question", "questiontext", "query", "questions", "querytext"),
    "answer": ("answertext", "answers", "answer", "answerstext", "answertexts", "goldanswer", "goldanswers"),
    "start": ("answerstart", "start", "answerstarts", "answersanswerstart"),
    "end": ("answerend", "end", "answerends"),
    "impossible": ("isimpossible", "noanswer", "unanswerable"),
    "title": ("title",),
    "text": ("text",),  # the answer in Haystack's CSV, and the passage in Label Studio
    "document": ("document",),  # a file's name, or the passage
    "file": ("file", "filename", "filepath"),
}
FIELDS: Names = {
    **COLUMNS,
    "data": ("data", "rows", "row", "examples"),  # wraps the file's entries, or one entry's fields
    "paragraphs": ("paragraphs",),  # SQuAD
    "qas": ("qas",),  # SQuAD, simpletransformers and MRQA
    "detected": ("detectedanswers",),  # MRQA
    "annotations": ("annotations", "completions"),  # Label Studio's JSON
    "label": ("label", "labels"),  # Label Studio's short JSON and CSV, if the control is not named "answer"
}
ANSWER_FIELDS: Names = {
    "text": ("text", "texts", "answertext", "answer"),
    "start": ("answerstart", "answerstarts", "start"),
    "end": ("answerend", "answerends", "end"),
}
CONTEXT_SOURCES = ("context", "text", "document", "file")
FURTHER_ANSWER = re.compile(r"answers?(?:text)?(\d+)(?:text)?")  # "answer 2"
ID_LIKE = re.compile(r"(?i:(?:\A|[\W_])(?:ids?|idx|key))\Z|[a-z]I[dD]\Z")
OTHERS_ID = re.compile("(?i)doc|context|passage|paragraph|article|answer|annotat|user")


def known_fields(entry: object, place: str) -> Fields:
    """The values of an object under the names of `FIELDS`.

    Further answer columns come as "answer 2", "start 2" and so on. "unknown id" names a key that may be the file's id.
    """
    if not isinstance(entry, dict):
        raise InputError(f"{place}: expected an object with a question or a context, not {entry!r:.40}.")
    keys, remarks = _keys_of_fields(tuple(entry))
    fields = remarks.copy()
    for field, key in keys:
        fields[field] = entry[key]
    if "data" in fields and isinstance(fields["data"], dict) and "question" not in fields:
        fields.update(known_fields(fields.pop("data"), place))
    return fields


def answer_fields(entry: Mapping[str, object]) -> Fields:
    """The values of one answer's object under the names of `ANSWER_FIELDS`."""
    return {field: entry[key] for field, key in _keys_of_answer(tuple(entry))}


def reshape(entry: object) -> object:
    """Bring the ways to store a whole table as one object, as pandas has them, to a list under "data"."""
    match entry:
        case dict() if list(entry) == ["header"]:  # MRQA's first line
            return {"data": []}
        case {"columns": list(columns), "data": [list(), *_] as rows}:
            return {"data": [dict(zip(map(str, columns), as_list(row), strict=False)) for row in rows]}
        case dict() if entry and all(isinstance(value, dict) for value in entry.values()):
            names = match_names(entry, FIELDS)
            if "question" in names:  # {column: {row: value}}
                rows = list(entry.values())[names["question"]]
                return {"data": [{name: column.get(row) for name, column in entry.items()} for row in rows]}
            if not names and all(isinstance(known_fields(each, "").get("question"), str) for each in entry.values()):
                return {"data": [_with_id(each, key) for key, each in entry.items()]}  # {id: {column: value}}
    return entry


def as_list(value: object) -> list[object]:
    """A list, also where the file has a single item in its place, or nothing."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def transpose(columns: Mapping[str, object], length: int, place: str) -> list[Fields]:
    """The objects that an object of lists stands for. A value that is no list is shared by all of them."""
    rows: list[Fields] = [{} for _ in range(length)]
    for name, column in columns.items():
        if isinstance(column, dict):
            column = transpose(column, length, place)
        elif not isinstance(column, list):
            column = [column] * length
        if len(column) != length:
            raise InputError(f"{place}: the lists differ in length: {name!r} has {len(column)} items, not {length}.")
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def _with_id(entry: Fields, identifier: str) -> Fields:
    return entry if "id" in known_fields(entry, "") else entry | {"id": identifier}


@lru_cache(maxsize=256)
def _keys_of_fields(keys: tuple[str, ...]) -> tuple[tuple[tuple[str, str], ...], Fields]:
    """The key of each field, and the fields that follow from the keys alone."""
    names = dict(FIELDS)
    further = [match for key in keys if (match := FURTHER_ANSWER.fullmatch(plain_name(key)))]
    for name, number in ((match[0], match[1]) for match in further):
        names[f"answer {number}"] = (name,)
        for edge in ("start", "end"):
            names[f"{edge} {number}"] = (f"answer{edge}{number}", f"answer{number}{edge}", f"{edge}{number}")
    found = {field: keys[position] for field, position in match_names(keys, names).items()}
    remarks: Fields = {"further": tuple(match[1] for match in further)} if further else {}
    unknown_ids = [key for key in keys if ID_LIKE.search(key.strip()) and not OTHERS_ID.search(key)]
    if unknown_ids and "id" not in found:
        remarks["unknown id"] = unknown_ids[0]
    return tuple(found.items()), remarks


@lru_cache(maxsize=256)
def _keys_of_answer(keys: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    return tuple((field, keys[position]) for field, position in match_names(keys, ANSWER_FIELDS).items())
