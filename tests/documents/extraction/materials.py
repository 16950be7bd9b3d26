"""Building files in memory, and listing their blocks."""

import io

from fpdf import FPDF

from qa.documents.extraction import extract_bytes


def read(content, name, *fields):
    """The text of each block, after the fields that are asked for."""
    document = extract_bytes(to_bytes(content), name)
    texts = [document.text[block.start : block.end] for block in document.blocks]
    if not fields:
        return texts
    return [
        (*(getattr(block, field) for field in fields), text) for block, text in zip(document.blocks, texts, strict=True)
    ]


def to_bytes(content):
    if isinstance(content, str | bytes):
        return content.encode() if isinstance(content, str) else content
    if isinstance(content, FPDF):
        return bytes(content.output())
    file = io.BytesIO()
    content.save(file)
    return file.getvalue()


class Pdf(FPDF):
    """An A4 file, measured in points. With `running`, each page has that header and a numbered footer."""

    def __init__(self, running=None):
        super().__init__(unit="pt")
        self.running = running
        self.set_margins(70, 70)
        self.set_auto_page_break(True, 70)
        self.set_font("Helvetica", size=11)
        self.add_page()

    def header(self):
        if self.running:
            with self.local_context(font_size_pt=8, font_style=""):
                self.text(70, 40, self.running)

    def footer(self):
        if self.running:
            with self.local_context(font_size_pt=8, font_style=""):
                self.text(70, 810, f"Printed copy, sheet {self.page_no() + 10}")

    def paragraph(self, text, size=11, style=""):
        self.set_font("Helvetica", style, size)
        self.multi_cell(0, 1.25 * size, text, new_x="LMARGIN", new_y="NEXT")
        self.set_font("Helvetica", "", 11)
        self.ln(9)

    def lines(self, texts, x=70, y=100):
        for index, text in enumerate(texts):
            self.text(x, y + 14 * index, text)

    def grid(self, rows, **options):
        with self.table(rows, **{"text_align": "LEFT", "line_height": 14, "padding": 4, **options}):
            pass
        self.ln(12)
