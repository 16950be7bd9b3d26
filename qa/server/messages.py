"""The JSON that the server takes and gives. The descriptions here are what /docs shows."""

import json
import re
from typing import Annotated

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from qa.core.limits import MAX_TOP_K
from qa.data.examples import is_blank
from qa.decoding.answers import Answer, Answers

EXCERPT_REACH = 240  # characters on each side of an answer, at most
PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
CUT_WORD = re.compile(r"\s+\S{0,30}\Z")  # bounded, since some scripts have no spaces


def _not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("must not be empty")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class Question(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        strict=True,
        json_schema_extra={"examples": [{"question": "Where is the key?", "context": "The key is in Oslo."}]},
    )

    question: Text
    context: Text | None = Field(None, description="The passage to answer from. Leave it out to ask the served folder.")
    top_k: int = Field(1, ge=1, le=MAX_TOP_K, description="The most answers to give.")


class Found(BaseModel):
    """An answer, as `--mode=predict --output=json` prints it."""

    text: str = Field(description="A slice of the passage or document. Empty means no answer.")
    start: int = Field(description="Where the slice starts, in Unicode code points.")
    end: int
    score: float = Field(description="The estimated chance that the answer is right.")
    sentence: str
    file: str | None
    page: int | None = Field(description="Counts from 1.")
    section: str | None


class Excerpt(BaseModel):
    """The text around an answer. `before + text + after` shows it in place, with no offsets to count."""

    before: str
    after: str


class Excerpts(BaseModel):
    answers: list[Excerpt]
    closest: Excerpt | None


class Reply(BaseModel):
    answers: list[Found] = Field(description="Best first.")
    closest: Found | None = Field(description="If the first answer is no answer, the span that came nearest.")
    excerpts: Excerpts = Field(description="One for each of `answers`, and one for `closest`.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause.")


class Status(BaseModel):
    files: int | None = Field(description="How many files the served folder has; null if none is served.")


class AsciiJson(JSONResponse):
    """Escapes what is not ASCII, since a passage or a file's name can hold lone surrogates, which UTF-8 cannot."""

    def render(self, content: object) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def parse_question(body: bytes) -> Question:
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {error}") from error
    if not isinstance(fields, dict):
        raise HTTPException(422, 'The body must be a JSON object, such as {"question": "Where is the key?"}.')
    if unknown := [name for name in fields if name not in Question.model_fields]:
        known = ", ".join(Question.model_fields)
        raise HTTPException(422, f"Unknown field {unknown[0][:50]!r}. The fields are {known}.")
    try:
        return Question.model_validate(fields)
    except ValidationError as error:
        faults = [f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}." for fault in error.errors()]
        raise HTTPException(422, " ".join(faults)) from error


def reply(answers: Answers) -> dict[str, object]:
    """The fields of `Reply`."""
    closest = answers.closest
    return {
        "answers": [answer.to_dict() for answer in answers],
        "closest": closest.to_dict() if closest else None,
        "excerpts": {"answers": list(map(excerpt, answers)), "closest": excerpt(closest) if closest else None},
    }


def excerpt(answer: Answer) -> dict[str, str]:
    """The rest of the answer's paragraph, or as many whole words of it as are within reach."""
    if not answer.text:
        return {"before": "", "after": ""}
    first = max(answer.start - EXCERPT_REACH, 0)
    last = answer.end + EXCERPT_REACH
    backwards = _lead(answer.context[first : answer.start][::-1], goes_on=first > 0)
    after = _lead(answer.context[answer.end : last], goes_on=last < len(answer.context))
    return {"before": backwards[::-1], "after": after}


def _lead(text: str, goes_on: bool) -> str:
    """`text` up to the end of its paragraph. If that is further on, up to its last whole word and an ellipsis."""
    paragraph, *others = PARAGRAPH_BREAK.split(text, maxsplit=1)
    if others or not goes_on:
        return paragraph.rstrip()
    return CUT_WORD.sub("", paragraph) + " …"
