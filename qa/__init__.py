"""SpanQA: extractive question answering for TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING

from qa.core.errors import InputError

if TYPE_CHECKING:
    from qa import data, layers
    from qa.decoding.answers import Answer
    from qa.documents import Documents
    from qa.reading.ensemble import Ensemble
    from qa.reading.reader import Reader
    from qa.training.loop import train

__all__ = ["Answer", "Documents", "Ensemble", "InputError", "Reader", "data", "layers", "train"]

_HOMES = {
    "Answer": "qa.decoding.answers",
    "Documents": "qa.documents",
    "Ensemble": "qa.reading.ensemble",
    "Reader": "qa.reading.reader",
    "train": "qa.training.loop",
}
_PACKAGES = ("cli", "data", "export", "layers")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `import qa` loads no framework."""
        if name in _HOMES:
            return getattr(importlib.import_module(_HOMES[name]), name)
        if name in _PACKAGES:
            return importlib.import_module(f"qa.{name}")
        raise AttributeError(f"module 'qa' has no attribute {name!r}")
