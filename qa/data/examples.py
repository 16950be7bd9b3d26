"""A question about a passage, with its known answers."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Label:
    """A known answer. Scores use `text`, as the file spells it, and training uses `context[start:end]`.

    The offsets count characters, and are None if the context does not hold the answer. `end` defaults to
    `start + len(text)`.
    """

    text: str
    start: int | None
    end: int | None = None

    def __post_init__(self) -> None:
        if self.end is None and self.start is not None:
            object.__setattr__(self, "end", self.start + len(self.text))

    def located_text(self, context: str) -> str:
        """The answer as the context spells it, or `text` if it is not located."""
        return self.text if self.start is None else context[self.start : self.end]


@dataclass(frozen=True, slots=True)
class Example:
    """One question. No `answers` means unanswerable if `labelled`, and unknown if not.

    Examples on the same passage share one `context` string. `document` groups the passages of one article, and is
    empty where the file does not say. `file` is the path of the document that a label sheet names in place of a
    context; the context is then empty, and the labels are not located.
    """

    id: str
    question: str
    context: str
    answers: tuple[Label, ...] = ()
    labelled: bool = True
    document: str = ""
    file: str = ""


def is_blank(text: str) -> bool:
    """Unlike `strip`, this copies nothing, which matters for a long context with many questions."""
    return not text or text.isspace()
