"""A SavedModel that takes raw text. It needs the `export` extra, which is TensorFlow Text."""

from qa.core.frameworks import import_keras

import_keras()

from qa.export.saved_model import export

__all__ = ["export"]
