"""Scoring a reader during training, tuning its scores, and keeping the best one."""

import dataclasses
from collections.abc import Mapping, Sequence
from statistics import fmean

from qa.checkpoints.manifest import ValidationNote
from qa.data.examples import Example
from qa.decoding.scoring import Candidates
from qa.evaluation.answering import evaluate_candidates, scoring_for
from qa.reading.reader import Reader
from qa.training.run_folder import RunFolder
from qa.training.splits import sample
from qa.training.tuning import Outcomes, tune

SMALLEST_SAMPLE = 20  # of the training set; the sample is otherwise a fifth of the size of the validation sets


class Validation:
    """Writes `best_checkpoint/` whenever the validation sets' mean F1 is the best of the run, restarts included."""

    def __init__(
        self,
        reader: Reader,
        run: RunFolder,
        train: Sequence[Example],
        dev: Mapping[str, Sequence[Example]],
        max_abstention: float = 1.0,
    ) -> None:
        self.reader, self.run, self.dev, self.max_abstention = reader, run, dev, max_abstention
        self.total = sum(map(len, dev.values()))
        self.learns_abstention = any(not example.answers for example in train)
        train = sample(train, max(self.total // 5, SMALLEST_SAMPLE))
        self.train = [dataclasses.replace(each, id=str(n)) for n, each in enumerate(train)]  # files may share ids
        best = run.best()
        self.best: ValidationNote = (best and best.manifest.validation) or {"step": 0, "f1": -1.0}

    def __call__(self, step: int) -> dict[str, float]:
        """Validate the weights as they are. At step 0 a reader keeps the scoring that it came with."""
        found = {name: self._read(examples) for name, examples in self.dev.items()}
        if step:
            scoring = self.reader.scoring
            if self.learns_abstention and scoring.threshold is None:
                scoring = scoring.overridden(no_answer_threshold=0.0)
            outcomes = [Outcomes.of(examples, found[name]) for name, examples in self.dev.items()]
            self.reader.scoring = tune(scoring, outcomes, self.max_abstention)
        scores = {name: self._score(examples, found[name]) for name, examples in self.dev.items()}
        exact, f1 = (fmean(each) for each in zip(*scores.values(), strict=True))
        if f1 > self.best["f1"]:
            self.best = {"step": step, "f1": f1, "exact_match": exact, "total": self.total}
            self.reader.save(self.run.best_path, validation=self.best)
        row = {"dev_em": exact, "dev_f1": f1}
        row["train_em"], row["train_f1"] = self._score(self.train, self._read(self.train))
        for name in scores if len(scores) > 1 else ():
            row[f"dev_em/{name}"], row[f"dev_f1/{name}"] = scores[name]
        return row

    def _read(self, examples: Sequence[Example]) -> list[Candidates]:
        return self.reader.candidates([(example.question, example.context) for example in examples])

    def _score(self, examples: Sequence[Example], found: Sequence[Candidates]) -> tuple[float, float]:
        scores = evaluate_candidates(examples, found, scoring_for(examples, self.reader.scoring))
        return scores["exact_match"], scores["f1"]
