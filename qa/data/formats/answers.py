"""The answers to one question, as its file gives them."""

import re
from collections.abc import Iterator

from qa.core.errors import InputError
from qa.data.examples import is_blank
from qa.data.formats.json_files import parse_nested
from qa.data.formats.layouts import Fields, answer_fields, as_list, transpose
from qa.data.formats.values import as_answer_text, as_offset, as_text, as_truth

NO_ANSWER = re.compile(r"\W?(?:no[ _-]?answer|cannotanswer|answernotfound|unanswerable)\W?", re.IGNORECASE)
NOT_PLAIN = re.compile(rf"\s|\Z|{NO_ANSWER.pattern}", re.IGNORECASE)
SQUAD_FIELDS = {"id", "question", "answer", "impossible"}
NESTED_CELL = re.compile(r"""\s*(?:(?:\[\s*)?\{\s*['"]|\[\s*(?:['"].*['"]\s*)?\]\s*\Z)""", re.DOTALL)

GivenAnswer = tuple[str, int | None, int | None]  # a text, and the start and end that the file claims for it


def given_answers(fields: Fields, context: str, place: str) -> list[GivenAnswer] | None:
    """The accepted answers: none if the file says that there is none, and None if it is blank or silent."""
    if "impossible" in fields and as_truth(fields["impossible"], place):
        return []
    if fields.keys() <= SQUAD_FIELDS and (plain := _squad_answers(fields.get("answer"))):
        return plain
    answers: list[GivenAnswer] = []
    has_empty_list = False
    for value, start, end in _answer_values(fields):
        if isinstance(value, str):
            value, start, end = _unpack_cell(value, start, end, context, place)
        found = _unfold(value, start, end, context, place)
        has_empty_list |= not found
        answers += found
    if fields.get("detected"):
        answers = _with_detected(answers, fields["detected"], place)
    spoken = [answer for answer in answers if not is_blank(answer[0])]
    if not spoken:
        said_to_be_possible = fields.get("impossible") is False  # so an empty list is one that nobody has filled yet
        return [] if has_empty_list and not said_to_be_possible else None
    real = [answer for answer in spoken if not _says_no_answer(answer[0], context)]
    return real if 2 * len(real) > len(spoken) else []  # as QuAC settles a disagreement


def _squad_answers(value: object) -> list[GivenAnswer] | None:
    """A short cut for the commonest case, which large sets repeat a hundred thousand times. None if more is needed."""
    if type(value) is not list:
        return None
    answers: list[GivenAnswer] = []
    for each in value:
        if type(each) is not dict or len(each) != 2:
            return None
        text, start = each.get("text"), each.get("answer_start")
        if type(text) is not str or type(start) is not int or not text.isprintable() or NOT_PLAIN.match(text):
            return None
        answers.append((text, start, None))
    return answers


def _answer_values(fields: Fields) -> Iterator[tuple[object, object, object]]:
    """Each value that holds answers, with the starts and ends that stand beside it."""
    if "annotations" in fields and (marked := list(_annotated(fields["annotations"]))):
        yield marked, None, None
        return
    if "answer" in fields:
        yield fields["answer"], fields.get("start"), fields.get("end")
    elif "label" in fields and re.search(r"""['"]start['"]\s*:""", str(fields["label"])):
        yield fields["label"], None, None
    if isinstance(numbers := fields.get("further"), tuple):
        for number in numbers:
            yield fields[f"answer {number}"], fields.get(f"start {number}"), fields.get(f"end {number}")


def _annotated(annotations: object) -> Iterator[object]:
    """The answers among Label Studio's results: marked spans, typed answers and the choice "no answer"."""
    for annotation in as_list(annotations):
        if not isinstance(annotation, dict) or annotation.get("was_cancelled") or annotation.get("skipped"):
            continue
        for result in as_list(annotation.get("result")):
            match result:
                case {"value": {"start": _} as span}:
                    yield span
                case {"value": {"choices": list(choices)}}:
                    yield from (choice for choice in choices if NO_ANSWER.fullmatch(str(choice)))
                case {"value": {"text": text}, "from_name": str(control)} if "answer" in control.lower():
                    yield text


def _unpack_cell(cell: str, start: object, end: object, context: str, place: str) -> tuple[object, object, object]:
    """Read a cell that holds a list or an object, as a sheet exported from nested data does."""
    if not NESTED_CELL.match(cell) or cell.strip() in context:
        return cell, start, end
    nested = parse_nested(cell.strip())
    if nested is None:
        raise InputError(f"{place}: the answer cell holds a list or an object that is not well formed, {cell!r:.60}.")
    starts, ends = (
        re.findall(r"-?\d+", each) if str(each).startswith("[") and isinstance(each, str) else each
        for each in (start, end)
    )
    return nested, starts, ends


def _unfold(value: object, start: object, end: object, context: str, place: str) -> list[GivenAnswer]:
    """The answers in a bare text, an object with its offsets, a list of either, or an object of lists."""
    if isinstance(value, dict):
        parts = answer_fields(value)
        start, end = parts.get("start", start), parts.get("end", end)
        if "text" not in parts:
            return _slices(start, end, context, place)
        value = parts["text"]
    if isinstance(value, list):
        return [
            answer
            for index, each in enumerate(value)
            for answer in _unfold(each, _item(start, index), _item(end, index), context, place)
        ]
    text = as_answer_text(value, context, place)
    if "\\n" in text and text not in context and text.replace("\\n", "\n") in context:
        text = text.replace("\\n", "\n")  # Label Studio escapes the line breaks in a span twice
    return [(text, as_offset(_item(start, 0)), as_offset(_item(end, 0)))]


def _item(offsets: object, index: int) -> object:
    """The offset of one of several answers. A single offset belongs to the first."""
    if isinstance(offsets, list):
        return offsets[index] if index < len(offsets) else None
    return offsets if index == 0 else None


def _slices(starts: object, ends: object, context: str, place: str) -> list[GivenAnswer]:
    """Answers that are given by their offsets alone."""
    if starts is None or ends is None:
        raise InputError(f'{place}: an answer has no "text", and no "start" and "end" in its place.')
    answers: list[GivenAnswer] = []
    for index, first in enumerate(as_list(starts)):
        start, end = as_offset(first), as_offset(_item(ends, index))
        if start is None or end is None or not 0 <= start <= end <= len(context):
            raise InputError(f'{place}: an answer has no "text", and {start} to {end} is not a span of its context.')
        answers.append((context[start:end], start, end))
    return answers


def _with_detected(answers: list[GivenAnswer], detected: object, place: str) -> list[GivenAnswer]:
    """Give MRQA's accepted answers the spans of its detected ones, and put those first."""
    if isinstance(detected, dict) and isinstance(detected.get("text"), list):
        detected = transpose(detected, len(detected["text"]), place)
    found: dict[str, GivenAnswer] = {}
    for each in as_list(detected):
        match each:
            case {"char_spans": [] | {"start": []}}:
                pass
            case {
                "text": str(text),
                "char_spans": [[start, last], *_]
                | [int(start), int(last)]
                | [{"start": start, "end": last}, *_]
                | {"start": [start, *_], "end": [last, *_]},
            }:
                end = as_offset(last)
                answer = (as_text(text, "answer", place), as_offset(start), None if end is None else end + 1)
                found.setdefault(text.lower(), answer)
            case _:
                raise InputError(f'{place}: a detected answer needs "text" and "char_spans" of [start, end] pairs.')
    placed = [(text, *found[text.lower()][1:]) for text, _, _ in answers if text.lower() in found]
    return (placed or list(found.values())) + [answer for answer in answers if answer[0].lower() not in found]


def _says_no_answer(text: str, context: str) -> bool:
    """In small letters, the words "no answer" can also be a real answer."""
    text = text.strip()
    return bool(NO_ANSWER.fullmatch(text)) and (text.isupper() or text not in context)
