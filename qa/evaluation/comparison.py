"""Two sets of answers to the same questions: how much better one is, and whether that could be chance."""

from collections.abc import Mapping, Sequence

import numpy as np

from qa.data.examples import Example
from qa.evaluation.scoring import score_answer

RESAMPLES = 10_000
Scores = dict[str, float | list[float]]  # an interval is a list of its two ends


def question_scores(examples: Sequence[Example], predictions: Mapping[str, str]) -> np.ndarray:
    """Each question's exact match and F1 in percent, (questions, 2). A missing prediction scores 0."""
    version_2 = any(not example.answers for example in examples)
    scores = [
        score_answer(predictions[example.id], example, version_2) if example.id in predictions else (0.0, 0.0)
        for example in examples
    ]
    return 100 * np.array(scores)


def compare(scores: np.ndarray, baseline: np.ndarray) -> Scores:
    """The change from `baseline` to `scores`, which are both `question_scores` of the same examples."""
    changes = scores - baseline
    result: Scores = {}
    for column, name in enumerate(("exact_match", "f1")):
        result[f"baseline_{name}"] = float(baseline[:, column].mean())
        result[f"{name}_change"] = float(changes[:, column].mean())
        result[f"{name}_change_interval"] = bootstrap_interval(changes[:, column])
    return result | {"won": int(np.sum(changes[:, 1] > 0)), "lost": int(np.sum(changes[:, 1] < 0))}


def bootstrap_interval(changes: np.ndarray) -> list[float]:
    """The middle 95% of the mean change, when the questions are drawn again with replacement. It repeats exactly."""
    # Changes take few distinct values, so it is enough to draw how often each one comes up.
    values, counts = np.unique(changes, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(changes), counts / len(changes), size=RESAMPLES)
    return np.percentile(draws @ values / len(changes), [2.5, 97.5]).tolist()
