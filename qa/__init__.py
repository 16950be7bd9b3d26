"""SpanQA: extractive question answering for TensorFlow and Keras 3."""

import importlib
from typing import TYPE_CHECKING

from qa.core.errors import InputError

if TYPE_CHECKING:
    from qa import data, layers, testing
    from qa.decoding.answers import Answer
    from qa.documents import Documents
    from qa.evaluation.attention import draw_attention
    from qa.evaluation.judging import evaluate
    from qa.reading.ensemble import Ensemble
    from qa.reading.reader import Reader
    from qa.training.loop import train

__version__ = "0.2.0"
__all__ = [
    "Answer",
    "Documents",
    "Ensemble",
    "InputError",
    "Reader",
    "data",
    "draw_attention",
    "evaluate",
    "layers",
    "testing",
    "train",
]

_HOMES = {
    "Answer": "qa.decoding.answers",
    "Documents": "qa.documents",
    "Ensemble": "qa.reading.ensemble",
    "Reader": "qa.reading.reader",
    "draw_attention": "qa.evaluation.attention",
    "evaluate": "qa.evaluation.judging",
    "train": "qa.training.loop",
}
_PACKAGES = ("cli", "data", "export", "layers", "testing")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on first use, so that `import qa` loads no framework."""
        if name in _HOMES:
            return getattr(importlib.import_module(_HOMES[name]), name)
        if name in _PACKAGES:
            return importlib.import_module(f"qa.{name}")
        raise AttributeError(f"module 'qa' has no attribute {name!r}")
