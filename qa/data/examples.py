"""A question about a passage, with its known answers."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Label:
    """A known answer. `start` is its character offset in the context, or None if the context does not hold it."""

    text: str
    start: int | None


@dataclass(frozen=True, slots=True)
class Example:
    """One question. No `answers` means unanswerable if `labelled`, and unknown if not.

    Examples on the same passage share one `context` string. `document` groups the passages of one article, and is
    empty where the file does not say.
    """

    id: str
    question: str
    context: str
    answers: tuple[Label, ...] = ()
    labelled: bool = True
    document: str = ""


def is_blank(text: str) -> bool:
    """Unlike `strip`, this copies nothing, which matters for a long context with many questions."""
    return not text or text.isspace()
