"""SpanQA: extractive question answering for TensorFlow and Keras 3."""

import os
from typing import TYPE_CHECKING, Any

from qa.core.errors import InputError
from qa.quiet import import_quietly

if TYPE_CHECKING:
    from qa import data, layers
    from qa.decoding.answers import Answer
    from qa.reading.reader import Ensemble, Reader
    from qa.training.loop import train

__all__ = ["Answer", "Ensemble", "InputError", "Reader", "data", "layers", "train"]

# TensorFlow reads these once, when it is imported. A value that the user has set wins.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

_HOMES = {
    "Answer": "qa.decoding.answers",
    "Ensemble": "qa.reading.reader",
    "Reader": "qa.reading.reader",
    "train": "qa.training.loop",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import qa` loads no framework."""
    if name in _HOMES:
        return getattr(import_quietly(_HOMES[name]), name)
    if name in ("cli", "data", "export", "layers"):
        return import_quietly(f"qa.{name}")
    raise AttributeError(f"module 'qa' has no attribute {name!r}")
