"""Word vectors as text: GloVe's format, or word2vec's and fastText's, which add a first line of "count size"."""

import array
import gzip
import io
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qa.core import limits
from qa.core.errors import InputError
from qa.core.files import StrPath, replacing
from qa.data.text_files import BYTE_ORDER_MARK, GZIP_MAGIC, find_encoding, reading

logger = logging.getLogger(__name__)

BLOCK_LINES = 4096
HEADER = re.compile(r"(\d{1,12}) +(\d{1,6})")
NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)

Line = tuple[int, str]  # its number and its text


def read_vectors(path: StrPath, *, encoding: str | None = None) -> tuple[list[str], NDArray[np.float32]]:
    """The words, in the file's order, and their vectors [words, size]. A repeated word keeps its first vector.

    The file, gzip-compressed or not, is read a block at a time, so memory is little more than the result.
    """
    lines = _read_lines(path, encoding)
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} holds no word vectors.")
    if header := HEADER.fullmatch(first[1]):
        size = int(header[2])
    else:
        size = _count_numbers(first[1])
        lines = chain([first], lines)
    if not size:
        raise InputError(f"{path}, line {first[0]}: expected a word and its numbers, not {first[1]!r:.40}.")

    words: dict[str, None] = {}
    values = array.array("f")  # grows in place, where joining blocks would need the memory twice
    rows = 0
    while block := list(islice(lines, BLOCK_LINES)):
        block_words, numbers = zip(*(_split(line, size, path) for line in block), strict=True)
        vectors = _parse(numbers, block, path)  # [block, size]
        new = []
        for row, word in enumerate(block_words):
            if word not in words:
                words[word] = None
                new.append(row)
        values.frombytes(vectors[new].tobytes())
        rows += len(block)

    if header and rows != int(header[1]):
        raise InputError(
            f"{path} has {rows} vectors, but its first line promises {header[1]}. "
            "If you shortened it on purpose, delete that line."
        )
    if not words:
        raise InputError(f"{path} holds no word vectors.")
    if rows > len(words):
        logger.info("%s: %d repeats of a word are ignored.", path, rows - len(words))
    if mangled := sum("\ufffd" in word for word in words):
        logger.warning("%s: %d words are not in the encoding of the file's start, and match no text.", path, mangled)
    return list(words), np.frombuffer(values, np.float32).reshape(len(words), size)


def write_vectors(path: StrPath, words: Sequence[str], vectors: NDArray[np.floating]) -> None:
    """Write GloVe's format, all of it or nothing, with enough digits to read the same float32 values back."""
    layout = " %.9g" * vectors.shape[1] + "\n"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for word, vector in zip(words, vectors, strict=True):
            file.write(word + layout % tuple(vector.tolist()))


def _read_lines(path: StrPath, encoding: str | None) -> Iterator[Line]:
    """The lines that have content, with spaces between their fields."""
    limit = limits.MAX_VECTOR_LINE_CHARACTERS
    with reading(path), Path(path).open("rb") as raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
        encoding = encoding or find_encoding(stream.read(2**20), path)
        stream.seek(0)
        # word2vec cuts long words inside a character, which is no reason to refuse the other words.
        with io.TextIOWrapper(stream, encoding, errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(f"{path}, line {number} is longer than the limit of {limit:,} characters.")
                if line := line.removeprefix(BYTE_ORDER_MARK if number == 1 else "").replace("\t", " ").rstrip(" \n"):
                    yield number, line


def _fields(text: str) -> list[str]:
    return re.split(" +", text)  # a word may be, or hold, any other kind of white space


def _count_numbers(text: str) -> int:
    """How many numbers follow the word, which may itself hold spaces."""
    after_first = _fields(text)[:0:-1]
    return next((count for count, field in enumerate(after_first) if not NUMBER.fullmatch(field)), len(after_first))


def _split(line: Line, size: int, path: StrPath) -> tuple[str, str]:
    """A line's word, and the text of its numbers."""
    number, text = line
    if text.count(" ") == size and "  " not in text:
        word, _, numbers = text.partition(" ")
        return word, numbers
    if (found := _count_numbers(text)) != size:
        raise InputError(f"{path}, line {number}: expected a word and {size} numbers, but found {found} numbers.")
    fields = _fields(text)
    return " ".join(fields[:-size]), " ".join(fields[-size:])


def _parse(numbers: Sequence[str], block: Sequence[Line], path: StrPath) -> NDArray[np.float32]:
    try:
        vectors = np.loadtxt(numbers, np.float32, comments=None, delimiter=" ", ndmin=2)
        if np.isfinite(vectors).all():
            return vectors
    except ValueError:
        pass
    if len(block) == 1:
        raise InputError(f"{path}, line {block[0][0]}: a value is not a finite number, in {block[0][1]!r:.60}.")
    # Go line by line, to name the one at fault.
    return np.concatenate([_parse([text], [line], path) for text, line in zip(numbers, block, strict=True)])
