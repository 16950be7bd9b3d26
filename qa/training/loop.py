"""The training loop."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

import tensorflow as tf

from qa.core.errors import InputError
from qa.core.files import StrPath, expand_home
from qa.core.progress import progress_bar
from qa.data.pipeline import training_pipeline
from qa.settings import ReaderSettings, TrainingSettings
from qa.settings.base import Value
from qa.training.checkpoints import Checkpoints
from qa.training.devices import Devices
from qa.training.job import Job, prepare_job
from qa.training.metrics import Metrics
from qa.training.run_folder import RunFolder
from qa.training.step import TrainingStep

logger = logging.getLogger(__name__)


def train(train_dir: StrPath, **settings: Value | StrPath | Sequence[StrPath]) -> Path:
    """Train a reader in the folder `train_dir`, or resume the run that is there. Return its best checkpoint.

    Args:
        settings: fields of `ReaderSettings` and `TrainingSettings`, which are the command line's flags.

    Example:
        >>> reader = qa.Reader.load(qa.train("runs/mine", init_from="bundled", train_path="labels.csv"))
    """
    given = {name: _checked(name, value) for name, value in settings.items()}
    devices = Devices(TrainingSettings.of(given).strategy)
    run = RunFolder(Path(train_dir).expanduser(), devices.chief)
    with run.claimed():
        with devices.strategy.scope():
            job = prepare_job(run, given, devices.default_precision())
            training_step = TrainingStep(job.reader.network, job.settings, job.schedule, devices)
        if job.settings.deterministic:
            tf.config.experimental.enable_op_determinism()
        logger.info("Training %s on %s in %s.", job.name, devices, job.settings.precision)
        _run(job, run, training_step, devices)
    return run.best_path


def _checked(name: str, value: object) -> Value:
    """A setting in its own type, with any "~" of a path expanded."""
    declared = ReaderSettings.declared() | TrainingSettings.declared()
    if name not in declared:
        raise InputError(f"There is no setting called {name!r}.")
    typed = declared[name].checked(name, value)
    if isinstance(typed, tuple):
        return tuple(map(expand_home, typed))
    return expand_home(typed) if isinstance(typed, str) else typed


def _run(job: Job, run: RunFolder, training_step: TrainingStep, devices: Devices) -> None:
    settings, variables = job.settings, training_step.variables()
    checkpoints = Checkpoints(run.checkpoint_path, settings.keep)
    step, seconds = checkpoints.restore(variables)
    if devices.total(step) != step * devices.total(1):
        raise InputError(f"The workers resume from different steps. They must all see the same {run.path}.")
    if step:
        logger.info("Resuming from step %d.", step)
    if run.chief:
        checkpoints.set_aside_after(step)
    run.save_flags(job.flags)
    metrics = Metrics(run, step)

    def validate() -> dict[str, float]:
        with training_step.average.applied():
            return job.validation(step) if run.chief else {}

    def out_of_patience() -> bool:
        return bool(devices.total(run.chief and job.out_of_patience(step)))

    if run.chief and job.is_validation_due(step) and not metrics.validated(step):  # at step 0, or cut short by a kill
        metrics.write(step, **validate())

    with (
        training_pipeline(job.batches, step, devices.local, devices.count) as batches,
        progress_bar(initial=step, total=job.last_step, unit="step", disable=not run.chief) as bar,
        _stop_signals() as signals,
    ):
        as_graph = tf.function(training_step, input_signature=[batches.element_spec], autograph=False)
        take_step = training_step if settings.eager else as_graph
        stop = step >= job.last_step or out_of_patience()
        while not stop:
            began = time.perf_counter()
            figures = {name: float(value) for name, value in take_step(next(batches)).items()}
            _check_finite(figures, step, settings.precision)
            step, took = step + 1, time.perf_counter() - began
            seconds += took
            metrics.add(figures, job.batches.questions_per_step, took)
            bar.set_postfix(loss=f"{figures['loss']:.3f}", refresh=False)
            bar.update()

            stop = step >= job.last_step or bool(devices.total(len(signals)))
            validates = stop or job.is_validation_due(step)
            if run.chief and (validates or step % settings.save_every == 0):  # never a best reader without its state
                checkpoints.save(variables, step, seconds)
            scores = validate() if validates else {}
            if scores or step % settings.print_every == 0:
                progress = {"epoch": step / job.batches.steps_per_epoch, "training_seconds": seconds}
                metrics.write(step, learning_rate=float(job.schedule(step - 1)), **progress, **scores)
            if validates and not stop and (stop := out_of_patience()):
                logger.info("Stopping early: %d validations brought no better F1.", settings.patience)

    if run.chief:
        logger.info("The best validation F1 is %(f1).2f, at step %(step)d.", job.validation.best)
        job.validation.log_gain()
    devices.total(0)  # no worker leaves before the chief is done
    if signals:
        signal.raise_signal(signals[0])


def _check_finite(figures: dict[str, float], step: int, precision: str) -> None:
    if precision == "mixed_float16" and not math.isfinite(figures["gradient_norm"]):
        del figures["gradient_norm"]  # an overflow, for which loss scaling has skipped the step
    for name, value in figures.items():
        if not math.isfinite(value):
            raise InputError(
                f"The {name.replace('_', ' ')} became {'NaN' if math.isnan(value) else 'infinite'} at step {step + 1}. "
                "The checkpoints are from before that. Try a lower --learning_rate, or --precision=float32."
            )


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM, so that the loop can save before it stops. A second signal acts at once."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def note(number: int, frame: FrameType | None) -> None:
        received.append(number)
        restore()

    for number in numbers:
        signal.signal(number, note)
    try:
        yield received
    finally:
        restore()
