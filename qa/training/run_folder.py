"""A run's folder: its lock, its flags, its log and its metrics."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import filelock

from qa.checkpoints.manifest import FORMAT_VERSION, MANIFEST
from qa.checkpoints.run_files import BEST_CHECKPOINT, FLAGS, METRICS, read_flags, read_metrics
from qa.checkpoints.saved import SavedReader
from qa.core.errors import InputError
from qa.core.files import SCRATCH, write_text
from qa.settings.base import Values
from qa.training.checkpoints import Checkpoints


class RunFolder:
    """Only the `chief` of several workers writes."""

    def __init__(self, path: Path, chief: bool = True) -> None:
        self.path, self.chief = path, chief
        self.best_path, self.checkpoint_path = path / BEST_CHECKPOINT, path / "checkpoints"
        self.metrics_path = path / METRICS

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other processes, and copy the package's log into it."""
        with ExitStack() as stack:
            if (self.path / MANIFEST).exists() and not (self.path / FLAGS).exists():
                raise InputError(
                    f"{self.path} holds a saved reader, which would hide the run's. Name another --train_dir."
                )
            if self.chief:
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(filelock.FileLock(self.path / ".lock", timeout=0))
                except filelock.Timeout:
                    raise InputError(f"Another process is training in {self.path}.") from None
                for folder in (self.checkpoint_path, self.best_path):
                    for leftover in folder.glob(SCRATCH):  # of a save that was killed
                        leftover.unlink()
                stack.enter_context(_logging_to(self.path / "log.txt"))
            yield

    def best(self) -> SavedReader | None:
        return SavedReader(self.best_path) if (self.best_path / MANIFEST).exists() else None

    def saved_flags(self) -> Values:
        """The flags of the run that is here; none if it has saved nothing yet, and so has nothing to lose."""
        started = Checkpoints(self.checkpoint_path).paths() or self.best()
        if not started and not (self.path / FLAGS).exists() and not self.metrics_path.exists():
            return {}
        flags = read_flags(self.path)
        if not Checkpoints(self.checkpoint_path).paths() and self._has_results():
            raise InputError(
                f"{self.path} holds the results of a run, but no checkpoint to resume from, and starting again would "
                "replace them. Name a new --train_dir, and give this folder as --init_from to go on from its reader."
            )
        return flags if started else {}

    def _has_results(self) -> bool:
        """Whether it was validated after any training. Each such validation comes after a checkpoint."""
        best = self.best()
        validated = [row["step"] for row in read_metrics(self.metrics_path) if "dev_f1" in row]
        return any(validated) or bool(best and best.manifest.validation and best.manifest.validation["step"])

    def save_flags(self, flags: Values) -> None:
        if self.chief:
            write_text(self.path / FLAGS, json.dumps({"format_version": FORMAT_VERSION, **flags}, indent=2) + "\n")


class _AsBefore(logging.Handler):
    """Passes records on to the program's own handlers."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger().handle(record)


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Write all of the package's notices to a file. The program's handlers get only those that they got before."""
    package = logging.getLogger("qa")
    level, propagate = package.level, package.propagate
    with closing(logging.FileHandler(path, encoding="utf-8")) as file:
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        handlers = [file, _AsBefore(package.getEffectiveLevel())] if propagate else [file]
        package.setLevel(min(logging.INFO, package.getEffectiveLevel()))
        package.propagate = False
        for handler in handlers:
            package.addHandler(handler)
        try:
            yield
        finally:
            for handler in handlers:
                package.removeHandler(handler)
            package.setLevel(level)
            package.propagate = propagate
