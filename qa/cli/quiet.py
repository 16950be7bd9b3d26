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
NO_INTEGERS = re.compile(rb"^.*oneDNN supports DT_INT32 only.*\n", re.M)


def start_keras() -> None:
    """Import Keras. What that writes to standard error comes out afterwards, less the informational lines."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    with _without(CHATTER):
        import_keras()


def settle_tensorflow(run_an_operation: bool) -> None:
    """For a user's script that has imported TensorFlow, after which no log level can be set.

    On a CPU, TensorFlow logs two harmless errors, once each: at its search for a GPU, and at its first transposition of
    integers. Have those happen here, unseen.
    """
    if may_have_gpu():
        return
    import tensorflow as tf

    with _without(CHATTER, NO_GPU, NO_INTEGERS):
        tf.config.list_physical_devices()
        if run_an_operation:
            tf.transpose(tf.constant([[1, 2], [3, 4]]))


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
