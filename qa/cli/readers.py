"""The reader, the run folder and the examples that the flags name."""

import dataclasses
import importlib.util
import json
import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl.flags import FlagValues

import qa
from qa.cli.flags import given
from qa.core.errors import InputError
from qa.settings import ReaderSettings, TrainingSettings

if TYPE_CHECKING:
    from qa.reading.reader import Answerer

logger = logging.getLogger(__name__)
DATA_SETTINGS = ("data_dir", "squad_version", "train_path", "dev_path")


def run_folder(flags: FlagValues) -> Path | None:
    if flags.train_dir:
        return Path(flags.train_dir)
    return Path("experiments", flags.experiment_name) if flags.experiment_name else None


def reader_names(flags: FlagValues) -> list[str]:
    return flags.ckpt_load_dir or [str(folder.absolute()) if (folder := run_folder(flags)) else "bundled"]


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


def questions_path(flags: FlagValues) -> Path:
    """--json_in_path, or else the dev set: that of the flags, or if they name none, that of the run."""
    if flags.json_in_path:
        return Path(flags.json_in_path)
    chosen: dict[str, Any] = {name: flags[name].value for name in DATA_SETTINGS if flags[name].present}
    if (folder := run_folder(flags)) and (folder / "flags.json").is_file():
        saved = json.loads((folder / "flags.json").read_bytes())
        chosen = {
            name: saved[name] for name in (DATA_SETTINGS[:2] if chosen else DATA_SETTINGS) if name in saved
        } | chosen
    settings = TrainingSettings(**chosen)
    if settings.train_path and not settings.dev_path:
        raise InputError(f"There is no dev set beside {settings.train_path}. Name the questions with --json_in_path.")
    from qa.data.downloads import squad_path

    path = Path(settings.dev_path or squad_path(settings.data_dir, "dev", settings.squad_version))
    logger.info("Reading the questions of %s.", path)
    return path


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise InputError(f"--mode={extra} needs SpanQA's '{extra}' extra. In a checkout: pip install '.[{extra}]'")
