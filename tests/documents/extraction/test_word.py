import docx
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tests.documents.extraction.materials import read

NAMESPACES = nsdecls("w") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
RENDERED_BREAK = "<w:r><w:lastRenderedPageBreak/></w:r>"


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def with_body(xml):
    document = docx.Document()
    for element in list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>")):
        document.element.body[-1].addprevious(element)
    return document


def test_headings_lists_and_no_footer():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "Internal"
    document.styles.add_style("Chapter", 1).base_style = document.styles["Heading 2"]
    document.add_paragraph("leave", "Chapter")
    document.add_paragraph("one", "List Bullet")
    document.add_paragraph("two", "List Bullet")
    document.add_paragraph().add_run("Pay").bold = True
    document.add_paragraph().add_run("Never share it.").bold = True
    assert read(document, "a.docx", "kind", "page", "section") == [
        ("heading", None, "leave", "leave"),
        ("list", None, "leave", "one\ntwo"),
        ("heading", None, "Pay", "Pay"),
        ("paragraph", None, "Pay", "Never share it."),
    ]


def test_text_in_wrappers_boxes_and_notes():
    box = f"<w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent>"
    document = with_body(
        f"""<w:sdt><w:sdtContent><w:p>{run("You get ")}<w:del><w:r><w:delText>25</w:delText></w:r></w:del>
        <w:moveFrom>{run("moved")}</w:moveFrom><w:ins>{run("27")}</w:ins><w:hyperlink>{run(" days")}</w:hyperlink>
        <w:r><w:instrText>PAGEREF x</w:instrText></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:sdt><w:sdtContent>{run(".")}</w:sdtContent></w:sdt><w:r><w:footnoteReference w:id="2"/></w:r>
        <w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r>
        </w:p></w:sdtContent></w:sdt>"""
    )
    notes = f'<w:footnotes {NAMESPACES}><w:footnote w:id="2"><w:p>{run("A note.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert read(document, "a.docx") == ["You get 27 days.", "A note.", "In a box."]


def test_each_page_break_counts_once():
    cells = "".join(f"<w:tc><w:p>{RENDERED_BREAK}{run(text)}</w:p></w:tc>" for text in ("Room", "12"))
    document = with_body(
        f"""<w:p>{run("One.")}<w:r><w:br w:type="page"/></w:r></w:p>
        <w:p>{RENDERED_BREAK}{run("Two runs ")}{RENDERED_BREAK}{run("over. Three.")}</w:p>
        <w:tbl><w:tr>{cells}</w:tr></w:tbl><w:p>{run("Four.")}</w:p>"""
    )
    document.add_section()
    document.add_paragraph("Five.")
    expected = [(1, "One."), (2, "Two runs over."), (3, "Three."), (4, "Room: 12"), (4, "Four."), (5, "Five.")]
    assert read(document, "a.docx", "page") == expected


def test_merged_and_nested_cells():
    document = docx.Document()
    table = document.add_table(4, 3)
    rows = [["Zone", "Price", ""], ["", "Low", "High"], ["North", "1", "2"], ["", "3", ""]]
    for row, texts in zip(table.rows, rows, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    for first, last in [((0, 0), (1, 0)), ((0, 1), (0, 2)), ((2, 0), (3, 0))]:
        table.cell(*first).merge(table.cell(*last))
    inner = table.cell(3, 2).add_table(1, 2)
    inner.cell(0, 0).text, inner.cell(0, 1).text = "Peak", "4"
    assert read(document, "a.docx") == [
        "Zone: North; Price Low: 1; Price High: 2",
        "Zone: North; Price Low: 3; Price High: Peak: 4",
    ]
