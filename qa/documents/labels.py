"""Label sheets whose rows name a document in place of pasting its text."""

import functools
from dataclasses import replace

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.examples import Example
from qa.data.formats import load_examples, locate
from qa.documents.extraction import extract


def load_labels(path: StrPath, *, encoding: str | None = None, context_optional: bool = False) -> list[Example]:
    """`load_examples`, with the text of each named document as the context of its rows. Each document is read once.

    Args:
        context_optional: the questions will be put to other documents, so they need no contexts and get none.
    """
    examples = load_examples(path, encoding=encoding, context_optional=context_optional)
    if context_optional or not any(example.file for example in examples):
        return examples

    @functools.cache
    def text(file: str) -> str:
        try:
            return extract(file, encoding).text
        except InputError as error:
            raise InputError(f"{path} names a document that cannot be used. {error}") from error

    filled = (replace(each, context=text(each.file)) if each.file and not each.context else each for each in examples)
    return locate(filled, path)
