"""From what a reader found to predictions and their scores."""

import math
from collections.abc import Sequence

from qa.data.examples import Example
from qa.decoding.scoring import Candidates, Scoring
from qa.evaluation.scoring import evaluate

CERTAIN = 1e4  # the doubt where there is no span at all; finite, so that a threshold next to it is too


def scoring_for(examples: Sequence[Example], scoring: Scoring) -> Scoring:
    """A reader's `scoring`, but never abstaining where the labels say that every question has an answer."""
    labelled = [example for example in examples if example.labelled]
    all_answerable = labelled and all(example.answers for example in labelled)
    return scoring.overridden(no_answer_threshold=math.inf) if all_answerable else scoring


def predictions(examples: Sequence[Example], found: Sequence[Candidates], scoring: Scoring) -> dict[str, str]:
    """The best answer to each id."""
    return {
        example.id: scoring.answers(each, example.context)[0].text
        for example, each in zip(examples, found, strict=True)
    }


def no_answer_evidence(
    examples: Sequence[Example], found: Sequence[Candidates]
) -> tuple[dict[str, str], dict[str, float]]:
    """By id: the best span, had the reader to answer, and its doubt."""
    doubts = {example.id: min(each.doubt, CERTAIN) for example, each in zip(examples, found, strict=True)}
    return predictions(examples, found, Scoring()), doubts


def evaluate_candidates(examples: Sequence[Example], found: Sequence[Candidates], scoring: Scoring) -> dict[str, float]:
    spans, doubts = no_answer_evidence(examples, found)
    return evaluate(examples, predictions(examples, found, scoring), doubts, spans=spans)
