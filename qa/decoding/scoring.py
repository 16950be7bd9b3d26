"""How span probabilities become answers: calibration and abstention."""

import dataclasses
import math
import numbers
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from qa.core.arrays import IMPOSSIBLE, MASKED, Array, ArrayLibrary
from qa.core.errors import InputError
from qa.decoding.answers import Answer, Answers

SUREST = 30.0  # doubt counts up to here, either way, in the score of no answer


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


def log_odds(xp: ArrayLibrary, log_probability: Array | float) -> Array:
    bounded = xp.minimum(xp.maximum(log_probability, -60.0), -1e-3)
    return bounded - xp.log(-xp.expm1(bounded))


def sigmoid(xp: ArrayLibrary, odds: Array) -> Array:
    return (1 + xp.tanh(odds / 2)) / 2


@dataclass(frozen=True)
class Scoring:
    """What validation tunes, and a user may override.

    Attributes:
        slope, shift: a span's score is `sigmoid(slope * its log odds + shift)`.
        threshold: doubt above it abstains. None never does.
        min_score: spans that score lower are left out.
        no_answer_slope, no_answer_shift: no answer scores `sigmoid(slope * doubt + shift)`. Where validation had no
            unanswerable questions to fit them on, it scores the chance that the best span is wrong.
    """

    slope: float = 1.0
    shift: float = 0.0
    threshold: float | None = None
    min_score: float = 0.0
    no_answer_slope: float | None = None
    no_answer_shift: float = 0.0

    def __post_init__(self) -> None:
        for name, value in dataclasses.asdict(self).items():
            may_be_missing = value is None and name in ("threshold", "no_answer_slope")
            if not may_be_missing and (not isinstance(value, numbers.Real) or math.isnan(value)):
                raise InputError(f"{name.replace('threshold', 'no_answer_threshold')} must be a number, not {value!r}.")
        if not 0 <= self.min_score <= 1:
            raise InputError(f"min_score must be from 0 to 1, not {self.min_score}.")

    def overridden(self, no_answer_threshold: float | None = None, min_score: float | None = None) -> Self:
        """With whichever of the two is given."""
        return dataclasses.replace(
            self,
            threshold=self.threshold if no_answer_threshold is None else no_answer_threshold,
            min_score=self.min_score if min_score is None else min_score,
        )

    def score(self, xp: ArrayLibrary, log_probability: Array | float) -> Array:
        return sigmoid(xp, self.slope * log_odds(xp, log_probability) + self.shift)

    def decide(self, xp: ArrayLibrary, best: Array | float, null: Array | float) -> tuple[Array, Array]:
        """From the log-probabilities of the best span and of no answer: whether to answer, and the choice's score."""
        score, has_span, doubt = self.score(xp, best), xp.greater(best, IMPOSSIBLE), xp.subtract(null, best)
        answers = has_span & (score >= self.min_score)
        if self.threshold is not None:
            answers &= doubt <= self.threshold
        if self.no_answer_slope is None:
            no_answer = 1 - score
        else:
            no_answer = sigmoid(xp, self.no_answer_slope * xp.clip(doubt, -SUREST, SUREST) + self.no_answer_shift)
        no_answer = xp.where(has_span, xp.maximum(no_answer, score), 0.0)  # never below the span that it outranks
        return answers, xp.where(answers, score, no_answer)

    def answers(self, found: Candidates, context: str, top_k: int = 1, min_score: float | None = None) -> Answers:
        scoring = self if min_score is None else self.overridden(min_score=min_score)
        spans = [
            Answer(context[start:end], start, end, float(self.score(np, log_probability)), context)
            for start, end, log_probability in found.spans[:top_k]
        ]
        good_enough = [answer for answer in spans if answer.score >= scoring.min_score]
        answered, score = scoring.decide(np, found.spans[0].log_probability if spans else MASKED, found.null)
        if answered:
            return Answers(good_enough)
        abstained = Answers([Answer("", 0, 0, float(score), context), *good_enough][:top_k])
        abstained.closest = spans[0] if spans else None
        return abstained
