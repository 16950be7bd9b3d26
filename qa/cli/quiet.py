"""Starting TensorFlow without its informational lines, some of which come before any setting can silence them."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from qa.core.frameworks import import_keras, may_have_gpu

CHATTER = re.compile(rb"^(WARNING: All log messages before absl::InitializeLog|I\d{4} [\d:.]+ +\d+ \S+\]).*\n", re.M)
NO_GPU = re.compile(rb"^.*failed call to cuInit.*\n(=== Source Location Trace.*\n(\S+:\d+\n)*\n?)?", re.M)


def start_keras() -> None:
    """Import Keras. What that writes to standard error comes out afterwards, less the informational lines."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    started = sys.modules.get("tensorflow")  # as by a user's script, in which case the log level comes too late
    with _without(CHATTER):
        import_keras()
    if started and not may_have_gpu():
        with _without(CHATTER, NO_GPU):
            started.config.list_physical_devices()  # the search for a GPU fails only once, so let that happen here


@contextmanager
def _without(*patterns: re.Pattern[bytes]) -> Iterator[None]:
    """Hold back standard error during the block, then write what the patterns leave of it."""
    if sys.stderr is None:
        yield
        return
    sys.stderr.flush()
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original.fileno(), 2)
            held.seek(0)
            text = held.read()
            for pattern in patterns:
                text = pattern.sub(b"", text)
            original.write(text)
