"""Scoring a reader during training, tuning its scores, and keeping the best one."""

import random
from collections.abc import Sequence

import numpy as np

from qa.data.examples import Example
from qa.decoding.answers import Candidates, Scoring, log_odds
from qa.evaluation.answering import evaluate_candidates, no_answer_evidence
from qa.evaluation.scoring import best_threshold, score_answer
from qa.reading.reader import Reader
from qa.training.run_folder import RunFolder

SMALLEST_SAMPLE = 20  # of the training set; the sample is otherwise a fifth of the size of the validation set
PRIOR_STRENGTH = 5.0  # holds the calibration near "no change" when there are few questions to fit it on


def sample(examples: Sequence[Example], size: int) -> list[Example]:
    """The same `size` examples every time; all of them if `size` is 0."""
    return random.Random(0).sample(examples, size) if 0 < size < len(examples) else list(examples)


class Validation:
    """Writes `best_checkpoint/` whenever the validation F1 is the best of the run, restarts included."""

    def __init__(self, reader: Reader, run: RunFolder, train: Sequence[Example], dev: Sequence[Example]) -> None:
        self.reader, self.run, self.dev = reader, run, dev
        self.train = sample(train, max(len(dev) // 5, SMALLEST_SAMPLE))
        self.learns_abstention = any(not example.answers for example in train)
        best = run.best()
        self.best = (best and best.manifest["validation"]) or {"step": 0, "f1": -1.0}

    def __call__(self, step: int) -> dict[str, float]:
        """Validate the weights as they are. At step 0 a reader keeps the scoring that it came with."""
        found = self.reader.candidates([(example.question, example.context) for example in (*self.dev, *self.train)])
        on_dev, on_train = found[: len(self.dev)], found[len(self.dev) :]
        if step:
            self.reader.scoring = Scoring(*calibrate(self.dev, on_dev), self._threshold(on_dev))
        dev = evaluate_candidates(self.dev, on_dev, self.reader.scoring)
        train = evaluate_candidates(self.train, on_train, self.reader.scoring)
        if dev["f1"] > self.best["f1"]:
            self.best = {"step": step, "f1": dev["f1"], "exact_match": dev["exact_match"], "total": dev["total"]}
            self.reader.save(self.run.best_path, validation=self.best)
        return {
            "dev_em": dev["exact_match"],
            "dev_f1": dev["f1"],
            "train_em": train["exact_match"],
            "train_f1": train["f1"],
        }

    def _threshold(self, found: Sequence[Candidates]) -> float | None:
        if any(not example.answers for example in self.dev):
            spans, doubts = no_answer_evidence(self.dev, found)
            last = best_threshold(self.dev, spans, doubts)[1]
            following = min((doubt for doubt in doubts.values() if doubt > last), default=last + 2)
            return (last + following) / 2  # the middle of the gap, so that rounding moves no question across it
        return 0.0 if self.learns_abstention else self.reader.scoring.threshold


def calibrate(examples: Sequence[Example], found: Sequence[Candidates]) -> tuple[float, float]:
    """Fit the slope and shift that turn a span's log odds into its chance of an exact match (Platt scaling)."""
    answered = [(example, each.spans[0]) for example, each in zip(examples, found, strict=True) if each.spans]
    inputs = np.array([(log_odds(np, span.log_probability), 1.0) for _, span in answered]).reshape(-1, 2)
    right = np.array([score_answer(example.context[span.start : span.end], example)[0] for example, span in answered])
    prior = np.array([1.0, 0.0])
    # Newton's method with the curvature's upper bound in place of the curvature, which cannot overshoot.
    weights, bound = prior, np.linalg.inv(inputs.T @ inputs / 4 + PRIOR_STRENGTH * np.eye(2))
    for _ in range(200):
        predicted = (1 + np.tanh(inputs @ weights / 2)) / 2
        weights = weights - bound @ (inputs.T @ (predicted - right) + PRIOR_STRENGTH * (weights - prior))
    return float(np.clip(weights[0], 0.1, 5)), float(weights[1])  # a positive slope keeps the order of the answers
