import gzip

import numpy as np
import pytest

from qa.core import limits
from qa.core.errors import InputError
from qa.data import vectors as vectors_module
from qa.data.vectors import read_vectors, write_vectors

GLOVE = '. . . 1 2\n# 0.5 -1e-2\n" 3 4\n# 9 9\ncafé\u00a0au 5 6\n1990 7 8\n'
WORDS = [". . .", "#", '"', "café\u00a0au", "1990"]
VALUES = np.array([[1, 2], [0.5, -0.01], [3, 4], [5, 6], [7, 8]], np.float32)


@pytest.mark.parametrize(
    "data",
    [
        GLOVE.encode(),
        GLOVE.encode("utf-8-sig"),
        GLOVE.encode("utf-16"),
        GLOVE.encode("cp1252"),
        gzip.compress(GLOVE.encode()),
        ("6 2\n" + GLOVE).replace("\n", " \r\n").encode() + b"\n",
        GLOVE.replace(" ", "\t").encode(),
        GLOVE.replace(" ", "  ").rstrip().encode(),
    ],
    ids=["glove", "mark", "utf-16", "cp1252", "gzip", "fasttext", "tabs", "two spaces"],
)
def test_layouts(tmp_path, monkeypatch, data):
    monkeypatch.setattr(vectors_module, "BLOCK_LINES", 3)
    (tmp_path / "v.txt").write_bytes(data)
    words, vectors = read_vectors(tmp_path / "v.txt")
    assert words == WORDS
    np.testing.assert_array_equal(vectors, VALUES, strict=True)


def test_a_word_cut_inside_a_character_spoils_no_other(tmp_path):
    (tmp_path / "v.txt").write_bytes("café 1 2\nnaïve 3 4\n".encode() + b"Zo\xc3 5 6\n")
    assert read_vectors(tmp_path / "v.txt")[0][:2] == ["café", "naïve"]


def test_round_trip_is_exact(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(5, 7)).astype(np.float32)
    write_vectors(tmp_path / "v.txt", WORDS, vectors)
    words, read = read_vectors(tmp_path / "v.txt")
    assert words == WORDS
    np.testing.assert_array_equal(read, vectors)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no word vectors"),
        ("just some words\n", "line 1: expected a word and its numbers"),
        ("a 1 2\nb 1\n", "line 2: .* found 1 numbers"),
        ("a 1 2\nb 1 2 3\n", "line 2: .* found 3 numbers"),
        ("a 1 2\n\nb 1 x\n", "line 3: a value is not a finite number"),
        ("a 1 2\nb nan 1\n", "line 2: a value is not a finite number"),
        ("3 2\na 1 2\n", "promises 3"),
        ("a" + " 1" * 60, "longer than the limit"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(limits, "MAX_VECTOR_LINE_CHARACTERS", 100)
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "v.txt")
