"""Importing TensorFlow without the lines that it prints before any setting can silence them."""

import importlib
import os
import re
import sys
import tempfile
import threading
from types import ModuleType

CHATTER = re.compile(rb"^(WARNING: All log messages before absl::InitializeLog|I\d{4} [\d:.]+ +\d+ \S+\]).*\n", re.M)
_ONE_AT_A_TIME = threading.RLock()  # threads that overlapped would restore each other's stand-in


def import_quietly(name: str) -> ModuleType:
    """Import a module. What it writes to standard error comes out afterwards, less the informational lines."""
    if "keras" in sys.modules or sys.stderr is None:
        return importlib.import_module(name)
    sys.stderr.flush()
    with _ONE_AT_A_TIME, tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(held.fileno(), 2)
        try:
            return importlib.import_module(name)
        finally:
            os.dup2(original.fileno(), 2)
            held.seek(0)
            original.write(CHATTER.sub(b"", held.read()))
