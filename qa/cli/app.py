"""From arguments to a mode, and from a user's mistake to one clear line."""

import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence

from qa import __version__
from qa.cli import terminal
from qa.cli.flags import help_text, parse
from qa.core.errors import InputError

# The module of each mode, which is imported only when it is needed. Its function has the mode's name.
MODULES = {
    "train": "training",
    "eval": "evaluation",
    "official_eval": "evaluation",
    "show_examples": "evaluation",
    "report": "reporting",
    "predict": "prediction",
    "export": "exporting",
    "serve": "serving",
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, on `sys.argv` by default."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks some of a passage's letters
    try:
        flags = parse(arguments)
        if flags.help or not arguments:
            print(help_text(flags))
            return
        if flags.version:
            print(f"spanqa {__version__}")
            return
        if flags.mode in ("train", "official_eval", "report"):  # the others write no file, or guard their own folder
            importlib.import_module("qa.cli.outputs").protect_inputs(flags, arguments)
        if sys.modules.get("tensorflow"):  # workers must join their cluster before any operation runs
            importlib.import_module("qa.cli.quiet").settle_tensorflow(run_an_operation=flags.strategy != "multi_worker")
        with terminal.logging_to_stderr():
            if flags["import"].value:
                importlib.import_module("qa.cli.importing").import_files(flags)
            getattr(importlib.import_module(f"qa.cli.{MODULES[flags.mode]}"), flags.mode)(flags)
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {terminal.printable(str(error))}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
