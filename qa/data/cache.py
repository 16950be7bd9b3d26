"""Arrays that are slow to compute, kept on disk under a digest of what they were computed from."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

import safetensors.numpy

from qa.core.arrays import Arrays
from qa.core.files import replacing
from qa.data.examples import Example

VERSION = "1"  # raise it when the same input would give other arrays


def digest(*parts: object) -> str:
    return hashlib.sha256(repr((VERSION, parts)).encode()).hexdigest()[:32]


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_examples(examples: Iterable[Example]) -> str:
    """A digest of everything about the examples that training depends on."""
    hasher, contexts = hashlib.sha256(), dict[str, int]()
    for example in examples:
        if example.context not in contexts:
            contexts[example.context] = len(contexts)
            hasher.update(ascii(example.context).encode())
        labels = [(label.located_text(example.context), label.start) for label in example.answers]
        hasher.update(ascii((contexts[example.context], example.question, labels, example.document)).encode())
    return hasher.hexdigest()


def cached(folder: Path, name: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return the arrays stored as `name`, computing and storing them first if they are missing or cut off."""
    path = folder / f"{name}.safetensors"
    with contextlib.suppress(FileNotFoundError, safetensors.SafetensorError):
        return safetensors.numpy.load_file(path)
    arrays = compute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # features reveal the text that they came from
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays))
    return arrays
