"""Answers, and how a network's span probabilities become them."""

import html
import json
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import regex

from qa.data.windows import Array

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


class Span(NamedTuple):
    start: int  # in characters
    end: int
    log_probability: float


class Candidates(NamedTuple):
    """What a network finds for one question: distinct spans, best first, and the log-probability of no answer."""

    spans: list[Span]
    null: float

    @property
    def doubt(self) -> float:
        """How much likelier no answer is than the best span, as a log ratio."""
        return self.null - self.spans[0].log_probability if self.spans else math.inf


def log_odds(xp: Any, log_probability: Array) -> Array:
    log_probability = xp.minimum(xp.maximum(log_probability, -60.0), -1e-3)
    return log_probability - xp.log(-xp.expm1(log_probability))


@dataclass(frozen=True)
class Scoring:
    """What validation tunes: a score is `sigmoid(slope * log odds + shift)`, and doubt over `threshold` abstains."""

    slope: float = 1.0
    shift: float = 0.0
    threshold: float | None = None

    def score(self, xp: Any, log_probability: Array) -> Array:
        """`xp` is NumPy, or `keras.ops` in the exported graph."""
        return (1 + xp.tanh((self.slope * log_odds(xp, log_probability) + self.shift) / 2)) / 2

    @staticmethod
    def no_answer_score(xp: Any, best_score: Array) -> Array:
        """The chance that the best span is wrong, and never less than the score of that span, which it outranks."""
        return xp.maximum(best_score, 1 - best_score)

    def answers(self, found: Candidates, context: str, top_k: int = 1, min_score: float = 0.0) -> Answers:
        spans = [
            Answer(context[start:end], start, end, float(self.score(np, log_probability)), context)
            for start, end, log_probability in found.spans[:top_k]
        ]
        answers = [answer for answer in spans if answer.score >= min_score]
        if not answers or (self.threshold is not None and found.doubt > self.threshold):
            score = float(self.no_answer_score(np, spans[0].score)) if spans else 0.0
            abstained = Answers([Answer("", 0, 0, score, context), *answers][:top_k])
            abstained.closest = spans[0] if spans else None
            return abstained
        return Answers(answers[:top_k])
