"""--mode=train."""

from absl.flags import FlagValues

import qa
from qa.cli.flags import given
from qa.cli.quiet import start_keras
from qa.cli.readers import run_folder
from qa.core.errors import InputError
from qa.settings import ReaderSettings, TrainingSettings


def train(flags: FlagValues) -> None:
    folder = run_folder(flags)
    if folder is None:
        raise InputError("Training needs --experiment_name or --train_dir. For the other modes, see --help.")
    start_keras()
    print(qa.train(folder, **given(flags, ReaderSettings, TrainingSettings)))
