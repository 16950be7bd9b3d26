import gzip
import io
import random
import re
import subprocess
import sys
import zipfile
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

import docx
import pytest
from PIL import Image

import qa
from qa.core import limits
from qa.core.errors import InputError
from qa.documents.extraction import extract, extract_bytes
from tests.documents.extraction.materials import Pdf, read, to_bytes

# Each writer takes a list of ("heading" | "paragraph", text), ("list", items) and ("table", rows).


def as_pdf(blocks):
    pdf = Pdf(running="Running head")
    for index, (kind, content) in enumerate(blocks):
        if kind == "table":
            pdf.grid(content, borders_layout=["ALL", "NONE", "MINIMAL"][index % 3], repeat_headings=0)
        else:
            text = "\n".join(f"- {item}" for item in content) if kind == "list" else content
            pdf.paragraph(text, 15 if kind == "heading" else 11)
    return to_bytes(pdf)


def as_docx(blocks):
    document = docx.Document()
    for kind, content in blocks:
        if kind == "table":
            table = document.add_table(0, len(content[0]))
            for row in content:
                for cell, text in zip(table.add_row().cells, row, strict=True):
                    cell.text = text
        else:
            for text in content if kind == "list" else [content]:
                document.add_paragraph(text, {"heading": "Heading 1", "list": "List Bullet"}.get(kind))
    return to_bytes(document)


def marked_up(heading, paragraph, item, cell, row, table="{}", whole="{}"):
    def write(kind, content):
        if kind == "table":
            return table.format("".join(row.format("".join(map(cell.format, cells))) for cells in content))
        if kind == "list":
            return "".join(map(item.format, content))
        return (heading if kind == "heading" else paragraph).format(content)

    return lambda blocks: whole.format("\n".join(write(*block) for block in blocks)).encode()


WRITERS = {
    "pdf": as_pdf,
    "docx": as_docx,
    "html": marked_up("<h2>{}</h2>", "<p>{}</p>", "<li>{}</li>", "<td>{}", "<tr>{}", "<table>{}</table>", "<html>{}"),
    "rtf": marked_up(r"{}\par ", r"{}\par ", r"- {}\par ", r"{}\cell ", r"\trowd {}\row ", whole=r"{{\rtf1 {}}}"),
    "md": marked_up("# {}\n", "{}\n", "- {}\n", "{} |", "| {}\n"),
    "txt": marked_up("{}", "{}\n", "- {}\n", "{}\t", "{}\n"),
}
SENTENCE = [("paragraph", "The treaty was signed by France.")]


def random_blocks(seed):
    """Text in which no word comes twice, and its words."""
    rng = random.Random(seed)
    numbers = count(1000)

    def words(least, most):
        return " ".join(f"w{next(numbers)}" for _ in range(rng.randint(least, most))).capitalize()

    def table(width):
        return [[words(0, 4) for _ in range(width)] for _ in range(rng.randint(1, 7))]

    makers = {
        "heading": lambda: words(1, 5),
        "paragraph": lambda: " ".join(words(1, 25) + "." for _ in range(rng.randint(1, 6))),
        "list": lambda: [words(1, 20) for _ in range(rng.randint(1, 4))],
        "table": lambda: table(rng.randint(1, 5)),
    }
    blocks = [(kind, makers[kind]()) for kind in rng.choices(list(makers), k=40)]
    return blocks, {f"w{number}" for number in range(1000, next(numbers))}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("suffix", WRITERS)
def test_no_body_text_is_lost(suffix, seed):
    blocks, words = random_blocks(seed)
    document = extract_bytes(WRITERS[suffix](blocks), f"a.{suffix}")
    texts = [document.text[block.start : block.end] for block in document.blocks]
    assert set(re.findall(r"w\d+", " ".join(texts).lower())) == words
    assert all(text and text == text.strip() for text in texts)
    assert all(before.end < after.start for before, after in pairwise(document.blocks))
    assert suffix == "txt" or "\n\n".join(texts) == document.text


@pytest.mark.parametrize("suffix", ["pdf", "docx", "html", "rtf"])
def test_the_content_tells_the_format(suffix):
    data = WRITERS[suffix](SENTENCE)
    for content, name in [(data, "standard input"), (data, "a.txt"), (gzip.compress(data), f"a.{suffix}.gz")]:
        assert [text for text in read(content, name) if "treaty" in text] == [SENTENCE[0][1]]


def test_a_part_of_a_page_is_html_too():
    assert read("<p>Ask Zo&euml;.</p>", "standard input") == ["Ask Zoë."]


def encrypted_pdf():
    pdf = Pdf()
    pdf.set_encryption("owner", "user")
    pdf.paragraph("Secret.")
    return to_bytes(pdf)


def scanned_pdf():
    pdf = Pdf()
    pdf.image(Image.new("L", (50, 50)))
    pdf.text(280, 810, "Page 1 of 1")
    return to_bytes(pdf)


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def word_file_with(xml):
    links = '<Relationships><Relationship Type="x/officeDocument" Target="word/document.xml"/></Relationships>'
    return archive({"_rels/.rels": links, "word/document.xml": xml})


OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.pdf", lambda: as_pdf(SENTENCE)[:400], "damaged"),
        ("a.pdf", lambda: b"", "damaged"),
        ("a.pdf", encrypted_pdf, "encrypted"),
        ("a.pdf", scanned_pdf, "scanned"),
        ("a.docx", lambda: as_docx(SENTENCE)[:4000], "damaged"),
        ("a.docx", lambda: word_file_with("<document><p>"), "damaged"),
        ("a.docx", lambda: word_file_with(" " * 30_000_000), "unpacks to over"),
        ("a.docx", lambda: word_file_with("<document><altChunk/></document>"), "save it again"),
        ("a.docx", lambda: OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
        ("a.doc", lambda: OLD_OFFICE, "Save it as .docx"),
        ("a.xlsx", lambda: word_file_with("<workbook/>"), "not a Word document"),
        ("a.zip", lambda: archive({"a.txt": "Text."}), "not a Word document"),
        ("a.rtf", lambda: rb"{\rtf1 The treaty", "cut off"),
        ("a.ps", lambda: b"%!PS-Adobe-3.0\n", "is not"),
        ("a.bin", lambda: bytes(range(128)) * 9, "is not"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, make, cause):
    (tmp_path / name).write_bytes(make())
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        extract(tmp_path / name)


def test_a_word_file_cannot_pull_in_another_file(tmp_path):
    (tmp_path / "other.txt").write_text("private")
    doctype = f'<!DOCTYPE document [<!ENTITY other SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    assert read(word_file_with(f"{doctype}<document><p><r><t>Own &other;</t></r></p></document>"), "a.docx") == ["Own"]


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "a.pdf").write_bytes(as_pdf(random_blocks(0)[0]))
    monkeypatch.setattr(limits, "MAX_DOCUMENT_PAGES", 1)
    with pytest.raises(InputError, match="pages, over the limit of 1"):
        extract(tmp_path / "a.pdf")
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(InputError, match="limit of 100 bytes"):
        extract(tmp_path / "a.pdf")
    with pytest.raises(InputError, match="Cannot read"):
        extract(tmp_path / "missing.pdf")


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_corrupted_file_is_read_or_refused(suffix):
    rng = random.Random(0)
    data = WRITERS[suffix](random_blocks(1)[0][:8])
    outcomes = 0
    for _ in range(40):
        changed = bytearray(data)
        for _ in range(3):
            changed[rng.randrange(len(data))] = rng.choice(b"\0{}<>\\|9 \xff")
        with suppress(InputError):
            document = extract_bytes(bytes(changed), f"a.{suffix}")
            assert all(block.end <= len(document.text) for block in document.blocks)
            outcomes += 1
    assert outcomes > 0


def test_plain_text_loads_no_format_library():
    code = (
        "import sys; from qa.documents.extraction import extract_bytes; extract_bytes(b'Text.', 'a.txt');"
        "print([name for name in ('pypdfium2', 'lxml', 'markdown_it', 'striprtf') if name in sys.modules])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(qa.__file__).parents[1], text=True)
    assert output.strip() == "[]"
