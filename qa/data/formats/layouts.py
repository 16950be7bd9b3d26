"""The file layouts: each is a function that finds the questions in a file."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from qa.core.errors import InputError
from qa.data.formats.json_files import is_json, json_values
from qa.data.formats.records import FIELDS, GivenAnswer, Record, as_list, as_text, known_fields, make_record
from qa.data.formats.tables import Header, find_header, match_names, read_rows
from qa.data.text_files import extension, lines, read_text, reading

COLUMNS = {field: FIELDS[field] for field in ("id", "context", "question", "answer", "start", "impossible", "title")}
COURSE_EXTENSIONS = (".context", ".question", ".span")
COURSE_TOKEN = re.compile(r"[^ \t]+")
NESTED_CELL = re.compile(r"""\[?\{\s*['"](?:text|answer_start)['"]\s*:|\[(?:['"].*['"])?\]$""")


def read_records(path: Path, context_optional: bool, encoding: str | None) -> Iterator[Record]:
    """The questions of a file in any layout."""
    with reading(path):
        if extension(path) in COURSE_EXTENSIONS:
            return _course_records(path.with_name(path.name.removesuffix(".gz")).with_suffix(""))
        if not path.exists() and _course_file(path, ".context").exists():
            return _course_records(path)
    text = read_text(path, encoding=encoding)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if is_json(text, path):
        return _json_records(text, path, context_optional)
    header = find_header(text, COLUMNS)
    named_as_table = extension(path) in (".csv", ".tsv")
    if header and (named_as_table or _is_surely_header(header)):
        return _table_records(text, path, header, context_optional)
    if context_optional and not named_as_table:
        return _question_lines(text, path)
    raise InputError(
        f"{path} is neither JSON nor a table with a header row that names the columns context and question. "
        f"It starts {text.lstrip()[:40]!r}."
    )


def _is_surely_header(header: Header) -> bool:
    """Whether a line is a table's header, and not a line of plain text that happens to hold a column's name."""
    opens_a_table = header.line == 1 and len(header.cells) > 1
    return "question" in header.columns and (len(header.columns) > 1 or opens_a_table)


def _json_records(text: str, path: Path, context_optional: bool) -> Iterator[Record]:
    """SQuAD, Haystack, simpletransformers, Hugging Face and MRQA nest the same parts to different depths."""
    articles = count(1)

    def visit(node: Any, place: str, document: str) -> Iterator[Record]:
        fields = known_fields(node, place)
        document = as_text(fields.get("title"), "title", place) or document
        if "paragraphs" in node:
            number = next(articles)
            for index, paragraph in enumerate(as_list(node["paragraphs"], "paragraphs", place)):
                yield from visit(paragraph, f"{place}.paragraphs[{index}]", document or f"untitled article {number}")
            return
        if "qas" not in fields and "question" not in fields:
            raise InputError(f'{place}: there is no "question", "qas" or "paragraphs" among {list(node)!r:.80}.')
        if "context" not in fields and not context_optional:
            raise InputError(f'{place}: there is no "context".')
        context = as_text(fields.get("context"), "context", place)
        if "qas" not in fields:
            yield make_record(fields, place, context, document)
            return
        for index, entry in enumerate(as_list(fields["qas"], "qas", place)):
            inner = f"{place}.qas[{index}]"
            yield make_record(known_fields(entry, inner), inner, context, document)

    for line, value in json_values(text, path):
        place = f"{path}, line {line}"
        match value:
            case {"data": list(items)}:
                for index, item in enumerate(items):
                    yield from visit(item, f"{path}, data[{index}]", "")
            case list(items):
                for index, item in enumerate(items):
                    yield from visit(item, f"{path}, item [{index}]", "")
            case {"header": _} if len(value) == 1:  # MRQA's first line
                pass
            case _:
                yield from visit(value, place, "")


def _table_records(text: str, path: Path, header: Header, context_optional: bool) -> Iterator[Record]:
    for field in ("question",) if context_optional else ("question", "context"):
        if field not in header.columns:
            raise InputError(f"{path}, line {header.line}: no column is named {field} among {header.cells!r:.200}.")
    for line, cells in read_rows(text, path, header, needed=("context", "question")):
        place = f"{path}, line {line}"
        words = [cells.get(field, "").strip() for field in ("id", "context", "question", "answer")]
        if "".join(words).lower().rstrip(":") in ("", "total", "totals"):  # a row of units or of sums
            continue
        answer = cells.get("answer", "")
        context = as_text(cells.get("context"), "context", place)
        if NESTED_CELL.match(answer) and answer not in context:
            raise InputError(
                f"{place}: the answer cell holds a list or an object, {answer!r:.40}. "
                "Put the answer's text there, or save the data as JSON Lines."
            )
        yield make_record(cells, place, context, cells.get("title", "").strip())


def _question_lines(text: str, path: Path) -> Iterator[Record]:
    for number, line in enumerate(lines(text), 1):
        is_heading = number == 1 and "question" in match_names([line], COLUMNS)
        if line.strip() and not is_heading:
            yield make_record({"question": line.strip()}, f"{path}, line {number}", "", "")


def _course_records(prefix: Path) -> Iterator[Record]:
    """CS224n's line-aligned files. With no file of spans, the questions are unlabelled."""
    paths = [_course_file(prefix, each) for each in COURSE_EXTENSIONS]
    if not paths[2].exists():
        paths.pop()
    columns = [[line.rstrip("\r\n") for line in lines(read_text(path))] for path in paths]
    length = max((index + 1 for column in columns for index, line in enumerate(column) if line.strip()), default=0)
    if any(len(column) < length for column in columns):
        sizes = ", ".join(f"{path} has {len(column)}" for path, column in zip(paths, columns, strict=True))
        raise InputError(f"These files must have the same number of lines, but {sizes}.")
    for index in range(length):
        place = f"{paths[0]}, line {index + 1}"
        context = as_text(columns[0][index], "context", place)
        record = make_record({"question": columns[1][index]}, place, context, "")
        if len(paths) == 3:
            record = record._replace(answers=[_course_answer(context, columns[2][index], paths[2], index + 1)])
        yield record


def _course_file(prefix: Path, ending: str) -> Path:
    plain, packed = Path(f"{prefix}{ending}"), Path(f"{prefix}{ending}.gz")
    return packed if packed.exists() and not plain.exists() else plain


def _course_answer(context: str, span: str, path: Path, line: int) -> GivenAnswer:
    tokens = list(COURSE_TOKEN.finditer(context))
    indices = re.fullmatch(r"\s*(\d{1,9})\s+(\d{1,9})\s*", span)
    if not indices or not int(indices[1]) <= int(indices[2]) < len(tokens):
        raise InputError(
            f"{path}, line {line}: expected the answer's first and last token, from 0 to {len(tokens) - 1}, "
            f"not {span!r:.40}."
        )
    start, end = tokens[int(indices[1])].start(), tokens[int(indices[2])].end()
    return context[start:end], start
