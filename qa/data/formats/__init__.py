"""The layouts of users' files, and placing their labels in the text."""

from qa.data.formats.loading import load_examples, locate

__all__ = ["load_examples", "locate"]
