"""The fields of one question, under the names and types that different tools give them."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from qa.core import limits
from qa.core.errors import InputError
from qa.data.formats.tables import match_names

FIELDS = {
    "id": ("id", "qid", "questionid"),
    "context": ("context", "passage", "paragraph", "contexts"),
    "question": ("question", "questiontext", "query", "questions"),
    "answer": ("answertext", "answers", "answer"),
    "start": ("answerstart", "start"),
    "impossible": ("isimpossible",),
    "title": ("title",),
    "detected": ("detectedanswers",),
    "qas": ("qas",),
}
TRUTH = {"true": True, "yes": True, "1": True, "1.0": True, "false": False, "no": False, "0": False, "0.0": False}
THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")
HALF_CHARACTER = re.compile("[\ud800-\udfff]")

GivenAnswer = tuple[str, int | None]  # a text, and the start that the file claims for it


class Record(NamedTuple):
    """A question as its file gives it. `place` says where, for messages. `answers` is None if it is unlabelled."""

    place: str
    id: str
    question: str
    context: str
    answers: list[GivenAnswer] | None
    document: str


def known_fields(entry: Any, place: str) -> dict[str, Any]:
    """The values of a JSON object under the names of `FIELDS`."""
    if not isinstance(entry, dict):
        raise InputError(f"{place}: expected an object with a question or a context, not {entry!r:.40}.")
    return {field: entry[key] for field, key in _keys_of_fields(tuple(entry))}


def make_record(fields: dict[str, Any], place: str, context: str, document: str) -> Record:
    """Check the fields of one question, and bring them to their types."""
    if "question" not in fields:
        raise InputError(f'{place}: there is no "question".')
    question = as_text(fields["question"], "question", place)
    return Record(place, as_id(fields.get("id"), place), question, context, _answers(fields, place), document)


def as_text(value: Any, field: str, place: str) -> str:
    """A text field. Null and NaN are blank, as an empty cell is, and a number stands for its digits."""
    if isinstance(value, str):
        if len(value) > limits.MAX_TEXT_CHARACTERS:
            raise InputError(
                f"{place}: the {field} has {len(value):,} characters, over the limit of {limits.MAX_TEXT_CHARACTERS:,}."
            )
        # JSON can hold half of a UTF-16 pair, which nothing can encode. Its stand-in keeps the offsets.
        return value if value.isascii() else HALF_CHARACTER.sub("\ufffd", value)
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if type(value) in (int, float):
        return str(value).removesuffix(".0")
    raise InputError(f"{place}: the {field} must be text, not {value!r:.40}.")


def as_id(value: Any, place: str) -> str:
    """An id as text, so that 7 and "7" are the same. It is empty if there is none."""
    return as_text(value, "id", place).strip()


def as_list(value: Any, field: str, place: str) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f'{place}: "{field}" must be a list, not {value!r:.40}.')
    return value


@lru_cache(maxsize=256)
def _keys_of_fields(keys: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    return tuple((field, keys[position]) for field, position in match_names(keys, FIELDS).items())


def _answers(fields: dict[str, Any], place: str) -> list[GivenAnswer] | None:
    if "impossible" in fields and _is_impossible(fields["impossible"], place):
        return []
    if "answer" not in fields and "detected" not in fields:
        return None
    given = fields.get("answer", [])
    if isinstance(given, list):
        answers = [
            answer for each, start in _paired(given, fields.get("start")) for answer in _unfold(each, start, place)
        ]
    else:
        answers = _unfold(given, fields.get("start"), place)
    if fields.get("detected"):
        answers = _with_detected(answers, as_list(fields["detected"], "detected_answers", place), place)
    return [answer for answer in answers if answer[0].strip()]


def _is_impossible(value: Any, place: str) -> bool:
    word = str(value).lower() if isinstance(value, bool) else as_text(value, "is_impossible", place).strip().lower()
    if word and word not in TRUTH:
        raise InputError(f"{place}: is_impossible must be true or false, not {value!r:.40}.")
    return TRUTH.get(word, False)


def _unfold(answer: Any, start: Any, place: str) -> list[GivenAnswer]:
    """The answers in a bare text, in SQuAD's {text, answer_start}, or in Hugging Face's pair of lists."""
    if isinstance(answer, dict):
        if "text" not in answer:
            raise InputError(f'{place}: an answer has no "text".')
        answer, start = answer["text"], answer.get("answer_start", answer.get("start"))
    texts = answer if isinstance(answer, list) else [answer]
    return [(as_text(text, "answer", place), _as_offset(offset)) for text, offset in _paired(texts, start)]


def _paired(answers: list[Any], starts: Any) -> list[tuple[Any, Any]]:
    starts = starts if isinstance(starts, list) else [starts]
    return [(answer, starts[index] if index < len(starts) else None) for index, answer in enumerate(answers)]


def _with_detected(answers: list[GivenAnswer], detected: list[Any], place: str) -> list[GivenAnswer]:
    """Give MRQA's accepted answers the starts of its detected ones, and put those first."""
    found: dict[str, GivenAnswer] = {}
    for each in detected:
        match each:
            case {"text": str(text), "char_spans": [[start, _], *_]}:
                found.setdefault(text.lower(), (text, _as_offset(start)))
            case {"char_spans": []}:
                pass
            case _:
                raise InputError(f'{place}: a detected answer needs "text" and "char_spans" of [start, end] pairs.')
    placed = [(text, found[text.lower()][1]) for text, _ in answers if text.lower() in found]
    return (placed or list(found.values())) + [answer for answer in answers if answer[0].lower() not in found]


def _as_offset(value: Any) -> int | None:
    """A whole number however it is spelled, or None. It is only a hint: the answer's text has the last word."""
    if type(value) is int:
        return value
    spelled = str(value).strip()
    try:
        return int(float(re.sub(r"\D", "", spelled) if THOUSANDS.fullmatch(spelled) else spelled.replace(",", ".")))
    except (ValueError, OverflowError):
        return None
