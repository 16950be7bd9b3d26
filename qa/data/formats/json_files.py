"""Parsing JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.text_files import extension

OPENING = re.compile(r'\s*(?:\{\s*["}]|\[\s*[\[{\]])')
VISIBLE = re.compile(r"\S")


def is_json(text: str, name: StrPath) -> bool:
    """Whether a file is meant to be JSON, by its name or by how it opens."""
    return extension(name) in (".json", ".jsonl", ".ndjson") or bool(OPENING.match(text))


def json_values(
    text: str, name: StrPath, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None
) -> Iterator[tuple[int, Any]]:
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


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if type(each) is dict or type(each) is list]:
        depth += 1
        level = [child for each in level for child in (each.values() if type(each) is dict else each)]
    return depth
