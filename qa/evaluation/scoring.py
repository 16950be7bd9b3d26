"""Exact match and F1, as SQuAD's official scripts for versions 1.1 and 2.0 define them."""

import logging
import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from qa.core.errors import InputError
from qa.data.examples import Example
from qa.data.scripts import UNSPACED

logger = logging.getLogger(__name__)

PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
ARTICLES = re.compile(r"\b(?:a|an|the)\b")
METRICS = ("exact", "f1")
UNSPACED_SHARE = 0.05  # of answerable questions, from which `character_f1` is reported
HOW_TO_MARK = 'To mark a question as having no answer, write "NO ANSWER" as its answer or set is_impossible to true.'


def normalize(text: str) -> str:
    """Lower the case, and drop ASCII punctuation, English articles and extra white space."""
    return " ".join(ARTICLES.sub(" ", PUNCTUATION.sub("", text.lower())).split())


def score_answer(prediction: str, example: Example, version_2: bool = False) -> tuple[float, float]:
    """Exact match and F1, from 0 to 1, each against the known answer that suits the prediction best.

    The versions differ where normalising leaves nothing, as of "the" or ".". Version 1.1 gives such an answer an F1
    of 0. Version 2.0 ignores it among the known answers, and takes it for "no answer" in a prediction.
    """
    predicted = normalize(prediction)
    known = {normalize(label.text) for label in example.answers}
    if version_2 or not known:
        known.discard("")
        if not known:
            return float(not predicted), float(not predicted)
    if predicted in known:
        return 1.0, float(bool(predicted))
    return 0.0, max(_word_f1(predicted.split(), answer.split()) for answer in known)


def evaluate(
    examples: Sequence[Example],
    predictions: Mapping[str, str],
    no_answer_scores: Mapping[str, float] | None = None,
    *,
    spans: Mapping[str, str] | None = None,
) -> dict[str, float]:
    """Score predictions, in percent. A question with no prediction scores 0 and counts in `total`.

    Args:
        predictions: the answer to each id; "" abstains.
        no_answer_scores: by id, higher where no answer is likelier. They add the best-threshold figures.
        spans: by id, the best non-empty answer, for those figures. The default is `predictions`.

    Returns:
        `exact_match`, `f1` and `total`. If any question is unanswerable, also the 2.0 script's keys and `AvNA`, the
        share of questions on which the choice between answering and abstaining was right. For answers in a script
        without spaces, where the official F1 sees one long word, also `character_f1`.
    """
    require_labels(examples)
    missing = [example.id for example in examples if example.id not in predictions]
    if missing:
        logger.warning(
            "%d of %d questions have no prediction and score 0, the first being id %r.",
            len(missing),
            len(examples),
            missing[0],
        )
    version_2 = any(not example.answers for example in examples)
    scores = [_score(example, predictions, version_2) for example in examples]
    overall = _summary(scores)
    result = {"exact_match": overall["exact"], "f1": overall["f1"], "total": overall["total"]}
    if _has_unspaced_answers(examples):
        by_character = (_character_f1(each, predictions[each.id]) for each in examples if each.id in predictions)
        result["character_f1"] = 100 * math.fsum(by_character) / len(examples)
    if not version_2:
        return result

    result["exact"] = overall["exact"]
    for prefix, answerable in (("HasAns", True), ("NoAns", False)):
        part = [score for score, example in zip(scores, examples, strict=True) if bool(example.answers) == answerable]
        if part:
            result |= {f"{prefix}_{key}": value for key, value in _summary(part).items()}
    right_choices = sum(
        example.id in predictions and bool(predictions[example.id].strip()) == bool(example.answers)
        for example in examples
    )
    result["AvNA"] = 100 * right_choices / len(examples)
    if no_answer_scores is not None:
        for metric in METRICS:
            result[f"best_{metric}"], result[f"best_{metric}_thresh"] = best_threshold(
                examples, predictions if spans is None else spans, no_answer_scores, metric
            )
    return result


def best_threshold(
    examples: Sequence[Example],
    predictions: Mapping[str, str],
    no_answer_scores: Mapping[str, float],
    metric: str = "f1",
) -> tuple[float, float]:
    """The best score, in percent, of abstaining wherever `no_answer_score > threshold`, and that threshold.

    `predictions` holds the best non-empty spans. Questions with equal no-answer scores fall on the same side, so the
    threshold does reach the score. Of equally good thresholds the lowest wins. `metric` is "exact" or "f1".
    """
    require_labels(examples)
    column = METRICS.index(metric)
    total = 0.0  # starts as the score of abstaining everywhere
    gains = []  # (no-answer score, what answering adds)
    for example in examples:
        if example.id not in predictions:
            continue
        if math.isnan(no_answer_scores.get(example.id, math.nan)):
            raise InputError(f"Question {example.id!r} has a prediction but no no-answer score.")
        abstaining = float(not example.answers)
        total += abstaining
        gains.append((float(no_answer_scores[example.id]), _score(example, predictions, True)[column] - abstaining))
    gains.sort()
    lowest = gains[0][0] if gains else 0.0
    best, threshold = total, (0.0 if lowest > 0 else 2 * lowest - 1)  # below every score
    for no_answer_score, tied in groupby(gains, key=lambda pair: pair[0]):
        total += math.fsum(gain for _, gain in tied)
        if total > best + 1e-9:
            best, threshold = total, no_answer_score
    return 100 * best / len(examples), threshold


def labelled(examples: Sequence[Example]) -> list[Example]:
    """The examples that can be scored and trained on. The others are left out with a warning.

    Raises:
        InputError: none is left.
    """
    kept = [example for example in examples if example.labelled]
    require_labels(kept or examples)
    if len(kept) < len(examples):
        logger.warning(
            "Left out %d of %d questions whose answer is blank, the first being id %r. %s",
            len(examples) - len(kept),
            len(examples),
            next(example.id for example in examples if not example.labelled),
            HOW_TO_MARK,
        )
    return kept


def require_labels(examples: Sequence[Example]) -> None:
    """Refuse examples that cannot be scored."""
    if not examples:
        raise InputError("There are no questions to score.")
    unlabelled = [example.id for example in examples if not example.labelled]
    if unlabelled:
        raise InputError(
            f"{len(unlabelled)} of {len(examples)} questions come with no answers to score against, the first being "
            f"id {unlabelled[0]!r}. {HOW_TO_MARK} Use --mode=official_eval or --mode=predict for unlabelled data."
        )


def _score(example: Example, predictions: Mapping[str, str], version_2: bool) -> tuple[float, float]:
    return score_answer(predictions[example.id], example, version_2) if example.id in predictions else (0.0, 0.0)


def _has_unspaced_answers(examples: Sequence[Example]) -> bool:
    unspaced = [any(UNSPACED.search(label.text) for label in each.answers) for each in examples if each.answers]
    return any(unspaced) and sum(unspaced) >= UNSPACED_SHARE * len(unspaced)


def _character_f1(example: Example, prediction: str) -> float:
    predicted = _characters(prediction)
    known = [characters for label in example.answers if (characters := _characters(label.text))]
    return max((_word_f1(predicted, answer) for answer in known), default=float(not predicted))


def _characters(text: str) -> list[str]:
    """Each character of a script without spaces, and each word of the others, with no punctuation."""
    bare = "".join(each for each in normalize(text) if not unicodedata.category(each).startswith("P"))
    return UNSPACED.sub(r" \g<0> ", bare).split()


def _summary(scores: Sequence[tuple[float, float]]) -> dict[str, float]:
    exact, f1 = (100 * math.fsum(column) / len(scores) for column in zip(*scores, strict=True))
    return {"exact": exact, "f1": f1, "total": len(scores)}


def _word_f1(predicted: list[str], known: list[str]) -> float:
    shared = (Counter(predicted) & Counter(known)).total()
    return 2 * shared / (len(predicted) + len(known)) if shared else 0.0
