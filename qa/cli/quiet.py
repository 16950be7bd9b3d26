"""Starting TensorFlow without its informational lines, some of which come before any setting can silence them."""

import os
import re
import sys
import tempfile

from qa.core.frameworks import import_keras

CHATTER = re.compile(rb"^(WARNING: All log messages before absl::InitializeLog|I\d{4} [\d:.]+ +\d+ \S+\]).*\n", re.M)


def start_keras() -> None:
    """Import Keras. What that writes to standard error comes out afterwards, less the informational lines."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if "keras" in sys.modules or sys.stderr is None:
        import_keras()
        return
    sys.stderr.flush()
    with tempfile.TemporaryFile() as held, os.fdopen(os.dup(2), "wb") as original:
        os.dup2(held.fileno(), 2)
        try:
            import_keras()
        finally:
            os.dup2(original.fileno(), 2)
            held.seek(0)
            original.write(CHATTER.sub(b"", held.read()))
