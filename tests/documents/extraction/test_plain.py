import gzip

import pytest

from qa.data.text_files import read_text
from qa.documents.extraction import Document, extract
from tests.documents.extraction.materials import read


def test_text_is_the_files_own(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_bytes("  Zoë’s ﬁle\r\n\r\n\r\nis hard-\r\nwrapped.\t\r\n".encode())
    assert extract(path).text == read_text(path)
    packed = tmp_path / "notes.txt.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert extract(packed) == extract(path)


def test_an_empty_file_is_an_empty_document(tmp_path):
    (tmp_path / "empty.txt").touch()
    assert extract(tmp_path / "empty.txt") == Document("", ())


def test_titles_lists_and_paragraphs():
    text = (
        "Sick leave\nIf you are ill, tell your manager.\n\nPay\n===\nIt is made of:\n- salary\n- a bonus,\n  if any\n"
    )
    assert read(text, "a.txt", "kind", "section") == [
        ("heading", "Sick leave", "Sick leave"),
        ("paragraph", "Sick leave", "If you are ill, tell your manager."),
        ("heading", "Pay", "Pay"),
        ("paragraph", "Pay", "It is made of:"),
        ("list", "Pay", "- salary\n- a bonus,\n  if any"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Oslo",
        "The treaty of 1814 was signed on behalf of\nNorway by a delegation from the capital.",
        "Name: Tarnwick Pumps\nThe company was founded in 1987 and makes pumps.",
        "Tarnwick Pumps\n12 High Street\nLeeds",
        "The price rose to a height of\n12. It then fell again.",
        "Use <b> for bold, and %PDF-1.7 to open a PDF.",
    ],
)
def test_lines_that_are_no_titles_or_items(text):
    assert read(text, "a.txt", "kind") == [("paragraph", text)]


def test_each_long_line_is_a_paragraph_of_its_own():
    line = "This sentence is said again. " * 6 + "Done."
    assert read(f"{line}\nPay\n{line}\n{line}", "a.txt", "kind") == [
        ("paragraph", line),
        ("heading", "Pay"),
        ("paragraph", line),
        ("paragraph", line),
    ]
