"""From users' files to examples, and from examples to batches. Importing this package loads no framework."""

from qa.data.examples import Example, Label
from qa.data.formats.loading import load_examples

__all__ = ["Example", "Label", "load_examples"]
