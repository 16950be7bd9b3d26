"""Scoring the whole chain: the search, the reader and the ranking."""

import math
from collections.abc import Sequence

from qa.data.examples import Example
from qa.documents import Documents
from qa.documents.passages import Passage
from qa.documents.terms import words
from qa.evaluation.scoring import evaluate, require_labels, score_answer


def evaluate_documents(
    documents: Documents, examples: Sequence[Example], *, abstain: bool = False, min_score: float | None = None
) -> dict[str, float]:
    """Put each question to all the documents, and score the answers. The examples' own contexts are not used.

    Args:
        abstain: let the documents give no answer even though every question has one.
        min_score: answers that score lower count as no answer. By default, the reader's own setting.

    Returns:
        The keys of `evaluate`, and three more. `misses` counts the answerable questions with no exact match, and
        `search_misses` those of them for which no passage that the search offered holds the answer. `passages_read`
        is the mean for a question.
    """
    predictions, counts = answer_documents(documents, examples, abstain=abstain, min_score=min_score)
    return evaluate(examples, predictions) | counts


def answer_documents(
    documents: Documents, examples: Sequence[Example], *, abstain: bool = False, min_score: float | None = None
) -> tuple[dict[str, str], dict[str, float]]:
    """The answer to each id, and the three counts of `evaluate_documents`."""
    require_labels(examples)
    labelled = [example for example in examples if example.labelled]
    may_abstain = abstain or any(not example.answers for example in labelled)
    scoring = documents.reader.scoring.overridden(None if may_abstain else math.inf, min_score)

    predictions = {}
    misses = search_misses = passages_read = 0
    for example, reading in zip(labelled, documents.readings(each.question for each in labelled), strict=True):
        predictions[example.id] = "" if reading.abstains(scoring) else reading.findings[0].text
        passages_read += reading.read
        if example.answers and not score_answer(predictions[example.id], example)[0]:
            misses += 1
            search_misses += not any(_holds_answer(hit.passage, example) for hit in reading.results.hits)
    counts = {"misses": misses, "search_misses": search_misses, "passages_read": passages_read / len(labelled)}
    return predictions, counts


def _holds_answer(passage: Passage, example: Example) -> bool:
    held = f" {' '.join(words(passage.text))} "
    return any(f" {' '.join(words(label.text))} " in held for label in example.answers)
