"""From a user's file to its text."""

import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath

GZIP_MAGIC = b"\x1f\x8b"
LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_text(path: StrPath, *, encoding: str | None = None) -> str:
    """The text of a file, as `decode` gives it."""
    with reading(path):
        _check_size(Path(path).stat().st_size, path)
        data = Path(path).read_bytes()
    return decode(data, path, encoding=encoding)


def decode(data: bytes, name: StrPath, *, encoding: str | None = None) -> str:
    """The text of UTF-8, UTF-16 or Windows-1252 bytes, gzip-compressed or not. Line ends stay as they are."""
    _check_size(len(data), name)
    if data.startswith(GZIP_MAGIC):
        data = _unpack(data, name)
    return data.decode(encoding) if encoding else str(recognise(data, name))


def recognise(data: bytes, name: StrPath) -> charset_normalizer.CharsetMatch:
    """Find the encoding of some text."""
    # Sampling one byte leaves the choice to what decodes. On its statistics, the library takes some UTF-8 for 1252.
    match = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None or str(match).count("\0") > len(str(match)) / 3:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252. "
            "Save a workbook as CSV and a document as plain text, and unpack an archive."
        )
    return match


@contextmanager
def reading(name: StrPath) -> Iterator[None]:
    """Turn a failure to read or decompress a file into an `InputError`."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged or cut-off gzip file: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


def lines(text: str) -> Iterator[str]:
    """The lines of a text, with their ends. Unlike in `str.splitlines`, only CR, LF and CRLF end one."""
    return (match[0] for match in LINE.finditer(text))


def extension(path: StrPath) -> str:
    """The lower-case suffix of a file's name, apart from any ".gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _check_size(size: int, name: StrPath) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise InputError(f"{name} has {size:,} bytes, over the limit of {limits.MAX_FILE_BYTES:,}.")


def _unpack(data: bytes, name: StrPath) -> bytes:
    limit = min(limits.MAX_FILE_BYTES, max(limits.EXPANSION_FREE_BYTES, limits.MAX_EXPANSION * len(data)))
    with reading(name), gzip.open(io.BytesIO(data)) as file:
        if file.seek(limit + 1) > limit:  # seeking keeps nothing in memory
            raise InputError(f"{name} unpacks to over {limit:,} bytes, the limit for a gzip file of its size.")
        file.seek(0)
        return file.read()
