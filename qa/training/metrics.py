"""Recording a run's metrics, in `metrics.jsonl`, TensorBoard and the log."""

import json
import logging
from collections import defaultdict

import tensorflow as tf

from qa.checkpoints.run_files import read_metrics
from qa.core.files import write_text
from qa.training.run_folder import RunFolder

logger = logging.getLogger(__name__)


class Metrics:
    """Collects each step's figures until `write` averages them into a row. Rows after `first_step` are dropped."""

    def __init__(self, run: RunFolder, first_step: int) -> None:
        self.run = run
        self._figures: dict[str, list[float]] = defaultdict(list)
        self._questions = self._seconds = 0.0
        if run.chief:
            rows = [row for row in read_metrics(run.metrics_path) if row["step"] <= first_step and first_step]
            write_text(run.metrics_path, "".join(json.dumps(row) + "\n" for row in rows))
            self._board = tf.summary.create_file_writer(str(run.path))

    def validated(self, step: int) -> bool:
        return any(row["step"] == step and "dev_f1" in row for row in read_metrics(self.run.metrics_path))

    def add(self, figures: dict[str, float], questions: float, seconds: float) -> None:
        for name, value in figures.items():
            self._figures[name].append(value)
        self._questions += questions
        self._seconds += seconds

    def write(self, step: int, **others: float) -> None:
        row = {name: sum(values) / len(values) for name, values in self._figures.items()}
        if self._seconds:
            row["examples_per_second"] = self._questions / self._seconds
        row |= others
        self._figures.clear()
        self._questions = self._seconds = 0.0
        if not self.run.chief:
            return
        logger.info("step %d: %s", step, ", ".join(f"{name} {value:.4g}" for name, value in row.items()))
        with self.run.metrics_path.open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, **row}), file=file)
        with self._board.as_default(step):
            for name, value in row.items():
                tf.summary.scalar(name, value)
        self._board.flush()
