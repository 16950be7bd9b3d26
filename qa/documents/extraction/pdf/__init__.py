"""PDF. A file holds only glyphs and lines at places on a page, so paragraphs and tables are worked out from those.

glyphs -> words -> ruled tables and phrases -> without running heads -> columns -> aligned tables -> paragraphs
"""

import logging

from qa.documents.extraction.pdf import aligned_tables, columns, margins, paragraphs, ruled_tables, words
from qa.documents.extraction.pdf.shapes import Line, Page, Table, phrases
from qa.documents.extraction.pieces import Piece, UnreadableError

logger = logging.getLogger(__name__)


def read(data: bytes, name: str) -> list[Piece]:
    pages = []
    pictures = []
    with words.opened(data) as pdf:
        bookmarks = words.bookmarks(pdf)
        for sheet in words.sheets(pdf):
            tables, free_words = ruled_tables.find(sheet)
            pages.append(Page(sheet.number, sheet.top, sheet.bottom, [*phrases(free_words), *tables], sheet.across))
            if sheet.is_picture:
                pictures.append(sheet.number)
    body_size = paragraphs.body_size(pages)
    margins.drop_running_lines(pages, body_size)
    if not any(page.boxes for page in pages):
        raise UnreadableError("has no text layer: it is scanned or blank. Put it through OCR first.")
    if pictures:
        message = "%s: %d of %d pages are pictures with no text layer, and are not read. The first is page %d."
        logger.warning(message, name, len(pictures), len(pages), pictures[0])
    flow: list[Line | Table] = []
    for page in pages:
        for column in columns.split(page):
            flow += aligned_tables.find(column, page)
    return list(paragraphs.read(flow, body_size, bookmarks))
