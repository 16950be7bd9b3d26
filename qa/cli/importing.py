"""--import: the user's own Python files, which register encoders."""

import importlib.util
import sys
from pathlib import Path

from absl.flags import FlagValues

from qa.cli.outputs import OUTPUTS
from qa.cli.quiet import start_keras
from qa.core.errors import InputError
from qa.core.files import check_output, expand_home


def import_files(flags: FlagValues) -> None:
    """Run each file as a module, once Keras has started quietly. Like a script, it can import the files beside it."""
    paths = [Path(expand_home(name)) for name in flags["import"].value or []]
    if flags.mode in OUTPUTS:
        check_output(str(flags[OUTPUTS[flags.mode]].value), paths)
    for path in paths:
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"--import needs a Python file, such as my_encoder.py, and there is none at {path}.")
        start_keras()
        _import(path.absolute())


def _import(path: Path) -> None:
    sys.path.append(str(path.parent))
    found = importlib.util.find_spec(path.stem) if path.stem.isidentifier() else None
    if found and found.origin and Path(found.origin) == path:
        importlib.import_module(path.stem)  # once only, even if another of the files imports it too
        return
    # Its name is another module's, as with test.py, or cannot be a module's.
    spec = importlib.util.spec_from_file_location(f"imported_{path.stem}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
