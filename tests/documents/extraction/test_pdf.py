import io
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from PIL import Image

from qa.documents.extraction.pdf.words import PDFIUM
from qa.documents.extraction.pieces import tidy
from tests.documents.extraction.materials import Pdf, read, to_bytes

LEFT = "Visitors sign in at the front desk and wear a badge for as long as they are in the building, even at lunch."
RIGHT = "Parcels are left at the back gate and then brought up to the offices by the porter twice on every weekday."
ROWS = [
    ["City", "Hotel per night", "Notes"],
    ["Oslo", "175", "Book early in the summer because the whole town fills up with visitors"],
    ["New York", "260", "None"],
    ["Berlin", "140", "Near the station"],
]
WRITTEN_ROWS = [f"City: {city}; Hotel per night: {price}; Notes: {notes}" for city, price, notes in ROWS[1:]]


def test_pages_and_headings_without_running_lines():
    pdf = Pdf(running="Staff handbook")
    pdf.paragraph("Staff handbook", 18)
    pdf.paragraph(f"{LEFT} {RIGHT}")
    pdf.paragraph(RIGHT)
    pdf.add_page()
    pdf.paragraph("Parcels", style="B")
    pdf.paragraph("- first\n- second")
    pdf.start_section("Keys")
    pdf.paragraph("Keys")
    pdf.paragraph(LEFT)
    assert read(pdf, "a.pdf", "kind", "page", "section") == [
        ("heading", 1, "Staff handbook", "Staff handbook"),
        ("paragraph", 1, "Staff handbook", f"{LEFT} {RIGHT}"),
        ("paragraph", 1, "Staff handbook", RIGHT),
        ("heading", 2, "Parcels", "Parcels"),
        ("list", 2, "Parcels", "- first\n- second"),
        ("heading", 2, "Keys", "Keys"),
        ("paragraph", 2, "Keys", LEFT),
    ]


def test_body_lines_that_differ_only_in_a_number_are_kept():
    pdf = Pdf()
    expected = []
    for number in range(1, 5):
        pdf.paragraph(f"Chapter {number}", 16)
        pdf.paragraph(f"The fee is {number} pounds.")
        pdf.text(70, 800, f"Total {number * 7}")
        pdf.text(300, 825, str(number))
        expected += [f"Chapter {number}", f"The fee is {number} pounds.", f"Total {number * 7}"]
        pdf.add_page()
    assert read(pdf, "a.pdf") == expected


def test_hyphens_at_line_ends():
    pdf = Pdf()
    pdf.lines(["A cost-free reim-", "bursement for part-", "time staff is cost-", "free on the HX-", "40 line."])
    assert read(pdf, "a.pdf") == ["A cost-free reimbursement for part-time staff is cost-free on the HX-40 line."]


def test_ligatures_are_spelled_out():
    assert tidy("o\ufb03ce \ufb01le, 5\xa0m²") == "office file, 5 m²"


def test_a_sentence_stays_whole_on_the_page_where_it_begins():
    pdf = Pdf()
    pdf.lines(["Everyone gets twenty-"], y=700)
    pdf.add_page()
    pdf.lines(["seven days. Ask first."])
    assert read(pdf, "a.pdf", "page") == [(1, "Everyone gets twenty-seven days."), (2, "Ask first.")]


@pytest.mark.parametrize("line_by_line", [False, True])
def test_two_columns(line_by_line):
    pdf = Pdf()
    title = "This line runs across the whole page, above both of the columns that follow it."
    pdf.text(70, 100, title)
    places = [
        (x, 140 + 14 * index, line)
        for x, text in ((70, LEFT), (310, RIGHT))
        for index, line in enumerate(textwrap.wrap(text, 30))
    ]
    for place in sorted(places, key=lambda place: place[1]) if line_by_line else places:
        pdf.text(*place)
    assert read(pdf, "a.pdf") == [title, LEFT, RIGHT]


@pytest.mark.parametrize("v_align", ["TOP", "MIDDLE"])
@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES", "INTERNAL", "MINIMAL", "SINGLE_TOP_LINE"])
def test_tables_with_and_without_lines(borders, v_align):
    pdf = Pdf()
    pdf.paragraph(LEFT)
    pdf.grid(ROWS, borders_layout=borders, v_align=v_align)
    pdf.paragraph("Ask first.")
    assert read(pdf, "a.pdf") == [LEFT, *WRITTEN_ROWS, "Ask first."]


def test_merged_cells():
    pdf = Pdf()
    with pdf.table() as table:
        table.row(["Zone", "Low", "High"])
        table.row([{"text": "North", "rowspan": 2}, "1", "2"])
        table.row([{"text": "closed", "colspan": 2}])
    assert read(pdf, "a.pdf") == ["Zone: North; Low: 1; High: 2", "Zone: North; Low: closed"]


@pytest.mark.parametrize("borders", ["ALL", "NONE"])
@pytest.mark.parametrize("repeat", [0, 1])
def test_a_table_over_several_pages_keeps_its_column_names(borders, repeat):
    pdf = Pdf(running="Price list")
    rows = [[f"P{number}", "yes", str(number * 3)] for number in range(80)]
    pdf.grid([["Part", "In stock", "Price"], *rows], borders_layout=borders, repeat_headings=repeat)
    pages, texts = zip(*read(pdf, "a.pdf", "page"), strict=True)
    assert list(texts) == [f"Part: {part}; In stock: yes; Price: {price}" for part, _, price in rows]
    assert (pages[0], pages[40], pages[-1]) == (1, 2, 3)


def test_a_page_that_is_drawn_sideways():
    pdf = Pdf()
    with pdf.rotation(90, 300, 300):
        pdf.lines(textwrap.wrap(LEFT, 40))
    turned = pypdfium2.PdfDocument(to_bytes(pdf))
    turned[0].set_rotation(90)
    turned.save(file := io.BytesIO())
    assert read(file.getvalue(), "a.pdf") == [LEFT]


def test_threads_take_turns(monkeypatch):
    pdf = Pdf()
    pdf.grid(ROWS)
    data = to_bytes(pdf)

    get_page, held = pypdfium2.PdfDocument.get_page, []
    monkeypatch.setattr(
        pypdfium2.PdfDocument, "get_page", lambda *args: held.append(PDFIUM.locked()) or get_page(*args)
    )
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: read(data, "a.pdf"), range(12))) == [WRITTEN_ROWS] * 12
    assert held == [True] * 12


def test_scanned_pages_among_others_are_named(caplog):
    pdf = Pdf()
    pdf.paragraph(LEFT)
    pdf.add_page()
    pdf.image(Image.new("L", (50, 50)))
    assert read(pdf, "a.pdf") == [LEFT]
    assert "a.pdf: 1 of 2 pages" in caplog.text and "page 2" in caplog.text


def test_a_page_placed_smaller_on_another():
    pdf = Pdf()
    pdf.grid([["Zone", "Low", "High"], ["North", {"text": "closed", "colspan": 2}]])
    outer = pypdfium2.PdfDocument.new()
    form = pypdfium2.PdfDocument(to_bytes(pdf)).page_as_xobject(0, outer).as_pageobject()
    form.transform(pypdfium2.PdfMatrix().scale(0.6, 0.6).translate(30, 40))
    page = outer.new_page(595, 842)
    page.insert_obj(form)
    page.gen_content()
    outer.save(file := io.BytesIO())
    assert read(file.getvalue(), "a.pdf") == read(pdf, "a.pdf") == ["High", "Zone: North; Low: closed"]
