"""The rule for every mode: no command replaces a file that it reads, or that its flags name as an input."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from absl.flags import FlagValues

from qa.checkpoints.run_files import FLAGS, METRICS, read_flags
from qa.checkpoints.sources import BUNDLED, source_files
from qa.cli.readers import run_folder
from qa.core.errors import InputError
from qa.core.files import check_output, expand_home
from qa.data.formats.course import course_files
from qa.settings import TrainingSettings

OUTPUTS = {"official_eval": "json_out_path", "report": "report_path"}
DATA = ("json_in_path", "predictions_path", "context_path", "train_path", "dev_path", "glove_path")
READERS = ("ckpt_load_dir", "init_from", "teacher", "baseline")
IN_DATA_DIR = ("train-v*.json", "dev-v*.json", "glove.*")
FLAG_FILE = re.compile(r"^\s*--?flagfile(?:=|\n)(.+?)\s*$", re.M)


def protect_inputs(flags: FlagValues, arguments: list[str]) -> None:
    """Refuse a command whose output is one of its inputs."""
    if flags.mode in OUTPUTS:
        check_output(str(flags[OUTPUTS[flags.mode]].value), _inputs(flags, arguments))
    elif flags.mode == "train" and (run := run_folder(flags)):
        named = [*_flag_files("\n".join(arguments)), *_values(flags, DATA)]
        for name in (FLAGS, METRICS, "log.txt"):
            check_output(run / name, named)


def _inputs(flags: FlagValues, arguments: list[str]) -> Iterator[Path | str]:
    yield from _flag_files("\n".join(arguments))
    data, data_dirs = list(_values(flags, DATA)), [flags.data_dir or TrainingSettings.data_dir]
    for reader in (BUNDLED, *_values(flags, READERS), run_folder(flags) or BUNDLED):
        for path in source_files(reader):
            yield path
            if path.name == FLAGS:
                with contextlib.suppress(InputError):  # a reader answers without its run's flags
                    run = TrainingSettings.of(read_flags(path.parent))
                    data += [*run.train_path, *run.dev_path, run.glove_path]
                    data_dirs.append(run.data_dir)
    for name in filter(None, data):
        yield name
        yield from course_files(Path(name))
    yield from (path for folder in data_dirs for pattern in IN_DATA_DIR for path in Path(folder).glob(pattern))


def _values(flags: FlagValues, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        value = flags[name].value or []
        yield from [value] if isinstance(value, str) else value


def _flag_files(lines: str, outer: frozenset[str] = frozenset()) -> Iterator[str]:
    """Those that the lines name, and those that these name in turn."""
    for name in map(expand_home, FLAG_FILE.findall(lines)):
        if name not in outer and Path(name).is_file():
            yield name
            yield from _flag_files(Path(name).read_text(errors="replace"), outer | {name})
