"""From a user's file to its text."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath

logger = logging.getLogger(__name__)

GZIP_MAGIC = b"\x1f\x8b"
BYTE_ORDER_MARK = "\ufeff"
LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])[\x01-\x7f]{120,}")
CUT_CHARACTER = re.compile(rb"(?:[\xc2\xc3]|[\xe0-\xf4][\x80-\xbf]+)\Z")  # the first bytes of one, in UTF-8
# What editors and spreadsheets write. Left free, chardet takes a short text with one accent for a DOS code page.
ENCODINGS = (
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *("mac-roman", "mac-cyrillic", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u"),
    *("euc-jp", "gb18030", "big5"),
)
LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")


def read_text(path: StrPath, *, encoding: str | None = None) -> str:
    """The text of a file, as `decode` gives it."""
    return decode(read_bytes(path), path, encoding=encoding)


def read_bytes(path: StrPath) -> bytes:
    """The content of a file, unpacked if it is gzip-compressed."""
    with reading(path):
        _check_size(Path(path).stat().st_size, path)
        return unpack_gzip(Path(path).read_bytes(), path)


def decode(data: bytes, name: StrPath, *, encoding: str | None = None) -> str:
    """The text of some bytes, gzip-compressed or not. Line ends stay as they are.

    Args:
        name: what to call the bytes in messages.
        encoding: overrides the encoding that `find_encoding` would give.
    """
    _check_size(len(data), name)
    data = unpack_gzip(data, name)
    encoding = encoding or find_encoding(data, name)
    try:
        return data.decode(encoding).removeprefix(BYTE_ORDER_MARK)
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding, "replace")
        line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
        raise InputError(
            f"{name}, line {line}: the byte 0x{data[error.start]:02X} after {before[-20:]!r} is not valid {encoding}. "
            "The file is damaged or cut off there. If it is in another encoding, name that with --encoding."
        ) from error
    except (LookupError, ValueError) as error:
        raise InputError(f"Cannot read {name} as {encoding!r}, which is not a known text encoding.") from error


def find_encoding(data: bytes, name: StrPath) -> str:
    """The encoding of some text, with a notice if it is not UTF-8. Damaged UTF-8 still counts as UTF-8."""
    if _is_meant_as_utf8(data):
        return "UTF-8"
    import chardet

    # ASCII is the same in every encoding, and long stretches of it would outweigh the letters that tell them apart.
    sample = LONG_ASCII.sub(lambda run: run[0][:40] + run[0][-40:], data)
    found = chardet.detect(sample, max_bytes=len(sample), include_encodings=ENCODINGS, prefer_superset=True)
    encoding = found["encoding"]
    if encoding is None:
        raise InputError(f"{name} is not text. If it is an archive, unpack it first.")
    logger.warning("%s is not UTF-8, and is read as %s. If that is wrong, pass --encoding.", name, encoding)
    return encoding


def check_unpacked_size(unpacked: int, packed: int, name: StrPath) -> None:
    """Refuse a compressed file that holds more than the limits allow."""
    if unpacked > (limit := _unpacked_limit(packed)):
        raise InputError(f"{name} unpacks to over {limit:,} bytes, the limit for a compressed file of its size.")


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


def _is_meant_as_utf8(data: bytes) -> bool:
    """Other encodings seldom form UTF-8's sequences by chance, so a file with as many of them as faults is UTF-8."""
    if data.count(0) > 1 + len(data) / 20:  # UTF-16, or not text
        return False
    if data.isascii() or data.startswith(codecs.BOM_UTF8):
        return True
    valid = data.decode("utf-8", "ignore")
    faults = len(data.decode("utf-8", "replace")) - len(valid)
    sequences = len(valid) - len(valid.encode("ascii", "ignore"))
    return sequences >= faults or (faults == 1 and bool(CUT_CHARACTER.search(data[-3:])))


def _unpacked_limit(packed: int) -> int:
    return min(limits.MAX_FILE_BYTES, max(limits.EXPANSION_FREE_BYTES, limits.MAX_EXPANSION * packed))


def unpack_gzip(data: bytes, name: StrPath) -> bytes:
    if not data.startswith(GZIP_MAGIC):
        return data
    with reading(name), gzip.open(io.BytesIO(data)) as file:
        check_unpacked_size(file.seek(_unpacked_limit(len(data)) + 1), len(data), name)  # seeking keeps nothing
        file.seek(0)
        return file.read()
