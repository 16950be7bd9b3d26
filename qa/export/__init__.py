"""A SavedModel that takes raw text. It needs the `export` extra, which is TensorFlow Text."""

from qa.export.saved_model import export

__all__ = ["export"]
