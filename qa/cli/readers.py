"""The reader, the run folder and the examples that the flags name."""

import dataclasses
import importlib.util
import math
from pathlib import Path
from typing import TYPE_CHECKING

from absl.flags import FlagValues

import qa
from qa.cli.flags import given
from qa.data import Example, load_examples
from qa.errors import InputError
from qa.settings import ReaderSettings, TrainingSettings

if TYPE_CHECKING:
    from qa.reader import Answerer


def run_folder(flags: FlagValues) -> Path | None:
    if flags.train_dir:
        return Path(flags.train_dir)
    return Path("experiments", flags.experiment_name) if flags.experiment_name else None


def reader_names(flags: FlagValues) -> list[str]:
    return flags.ckpt_load_dir or [str(run_folder(flags) or "bundled")]


def load_reader(flags: FlagValues) -> "Answerer":
    precision = "float32" if flags.precision in (None, "auto") else flags.precision
    readers = [
        qa.Reader.load(name, precision=precision, **given(flags, ReaderSettings)) for name in reader_names(flags)
    ]
    reader = readers[0] if len(readers) == 1 else qa.Ensemble(readers)
    if flags.no_answer_threshold is not None:
        if math.isnan(flags.no_answer_threshold):
            raise InputError("--no_answer_threshold must be a number.")
        reader.scoring = dataclasses.replace(reader.scoring, threshold=flags.no_answer_threshold)
    return reader


def load_questions(flags: FlagValues) -> list[Example]:
    """Those of --json_in_path, or else the dev set."""
    if path := flags.json_in_path or flags.dev_path:
        return load_examples(path)
    from qa.data.downloads import squad_path

    settings = TrainingSettings(**given(flags, TrainingSettings))
    return load_examples(squad_path(settings.data_dir, "dev", settings.squad_version))


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise InputError(f"--mode={extra} needs SpanQA's '{extra}' extra. In a checkout: pip install '.[{extra}]'")
