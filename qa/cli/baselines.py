"""--baseline, and what makes a comparison unfair."""

import contextlib
import logging
from pathlib import Path

from absl.flags import FlagValues

from qa.checkpoints.run_files import BEST_CHECKPOINT, read_flags
from qa.checkpoints.sources import open_source
from qa.cli.flags import given, parse
from qa.cli.readers import load_one_reader, reader_names
from qa.core.errors import InputError
from qa.reading.reader import Reader
from qa.settings import ReaderSettings

logger = logging.getLogger(__name__)


def load_baseline(flags: FlagValues) -> Reader | None:
    """The reader that --baseline names. Of the flags that change how a reader answers, it takes those that it can."""
    if flags.baseline is None:
        return None
    if not flags.baseline:
        raise InputError("--baseline is empty. Name a run folder, a saved reader, hf://org/name or 'bundled'.")
    settings, fitting = open_source(flags.baseline).settings, []
    for name, value in given(flags, ReaderSettings).items():
        with contextlib.suppress(InputError):
            settings = settings.adjusted({name: value})
            fitting.append(f"--{name}={value}")
    if flags.precision and (flags.precision, settings.kind) != ("int8", "word"):
        fitting.append(f"--precision={flags.precision}")
    reader = load_one_reader(flags.baseline, parse(fitting))
    reader.scoring = reader.scoring.overridden(flags.no_answer_threshold, flags.min_score)
    return reader


def run_of(reader: str) -> Path:
    """The folder that would hold the flags and metrics of the reader of this name."""
    folder = Path(reader).expanduser()
    return folder.absolute().parent if folder.name == BEST_CHECKPOINT else folder


def warn_of_edited_encoders(flags: FlagValues) -> None:
    """A reader holds weights and no code, so it runs on whatever its encoder has become. Load the readers first."""
    names = ([] if flags.predictions_path else reader_names(flags)) + ([flags.baseline] if flags.baseline else [])
    for name in names:
        try:
            saved = read_flags(run_of(name))
        except InputError:
            continue  # a reader needs no run around it
        if saved.get("encoder_code"):
            from qa.models.encoders.own_code import was_edited

            if was_edited(str(saved["encoder"]), str(saved["encoder_code"])):
                logger.warning(
                    "The encoder %s has been edited since %s was trained, so these are scores of old weights in new "
                    "code. To compare two versions, register each under its own name.",
                    *(saved["encoder"], name),
                )
