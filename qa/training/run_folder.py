"""A run's folder: its lock, its flags, its log and its metrics."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import filelock

from qa.checkpoints.manifest import FORMAT_VERSION, MANIFEST, too_new
from qa.checkpoints.run_files import BEST_CHECKPOINT, METRICS, read_metrics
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
            if self.chief:
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(filelock.FileLock(self.path / ".lock", timeout=0))
                except filelock.Timeout:
                    raise InputError(f"Another process is training in {self.path}.") from None
                for folder in (self.checkpoint_path, self.best_path):
                    for leftover in folder.glob(SCRATCH):  # of a save that was killed
                        leftover.unlink()
                handler = stack.enter_context(closing(logging.FileHandler(self.path / "log.txt", encoding="utf-8")))
                handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
                package = logging.getLogger("qa")
                if not package.hasHandlers() and logging.lastResort:  # a handler of ours would hide the warnings
                    stack.callback(package.removeHandler, logging.lastResort)
                    package.addHandler(logging.lastResort)
                stack.callback(package.setLevel, package.level)
                stack.callback(package.removeHandler, handler)
                package.addHandler(handler)
                package.setLevel(logging.INFO)
            yield

    def best(self) -> SavedReader | None:
        return SavedReader(self.best_path) if (self.best_path / MANIFEST).exists() else None

    def saved_flags(self) -> Values:
        """The flags of the run that is here; none if it has saved nothing yet, and so has nothing to lose."""
        started = Checkpoints(self.checkpoint_path).paths() or self.best()
        if not started and not (self.path / "flags.json").exists() and not self.metrics_path.exists():
            return {}
        try:
            flags = json.loads((self.path / "flags.json").read_bytes())
            if flags["format_version"] > FORMAT_VERSION:
                raise too_new(flags["format_version"], self.path)
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise InputError(f"{self.path} holds a run, but no flags.json of SpanQA's. Name another folder.") from error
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
            write_text(
                self.path / "flags.json", json.dumps({"format_version": FORMAT_VERSION, **flags}, indent=2) + "\n"
            )
