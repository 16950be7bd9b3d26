"""Every setting of a reader and of a training run. Each field with a help text is also a command-line flag."""

from qa.settings.reader import NetworkSettings, ReaderSettings
from qa.settings.search import SearchSettings
from qa.settings.training import PRECISIONS, TrainingSettings
from qa.settings.transformer import Cut, LayerSize, TransformerSettings
from qa.settings.word import WordSettings

__all__ = [
    "PRECISIONS",
    "Cut",
    "LayerSize",
    "NetworkSettings",
    "ReaderSettings",
    "SearchSettings",
    "TrainingSettings",
    "TransformerSettings",
    "WordSettings",
]
