"""A reader's accuracy on dev, and how well its scores say whether an answer is right.

    python experiments/calibration.py data/dev-v1.1.json [READER]

Validation fits the two numbers of the calibration on its sample of dev, so the other questions are reported apart.
"""

import json
import random
import sys

import numpy as np

import qa
from qa.data import load_examples
from qa.evaluation.scoring import score_answer
from qa.settings import TrainingSettings
from qa.training.validation import sample

BINS, WRONG_PASSAGES = 10, 500


def summary(rows: np.ndarray) -> dict[str, float]:
    """Rows of (score, exact match, F1). The expected calibration error is over bins of equal width."""
    score, exact, f1 = rows.T
    gaps = np.bincount(np.minimum(score * BINS, BINS - 1).astype(int), score - exact)
    return {
        "total": len(rows),
        "f1": 100 * f1.mean(),
        "exact_match": 100 * exact.mean(),
        "ece": abs(gaps).sum() / len(rows),
    }


def main(path: str, name: str = "bundled") -> None:
    examples, reader = load_examples(path), qa.Reader.load(name)
    answers = reader.answer_all([(example.question, example.context) for example in examples], progress=True)
    rows = np.array(
        [(best.score, *score_answer(best.text, one)) for one, (best,) in zip(examples, answers, strict=True)]
    )
    validated = {example.id for example in sample(examples, TrainingSettings.validation_size)}
    result = {"all": summary(rows), "outside_validation": summary(rows[[one.id not in validated for one in examples]])}

    chance = random.Random(1)
    for kind, same in (("same_article", True), ("other_article", False)):
        pairs = []
        for example in chance.sample(examples, WRONG_PASSAGES):
            pool = [
                one for one in examples if (one.document == example.document) == same and one.context != example.context
            ]
            pairs.append((example.question, chance.choice(pool).context))
        result[f"wrong_passage_{kind}_under_0.1"] = np.mean([best.score < 0.1 for (best,) in reader.answer_all(pairs)])
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main(*sys.argv[1:])
