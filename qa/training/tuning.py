"""Fitting a reader's `Scoring` to validation questions: its calibration, and its threshold for no answer."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qa.core.arrays import Array
from qa.data.examples import Example
from qa.decoding.scoring import SUREST, Candidates, Scoring, log_odds, sigmoid
from qa.evaluation.scoring import score_answer

PRIOR_STRENGTH = 5.0  # holds a calibration near "no change" when there are few questions to fit it on
FEWEST_UNANSWERABLE = 20  # with fewer, one question could move a reader's threshold anywhere


class Outcomes(NamedTuple):
    """For each validation question that has a span at all: what the reader thought, and what was so."""

    log_probability: Array  # of the best span
    doubt: Array
    exact: Array  # the scores of that span
    f1: Array
    unanswerable: Array

    @classmethod
    def of(cls, examples: Sequence[Example], found: Sequence[Candidates]) -> "Outcomes":
        rows = []
        for example, each in zip(examples, found, strict=True):
            for start, end, log_probability in each.spans[:1]:
                scores = score_answer(example.context[start:end], example) if example.answers else (0.0, 0.0)
                rows.append((log_probability, each.doubt, *scores, not example.answers))
        *numbers, unanswerable = np.reshape(rows, (-1, len(cls._fields))).T
        return cls._make([*numbers, unanswerable > 0])


def tune(scoring: Scoring, sets: Sequence[Outcomes], max_abstention: float = 1.0) -> Scoring:
    """Calibrate on all validation sets. If they have enough unanswerable questions, also choose the threshold."""
    pooled = Outcomes(*map(np.concatenate, zip(*sets, strict=True)))
    slope, shift = calibrate(log_odds(np, pooled.log_probability), pooled.exact)
    scoring = dataclasses.replace(scoring, slope=slope, shift=shift)
    if pooled.unanswerable.sum() < (1 if scoring.threshold is None else FEWEST_UNANSWERABLE):
        return scoring
    slope, shift = calibrate(np.clip(pooled.doubt, -SUREST, SUREST), pooled.unanswerable)
    threshold = choose_threshold(sets, max_abstention)
    return dataclasses.replace(scoring, threshold=threshold, no_answer_slope=slope, no_answer_shift=shift)


def calibrate(odds: Array, happened: Array) -> tuple[float, float]:
    """The slope and shift that turn log odds into the chance that something happens (Platt scaling)."""
    inputs = np.stack([odds, np.ones_like(odds)], axis=1)
    weights = logistic_regression(inputs, happened, prior=np.array([1.0, 0.0]), strength=PRIOR_STRENGTH)
    return float(np.clip(weights[0], 0.1, 5)), float(weights[1])  # a positive slope keeps the order of the answers


def logistic_regression(inputs: Array, happened: Array, prior: Array, strength: float, steps: int = 200) -> Array:
    """The weights of the columns of `inputs`, under an L2 penalty of `strength` on their distance from `prior`."""
    # Newton's method with the curvature's upper bound in place of the curvature, which cannot overshoot.
    weights, bound = prior, np.linalg.inv(inputs.T @ inputs / 4 + strength * np.eye(len(prior)))
    for _ in range(steps):
        errors = sigmoid(np, inputs @ weights) - happened
        weights = weights - bound @ (inputs.T @ errors + strength * (weights - prior))
    return weights


def choose_threshold(sets: Sequence[Outcomes], max_abstention: float = 1.0) -> float:
    """The threshold with the best F1 of those that refuse at most `max_abstention` of the answerable questions.

    Each set counts the same, whatever its size. The result is the middle of a gap between two questions' doubts, so
    that rounding moves neither across it.
    """
    sets = [each for each in sets if len(each.doubt)]
    doubts, place = np.unique(np.concatenate([each.doubt for each in sets]), return_inverse=True)

    def up_to_each_gap(values: list[Array]) -> Array:
        """The mean over the sets of the sum of the values of the questions that a threshold there would answer."""
        return np.concatenate([[0.0], np.cumsum(np.bincount(place, np.concatenate(values)))]) / len(sets)

    gain = up_to_each_gap([(each.f1 - each.unanswerable) / len(each.f1) for each in sets])
    answered = up_to_each_gap([~each.unanswerable / max(np.sum(~each.unanswerable), 1) for each in sets])
    allowed = answered[-1] - answered <= max_abstention + 1e-9
    gap = np.argmax(np.where(allowed, gain, -np.inf).round(9))
    edges = np.concatenate([[doubts[0] - 2], doubts, [doubts[-1] + 2]])
    return float(edges[gap] + edges[gap + 1]) / 2
