"""Train any preset under JAX, with Keras's own `fit`. TensorFlow need not be installed.

    python experiments/train_jax.py --model=minilm --train_dir=runs/minilm --precision=mixed_bfloat16

It takes the flags of --mode=train and writes the same `best_checkpoint/`, which answers alike on either backend.
It does not resume, so it refuses a folder that already holds a run.
"""

import os

os.environ["KERAS_BACKEND"] = "jax"

import itertools
import json
import logging
import sys
from typing import Any

import keras

from qa.cli import flags, readers, terminal
from qa.core.errors import InputError
from qa.settings import ReaderSettings, TrainingSettings
from qa.training.job import Job, prepare_job
from qa.training.losses import l2_penalty, span_loss
from qa.training.optimizers import build_optimizer
from qa.training.run_folder import RunFolder

PAD_TO = 64  # JAX compiles each shape, so there should be few
logger = logging.getLogger("qa.train_jax")


class Learner(keras.Model):
    """The reader's network, with the loss of the TensorFlow loop."""

    def __init__(self, job: Job) -> None:
        super().__init__()
        self.network, self.l2, self.built = job.reader.network, job.settings.l2, True

    def call(self, batch: Any, training: bool | None = None) -> Any:
        return self.network(batch, training=training)

    def compute_loss(self, x: Any = None, y: Any = None, y_pred: Any = None, sample_weight: Any = None) -> Any:
        return span_loss(y_pred, x) + l2_penalty(self.network, self.l2)


def train(job: Job, run: RunFolder) -> None:
    settings, step = job.settings, 0
    average = {"use_ema": True, "ema_momentum": settings.ema_decay} if settings.ema_decay else {}
    learner = Learner(job)
    optimizer = build_optimizer(learner, job.schedule, global_clipnorm=settings.max_gradient_norm or None, **average)
    learner.compile(optimizer, auto_scale_loss=False)
    if job.fine_tunes:
        job.validation(0)
    while step < job.last_step and not job.out_of_patience(step):
        count = int(min(job.eval_every, job.last_step - step))
        batches = ((job.batches.batch(rows),) for rows in itertools.islice(job.batches.steps(step), count))
        latest = KeepWeights()  # `fit` ends by putting the moving average in their place
        history = learner.fit(batches, steps_per_epoch=count, shuffle=False, verbose=0, callbacks=[latest]).history
        step += count
        row = {"step": step, "loss": history["loss"][-1], **job.validation(step)}
        learner.set_weights(latest.weights)
        logger.info("%s", row)
        with run.metrics_path.open("a") as file:
            print(json.dumps(row), file=file)


class KeepWeights(keras.callbacks.Callback):
    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.weights = self.model.get_weights()


def main() -> None:
    values = flags.parse(sys.argv[1:])
    folder = readers.run_folder(values)
    if folder is None or values.strategy not in (None, "single") or RunFolder(folder).saved_flags():
        raise InputError("Give a new --train_dir or --experiment_name, and no --strategy.")
    run = RunFolder(folder)
    with terminal.logging_to_stderr(), run.claimed():
        job = prepare_job(run, flags.given(values, ReaderSettings, TrainingSettings), "mixed_bfloat16", PAD_TO)
        logger.info("Training on %s in %s.", keras.distribution.list_devices()[0], job.settings.precision)
        run.save_flags(job.flags)
        train(job, run)
    print(run.best_path)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"Error: {error}")
