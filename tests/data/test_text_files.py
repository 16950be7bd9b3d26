import gzip

import pytest

from qa.core import limits
from qa.core.errors import InputError
from qa.data.text_files import decode, read_text


@pytest.mark.parametrize("text", ["", "é", "€5", "It’s “a”\r\nb\nc\n", "Zoë lives in Oslo.", "# coding: cp1252 é"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_arrives_unchanged(text, encoding):
    assert decode(text.encode(encoding), "a") == text
    assert decode(gzip.compress(text.encode(encoding)), "a") == text


@pytest.mark.parametrize(
    "text", ["a\u200bb", "東京は首都です。", "👨‍🎨 ✅", "½ × ¾", "a ~{<:~} b\rc", "\x1b[31mé\x1b[0m", "Тиги"]
)
def test_unusual_utf8_is_not_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_text(tmp_path / "a.txt") == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)), "is not text"),
        (gzip.compress(b"some text")[:-6], "cut-off gzip"),
    ],
    ids=["binary", "cut off"],
)
def test_what_is_not_text_is_refused(data, message):
    with pytest.raises(InputError, match=f"notes .*{message}"):
        decode(data, "notes")


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("Москва является столицей России.", "cp1251", "Windows-1251"),
        ("Łódź leży w środkowej Polsce i słynie z włókiennictwa.", "cp1250", "Windows-1250"),
        ("Die Brücke führt über den Fluß zur größten Straße.", "mac-roman", "MacRoman"),
        ("東京は日本の首都です。", "shift_jis", "CP932"),
        ("北京是中国的首都。", "gbk", "GB18030"),
        ("There is no mark here.", "utf-16-le", "utf-16-le"),
        ("Plain words. " * 30_000 + "Москва является столицей России.", "cp1251", "Windows-1251"),
    ],
    ids=lambda value: value[:12],
)
def test_other_encodings_are_read_and_named(text, encoding, name, caplog):
    assert decode(text.encode(), "notes") == text
    assert not caplog.messages
    assert decode(text.encode(encoding), "notes") == text
    assert f"notes is not UTF-8, and is read as {name}." in caplog.text


@pytest.mark.parametrize(
    "data",
    ["Zoë\r\nand\rit".encode() + b"\x92s here", "Zoë\n\nZoë".encode()[:-1], "a\nb\nZoë".encode()[:-1]],
    ids=["stray byte", "cut", "cut in the only accent"],
)
def test_damaged_utf8_is_refused_by_line(data):
    with pytest.raises(InputError, match=r"notes, line 3: the byte 0x.. .* is not valid UTF-8"):
        decode(data, "notes")


def test_a_named_encoding_overrides(caplog):
    assert decode("Москва".encode("cp1251"), "a", encoding="latin-1") == "Ìîñêâà"
    assert decode("é".encode("utf-8-sig"), "a", encoding="utf8") == "é"
    assert not caplog.messages
    with pytest.raises(InputError, match="'klingon', which is not a known text encoding"):
        decode(b"a", "a", encoding="klingon")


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
