"""How accurate readers are, when they abstain, and whether their scores say how often they are right.

    python experiments/reader_quality.py data bundled hf://deepset/tinyroberta-squad2 --sample 2000

`data` holds dev-v1.1.json and dev-v2.0.json, and other/ holds nq-dev.json, fairytaleqa-dev.json and covid-qa.json.
A reader may carry settings, as in `bundled,keep_tokens=2`. Prints one JSON line for each reader and set.
"""

import argparse
import dataclasses
import json
import random
from pathlib import Path

import numpy as np

import qa
from qa.data import Example, load_examples
from qa.evaluation.answering import evaluate_candidates
from qa.evaluation.scoring import score_answer

BINS = 10
EXCERPT = 900  # characters of a COVID-QA paper, around the answer
SETS = {
    "squad1": "dev-v1.1.json",
    "squad1_typed": "dev-v1.1.json",
    "squad2": "dev-v2.0.json",
    "nq": "other/nq-dev.json",
    "fairytale": "other/fairytaleqa-dev.json",
    "covid": "other/covid-qa.json",
}


def load_set(name: str, folder: Path, size: int | None) -> list[Example]:
    examples = load_examples(folder / SETS[name])
    examples = random.Random(1).sample(examples, min(size or len(examples), len(examples)))
    if name == "squad1_typed":
        return [dataclasses.replace(each, question=each.question.lower().strip().rstrip("?")) for each in examples]
    return list(map(around_answer, examples)) if name == "covid" else examples


def around_answer(example: Example) -> Example:
    first = max((example.answers[0].start or 0) - random.Random(example.id).randrange(EXCERPT // 2), 0)
    return dataclasses.replace(example, context=example.context[first : first + EXCERPT])


def calibration_error(scores: np.ndarray, right: np.ndarray) -> float:
    """The expected calibration error, over bins of equal width."""
    return abs(np.bincount(np.minimum(scores * BINS, BINS - 1).astype(int), scores - right)).sum() / len(scores)


def measure(reader: qa.Reader, examples: list[Example]) -> dict[str, float]:
    found = reader.candidates([(example.question, example.context) for example in examples])
    answers = [reader.scoring.answers(each, example.context)[0] for each, example in zip(found, examples, strict=True)]
    right = np.array([score_answer(best.text, example)[0] for best, example in zip(answers, examples, strict=True)])
    abstained = np.array([not best.text for best in answers])
    answerable = np.array([bool(example.answers) for example in examples])
    forced = evaluate_candidates(examples, found, reader.scoring.overridden(no_answer_threshold=np.inf))
    row = {
        "total": len(examples),
        "f1_never_abstaining": forced.get("HasAns_f1", forced["f1"]),
        "em_never_abstaining": forced.get("HasAns_exact", forced["exact_match"]),
        "abstains_on_answerable": 100 * abstained[answerable].mean(),
        "calibration_error": calibration_error(np.array([best.score for best in answers]), right),
    }
    if not answerable.all():
        row["f1"] = evaluate_candidates(examples, found, reader.scoring)["f1"]
        row["best_f1"] = forced["best_f1"]
        row["abstains_on_unanswerable"] = 100 * abstained[~answerable].mean()
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("readers", nargs="+")
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=SETS)
    parser.add_argument("--sample", type=int, help="at most this many questions of each set")
    flags = parser.parse_args()
    sets = {name: load_set(name, flags.data, flags.sample) for name in flags.sets}
    for described in flags.readers:
        source, *changes = described.split(",")
        reader = qa.Reader.load(source, **{key: json.loads(value) for key, value in (x.split("=") for x in changes)})
        for name, examples in sets.items():
            figures = {key: round(value, 3) for key, value in measure(reader, examples).items()}
            print(json.dumps({"reader": described, "set": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
