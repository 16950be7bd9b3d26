"""A run's folder: its lock, its flags, its log and its metrics."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import filelock

from qa.checkpoints.run_files import BEST_CHECKPOINT, METRICS
from qa.checkpoints.saved import FORMAT_VERSION, MANIFEST, SavedReader, check_format
from qa.core.errors import InputError
from qa.core.files import write_text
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
                    for leftover in folder.glob(".*.part"):  # of a save that was killed
                        leftover.unlink()
                handler = stack.enter_context(closing(logging.FileHandler(self.path / "log.txt", encoding="utf-8")))
                handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
                package = logging.getLogger("qa")
                stack.callback(package.setLevel, package.level)
                stack.callback(package.removeHandler, handler)
                package.addHandler(handler)
                package.setLevel(logging.INFO)
            yield

    def best(self) -> SavedReader | None:
        return SavedReader(self.best_path) if (self.best_path / MANIFEST).exists() else None

    def saved_flags(self) -> dict[str, Any]:
        """The flags of the run that is here; none if it has saved nothing yet, and so has nothing to lose."""
        started = Checkpoints(self.checkpoint_path).paths() or self.best()
        if not started and not (self.path / "flags.json").exists() and not self.metrics_path.exists():
            return {}
        try:
            flags = json.loads((self.path / "flags.json").read_bytes())
            check_format(flags["format_version"], self.path)
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise InputError(f"{self.path} holds a run, but no flags.json of SpanQA's. Name another folder.") from error
        return flags if started else {}

    def save_flags(self, flags: dict[str, Any]) -> None:
        if self.chief:
            write_text(
                self.path / "flags.json", json.dumps({"format_version": FORMAT_VERSION, **flags}, indent=2) + "\n"
            )
