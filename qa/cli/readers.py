"""The reader, the run folder and the examples that the flags name."""

import importlib.util
import logging
from pathlib import Path

from absl.flags import FlagValues

from qa.checkpoints.checkpoint import require_head
from qa.checkpoints.run_files import FLAGS, read_flags
from qa.checkpoints.sources import open_source
from qa.cli.flags import given
from qa.cli.quiet import start_keras
from qa.core.errors import InputError
from qa.core.frameworks import may_have_gpu
from qa.reading.ensemble import Ensemble
from qa.reading.reader import Answerer, Reader
from qa.settings import ReaderSettings, TrainingSettings
from qa.settings.base import Values

logger = logging.getLogger(__name__)
DATA_SETTINGS = ("data_dir", "squad_version", "train_path", "dev_path")


def run_folder(flags: FlagValues) -> Path | None:
    if flags.train_dir:
        return Path(flags.train_dir)
    return Path("experiments", flags.experiment_name) if flags.experiment_name else None


def reader_names(flags: FlagValues) -> list[str]:
    return flags.ckpt_load_dir or [str(folder.absolute()) if (folder := run_folder(flags)) else "bundled"]


def load_reader(flags: FlagValues) -> Answerer:
    readers = [load_one_reader(name, flags) for name in reader_names(flags)]
    reader = readers[0] if len(readers) == 1 else Ensemble(readers)
    reader.scoring = reader.scoring.overridden(flags.no_answer_threshold, flags.min_score)
    return reader


def load_one_reader(name: str, flags: FlagValues) -> Reader:
    checkpoint, precision = open_source(name), flags.precision or "auto"
    require_head(checkpoint, name)  # before Keras takes seconds to start
    surely_int8 = precision == "int8" or (precision == "auto" and not may_have_gpu())
    if checkpoint.settings.kind == "word" or not surely_int8:
        start_keras()
    threshold, changes = flags.no_answer_threshold, given(flags, ReaderSettings)
    return Reader.load(checkpoint, precision=precision, no_answer_threshold=threshold, **changes)  # type: ignore[arg-type]


def questions_path(flags: FlagValues) -> Path:
    """--json_in_path, or else the first dev set: that of the flags, or if they name none, that of the run."""
    if flags.json_in_path:
        return Path(flags.json_in_path)
    chosen: Values = {name: value for name in DATA_SETTINGS if (value := flags[name].value) is not None}
    if (folder := run_folder(flags)) and (folder / FLAGS).is_file():
        saved = read_flags(folder)
        inherited = DATA_SETTINGS[:2] if chosen else DATA_SETTINGS
        chosen = {name: saved[name] for name in inherited if name in saved} | chosen
    settings = TrainingSettings.of(chosen)
    if settings.train_path and not settings.dev_path:
        raise InputError(
            f"There is no dev set beside {settings.train_path[0]}. Name the questions with --json_in_path."
        )
    from qa.data.downloads import squad_path

    path = Path(
        settings.dev_path[0] if settings.dev_path else squad_path(settings.data_dir, "dev", settings.squad_version)
    )
    logger.info("Reading the questions of %s.", path)
    return path


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(importlib.util.find_spec, modules)):
        raise InputError(f"--mode={extra} needs SpanQA's '{extra}' extra. In a checkout: pip install '.[{extra}]'")
