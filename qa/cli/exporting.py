"""--mode=export."""

import sys

from absl.flags import FlagValues

import qa
from qa.cli.quiet import start_keras
from qa.cli.readers import load_reader, require_extra
from qa.core.errors import InputError


def export(flags: FlagValues) -> None:
    if not flags.export_dir:
        raise InputError("--mode=export needs --export_dir.")
    if sys.platform == "win32":
        raise InputError("--mode=export needs TensorFlow Text, which has no build for Windows. Export under WSL.")
    require_extra("export", "tensorflow_text")
    start_keras()
    reader = load_reader(flags)
    if not isinstance(reader, qa.Reader):
        raise InputError("An ensemble cannot be exported: give --ckpt_load_dir once.")
    from qa.export import export as export_reader

    export_reader(reader, flags.export_dir)
    print(flags.export_dir)
