import gzip

import pytest

from qa.core import limits
from qa.core.errors import InputError
from qa.data.text_files import decode, read_text


@pytest.mark.parametrize("text", ["", "é", "€5", "“a”\r\nb\rc\n", "½ × ¾ ± §§§", "# coding: cp1252 é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_arrives_unchanged(text, encoding):
    assert decode(text.encode(encoding), "a") == text
    assert decode(gzip.compress(text.encode(encoding)), "a") == text


@pytest.mark.parametrize("text", ["a\u200bb", "東京は首都です。", "👨‍🎨 ✅", "\x1b[31mé\x1b[0m", "Тиги"])
def test_unusual_utf8_is_not_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)), "is not text"),
        ("no mark".encode("utf-16-le"), "is not text"),
        (gzip.compress(b"some text")[:-6], "cut-off gzip"),
    ],
    ids=["binary", "unmarked UTF-16", "cut off"],
)
def test_what_is_not_text_is_refused(data, message):
    with pytest.raises(InputError, match=f"notes .*{message}"):
        decode(data, "notes")


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FREE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        decode(gzip.compress(b"a" * 1_000_000), "a.gz")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    assert decode(gzip.compress(b"a" * 100), "a.gz") == "a" * 100
    with pytest.raises(InputError, match="unpacks to over 100 bytes"):
        decode(gzip.compress(b"a" * 101), "a.gz")
    (tmp_path / "a.txt").write_text("a" * 101)
    with pytest.raises(InputError, match="has 101 bytes"):
        read_text(tmp_path / "a.txt")


def test_utf8_that_mentions_another_encoding_is_still_utf8():
    text = "Content-Type: text/plain; charset=windows-1252\n\nA café."
    assert decode(text.encode(), "mail") == text
