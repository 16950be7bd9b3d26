"""Parsing JSON and JSON Lines."""

import ast
import gc
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.text_files import extension, read_text

OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
NUMPY_PRINT = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(?P<gap>\s+(?=['"]))?|array\(|(?:,\s*dtype=[\w'<]+)?\)"""
)
VISIBLE = re.compile(r"\S")


def is_json(text: str, name: StrPath) -> bool:
    """Whether a file is meant to be JSON, by its name or by how it opens."""
    return extension(name) in (".json", ".jsonl", ".ndjson") or bool(OPENING.match(text))


def json_values(
    text: str, name: StrPath, make_object: Callable[[list[tuple[str, object]]], object] | None = None
) -> Iterator[tuple[int, object]]:
    """Each top-level value and the line that it starts on: one for JSON, and one a line for JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=make_object)
    too_deep = InputError(f"{name} nests JSON deeper than the limit of {limits.MAX_NESTING} levels.")
    line, start, end = 1, 0, 0
    while following := VISIBLE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            found = text[error.pos : error.pos + 20]
            raise InputError(
                f"{name}, line {error.lineno}, column {error.colno}: not valid JSON. "
                f"{error.msg.removesuffix(' at')} at {repr(found) if found else 'the end of the file'}."
            ) from error
        except RecursionError:
            raise too_deep from None
        except ValueError as error:  # a number of thousands of digits, or a refusal by `make_object`
            raise InputError(f"{name}, from line {line}: {error}") from error
        if _depth(value) > limits.MAX_NESTING:
            raise too_deep
        yield line, value


def parse_nested(cell: str) -> object:
    """The list or object in a cell, written as JSON or as Python and NumPy print it. None if it is neither."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(NUMPY_PRINT.sub(_without_numpy, cell))
    return None


def _without_numpy(match: re.Match[str]) -> str:
    """NumPy wraps a list in `array(...)`, or leaves out the commas between its strings."""
    return (match["string"] or "") + ("," if match["gap"] else "")


def _depth(value: object) -> int:
    depth, level = 0, [value]
    while not {dict, list}.isdisjoint(map(type, level)):
        depth += 1
        level = gc.get_referents(*level)  # the items of every list and object, several times as fast as a loop
    return depth


def is_squad_1(path: StrPath, encoding: str | None = None) -> bool:
    """Whether a file says that it is SQuAD 1.1, all of whose questions have an answer even where none is given."""
    if extension(path) != ".json" or not Path(path).is_file():
        return False
    _, first = next(json_values(read_text(path, encoding=encoding), path), (0, None))
    return isinstance(first, dict) and str(first.get("version")).lstrip("v") == "1.1"
