"""Answers, as users get them."""

import html
import json
from dataclasses import dataclass, field

import regex

SENTENCE_BREAK = regex.compile(r"(?<!\b\p{Lu})[.!?][\"'”’)\]]*\s+(?=[^\p{Ll}\s])|[。！？]|\n\s*\n")
SENTENCE_REACH = 300  # characters shown on each side of an answer, at most


@dataclass(frozen=True)
class Answer:
    """`context[start:end] == text`, and `score` estimates the chance that it is right. No answer is `text=""`.

    An answer from `Documents` also has its `file`, its `page` (from 1) and the heading of its `section`, where known.
    """

    text: str
    start: int
    end: int
    score: float
    context: str = field(default="", repr=False, compare=False)
    file: str | None = None
    page: int | None = None
    section: str | None = None

    def to_dict(self) -> dict[str, str | float | None]:
        """The fields as plain values, with the answer's sentence in place of its whole context."""
        return {
            "text": self.text,
            "start": self.start,
            "end": self.end,
            "score": self.score,
            "sentence": self.text.join(self.sentence()) if self.text else "",
            "file": self.file,
            "page": self.page,
            "section": self.section,
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def sentence(self) -> tuple[str, str]:
        """The rest of the answer's sentence: what comes before it, and what comes after."""
        first, last = max(self.start - SENTENCE_REACH, 0), self.end + SENTENCE_REACH
        breaks = [match.end() for match in SENTENCE_BREAK.finditer(self.context, first, last)]
        first = max((offset for offset in breaks if offset <= self.start), default=first)
        last = min((offset for offset in breaks if offset >= self.end), default=last)
        return self.context[first : self.start].lstrip(), self.context[self.end : last].rstrip()

    def _repr_html_(self) -> str:
        """In a notebook: the answer, marked in its passage."""
        if not self.text:
            return f"<p><i>No answer</i> <small>score {self.score:.2f}</small></p>"
        before, after = self.context[: self.start], self.context[self.end :]
        before = html.escape(before if len(before) <= 1000 else f"… {before[-1000:]}")
        after = html.escape(after if len(after) <= 1000 else f"{after[:1000]} …")
        marked = f"{before}<mark>{html.escape(self.text)}</mark>{after}"
        return f'<p class="tex2jax_ignore mathjax_ignore">{marked} <small>score {self.score:.2f}</small></p>'


class Answers(list[Answer]):
    """A plain list, best first, that also shows itself in a notebook. If the first is no answer, `closest` is the
    span that came nearest, whatever `top_k` was.
    """

    closest: Answer | None = None

    def _repr_html_(self) -> str:
        return "".join(answer._repr_html_() for answer in self)
