"""The CS224n course's line-aligned files: train.context, train.question and train.span."""

import re
from collections.abc import Iterator
from pathlib import Path

from qa.core.errors import InputError
from qa.data.text_files import extension, lines, read_text, reading

EXTENSIONS = (".context", ".question", ".span")
TOKEN = re.compile(r"[^ \t]+")


def course_prefix(path: Path) -> Path | None:
    """What the files' names share, if `path` is one of them or that prefix itself."""
    if extension(path) in EXTENSIONS:
        return path.with_name(path.name.removesuffix(".gz")).with_suffix("")
    with reading(path):
        return path if not path.exists() and _file(path, ".context").exists() else None


def course_files(path: Path) -> list[Path]:
    """The files that are read together when `path` is named; none if it is in another layout."""
    prefix = course_prefix(path)
    return [_file(prefix, each) for each in EXTENSIONS] if prefix else []


def read_course(prefix: Path, encoding: str | None) -> Iterator[tuple[str, dict[str, object]]]:
    """The place and fields of each question. With no file of spans, the questions are unlabelled."""
    paths = [_file(prefix, each) for each in EXTENSIONS]
    if not paths[2].exists():
        paths.pop()
    columns = [[line.rstrip("\r\n") for line in lines(read_text(path, encoding=encoding))] for path in paths]
    length = max((index + 1 for column in columns for index, line in enumerate(column) if line.strip()), default=0)
    if any(len(column) < length for column in columns):
        sizes = ", ".join(f"{path} has {len(column)}" for path, column in zip(paths, columns, strict=True))
        raise InputError(f"These files must have the same number of lines, but {sizes}.")
    for index in range(length):
        context = columns[0][index]
        entry: dict[str, object] = {"context": context, "question": columns[1][index]}
        if len(paths) == 3:
            start, end = _characters(context, columns[2][index], f"{paths[2]}, line {index + 1}")
            entry |= {"answer": context[start:end], "answer_start": start}
        yield f"{paths[0]}, line {index + 1}", entry


def _file(prefix: Path, ending: str) -> Path:
    plain, packed = Path(f"{prefix}{ending}"), Path(f"{prefix}{ending}.gz")
    return packed if packed.exists() and not plain.exists() else plain


def _characters(context: str, span: str, place: str) -> tuple[int, int]:
    tokens = list(TOKEN.finditer(context))
    indices = re.fullmatch(r"\s*(\d{1,9})\s+(\d{1,9})\s*", span)
    if not indices or not int(indices[1]) <= int(indices[2]) < len(tokens):
        raise InputError(
            f"{place}: expected the answer's first and last token, from 0 to {len(tokens) - 1}, not {span!r:.40}."
        )
    return tokens[int(indices[1])].start(), tokens[int(indices[2])].end()
