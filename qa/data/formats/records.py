"""From a file's entries, nested to any depth, to its questions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from qa.core.errors import InputError
from qa.data.examples import is_blank
from qa.data.formats.answers import GivenAnswer, given_answers
from qa.data.formats.entries import read_entries
from qa.data.formats.layouts import Fields, as_list, known_fields, reshape, transpose
from qa.data.formats.values import as_text

DOCUMENT_ENDINGS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".xlsx", ".epub"),
    *(".htm", ".html", ".xhtml", ".md", ".markdown", ".rst", ".txt", ".text", ".csv", ".gz"),
)
LONGEST_PATH = 1000


class Passage(NamedTuple):
    """What the questions on one text share. `context` is None until the file gives one."""

    context: str | None = None
    document: str = ""
    file: str = ""  # as the sheet spells it


@dataclass(slots=True)
class Record:
    """A question as its file gives it. `place` says where, for messages. `answers` is None if it is unlabelled."""

    place: str
    id: str
    question: str
    context: str
    answers: list[GivenAnswer] | None
    document: str
    file: str
    unknown_id: str  # a key that may hold the file's own id


def read_records(path: Path, context_optional: bool, encoding: str | None) -> Iterator[Record]:
    """The questions of a file in any layout."""
    walk = _Walk(path.parent, context_optional)
    for place, entry in read_entries(path, context_optional, encoding):
        yield from walk.visit(known_fields(reshape(entry), place), place, Passage())


class _Walk:
    """Every layout nests the same parts: articles hold paragraphs, which hold questions. Any level may be missing."""

    def __init__(self, folder: Path, context_optional: bool) -> None:
        self.folder = folder
        self.context_optional = context_optional
        self.articles = count(1)

    def visit(self, fields: Fields, place: str, passage: Passage) -> Iterator[Record]:
        match fields.get("question"):
            case [dict(), *_] | []:
                fields["qas"] = fields.pop("question")
            case [question] if not any(isinstance(fields.get(name), list) for name in ("id", "context", "impossible")):
                fields["question"] = question
        if rows := _as_rows(fields, place):
            for index, row in enumerate(rows):
                yield from self.visit(row, f"{place}[{index}]", passage)
            return
        level = next((name for name in ("paragraphs", "qas", "question", "data") if name in fields), None)
        if level is None:
            raise InputError(f'{place}: there is no "question", "qas" or "paragraphs".')
        if level != "data":
            passage = self._passage(fields, place, passage)
        if level == "paragraphs":
            untitled = f"untitled article {next(self.articles)}"
            passage = passage._replace(document=passage.document or untitled)
        if level in ("qas", "question") and passage.context is None and not self.context_optional:
            raise InputError(f'{place}: there is no "context".')
        if level == "question":
            yield _record(fields, place, passage)
            return

        parts = fields[level]
        if not isinstance(parts, list | dict):
            raise InputError(f'{place}: "{level}" must be a list, not {parts!r:.40}.')
        parts = as_list(parts)
        prefix = f"{place} {level}" if place.endswith(",") else f"{place}.{level}"
        for index, part in enumerate(parts):
            parts[index] = None  # freeing each part once it is read saves memory, and the collector's time
            inner = f"{prefix}[{index}]"
            part_fields = known_fields(part, inner)
            if level == "qas" and isinstance(part_fields.get("question"), str) and "text" not in part_fields:
                yield _record(part_fields, inner, passage)
            else:
                yield from self.visit(part_fields, inner, passage)

    def _passage(self, fields: Fields, place: str, outer: Passage) -> Passage:
        """The passage that some fields give, or else the one around them."""
        if "text" in fields:
            is_answer = (
                "context" in fields or outer.context is not None or ("start" in fields and "answer" not in fields)
            )
            fields.setdefault("answer" if is_answer else "context", fields.pop("text"))
        document = as_text(fields.get("title"), "title", place) or outer.document
        context = as_text(fields["context"], "context", place) if "context" in fields else outer.context
        if context is not None and not is_blank(context):
            return Passage(context, document)
        named = as_text(fields.get("document"), "document", place)
        if self._is_file_name(named):
            return Passage("", document, named.strip())
        if context is None and not is_blank(named):
            return Passage(named, document)
        if file := as_text(fields.get("file"), "file", place).strip():
            return Passage("", document, file)
        has_blank_source = context is None and ("document" in fields or "file" in fields)
        return Passage("" if has_blank_source else context, document, outer.file)

    def _is_file_name(self, text: str) -> bool:
        name = text.strip()
        if not name or len(name) > LONGEST_PATH or "\n" in name:
            return False
        with suppress(OSError):
            if (self.folder / name).is_file():
                return True
        return name.lower().endswith(DOCUMENT_ENDINGS) and not _reads_as_prose(name)


def _reads_as_prose(text: str) -> bool:
    """A passage can end in a file's name too, but seldom in so few words."""
    return len(text.replace("\\", "/").rpartition("/")[2].split()) > 10 or "://" in text


def _as_rows(fields: Fields, place: str) -> list[Fields]:
    """The objects that an object of lists stands for, or none if the fields are one object's."""
    if isinstance(fields.get("question"), str):
        return []
    for name in ("question", "context", "title"):
        if isinstance(leading := fields.get(name), list):
            rows = transpose(fields, len(leading), place)
            if not isinstance(fields.get("id"), list | None):  # a dialogue's id, which its questions must not share
                return [row | {"id": f"{row['id']}-{number}"} for number, row in enumerate(rows, 1)]
            return rows
    return []


def _record(fields: Fields, place: str, passage: Passage) -> Record:
    context = passage.context or ""
    return Record(
        place,
        as_text(fields.get("id"), "id", place).strip(),  # as text, so that 7 and "7" are the same
        as_text(fields["question"], "question", place),
        context,
        given_answers(fields, context, place),
        passage.document,
        passage.file,
        str(fields.get("unknown id", "")),
    )
