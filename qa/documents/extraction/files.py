"""Telling a file's format, and handing it to that format's reader."""

from pathlib import Path

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data import text_files
from qa.documents.extraction import plain
from qa.documents.extraction.document import Document


def extract(path: StrPath, encoding: str | None = None) -> Document:
    """Read a file as a document."""
    with text_files.reading(path):
        if Path(path).stat().st_size > limits.MAX_DOCUMENT_BYTES:
            raise InputError(f"{path} is over the limit of {limits.MAX_DOCUMENT_BYTES:,} bytes.")
        data = Path(path).read_bytes()
    return extract_bytes(data, str(path), encoding)


def extract_bytes(data: bytes, name: str, encoding: str | None = None) -> Document:
    """Read the bytes of a file as a document."""
    return plain.read(text_files.decode(data, name) if data else "")
