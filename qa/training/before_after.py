"""What fine-tuning has gained over the reader that it started from."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qa.core.files import write_text
from qa.data.examples import Example
from qa.decoding.scoring import Candidates
from qa.evaluation.answering import predictions, scoring_for
from qa.evaluation.comparison import bootstrap_interval, question_scores
from qa.training.validation import Validation

logger = logging.getLogger(__name__)
FEWEST_FOR_AN_INTERVAL = 20  # questions; with fewer, a bootstrap is too sure of itself
FEWEST_TO_RULE_OUT_A_GAIN = 200


class ValidationWithStart(Validation):
    """Also keeps each question's scores under the starting reader and the best one, in a file that outlasts a restart.

    A run that did not start from a reader is not validated at step 0, and keeps nothing.
    """

    @property
    def _path(self) -> Path:
        return self.run.path / "before_after.json"

    def __call__(self, step: int) -> dict[str, float]:
        self._found: dict[str, list[Candidates]] = {}
        row = super().__call__(step)
        if self.best["step"] == step and (step == 0 or self._path.exists()):
            after = {name: self._question_scores(name) for name in self.dev}
            before = json.loads(self._path.read_bytes())["before"] if step else after
            write_text(self._path, json.dumps({"step": step, "before": before, "after": after}))
        return row

    def _read(self, examples: Sequence[Example]) -> list[Candidates]:
        found = super()._read(examples)
        self._found |= {name: found for name, dev in self.dev.items() if dev is examples}
        return found

    def _question_scores(self, name: str) -> list[list[float]]:
        examples = self.dev[name]
        answers = predictions(examples, self._found[name], scoring_for(examples, self.reader.scoring))
        return question_scores(examples, answers).tolist()

    def log_gain(self) -> None:
        kept = json.loads(self._path.read_bytes()) if self._path.exists() else {}
        if kept.get("step") != self.best["step"]:
            return
        for name in kept["before"]:
            log_gain(name, np.array(kept["before"][name]), np.array(kept["after"][name]))
        if not kept["step"]:
            logger.info("No step beat the starting reader, so that is the one that is kept.")


def log_gain(name: str, before: np.ndarray, after: np.ndarray) -> None:
    """Log the change between two `question_scores` of one validation set, and warn if it could be chance."""
    changes = (after - before)[:, 1]
    low, high = bootstrap_interval(changes)
    logger.info(
        "Validation on %s, before fine-tuning: EM %.1f, F1 %.1f; after: EM %.1f, F1 %.1f. "
        "The change in F1 is %+.1f, with a 95%% interval from %+.1f to %+.1f.",
        *(name, *before.mean(axis=0), *after.mean(axis=0), changes.mean(), low, high),
    )
    if changes.any():
        is_unclear = low <= 0 <= high or len(changes) < FEWEST_FOR_AN_INTERVAL
    else:
        is_unclear = len(changes) < FEWEST_TO_RULE_OUT_A_GAIN
    if is_unclear:
        logger.warning(
            "With %d questions, the validation set is too small to tell whether fine-tuning helped. "
            "Label more, and name them with --dev_path.",
            len(changes),
        )
