"""Everything that calls PDFium: a page's words and ruled lines, and the bookmarks."""

import ctypes
import math
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from qa.core import limits
from qa.documents.extraction.pdf.shapes import Rule, Sheet, Text
from qa.documents.extraction.pieces import UnreadableError, tidy

PDFIUM = threading.Lock()  # no two threads may be inside PDFium at once, even for different files
LINE_END_HYPHEN = "\x02"  # as PDFium gives it, with no line break after it
WORD = re.compile(rf"[^\s{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi$|cmbx|sfbx|cmb10", re.I)
NO_LETTER = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
SYMBOL_BULLET = re.compile("[\x7f\uf06c-\uf0fc]")
MAX_PATH_SEGMENTS = 2000  # a longer path is a drawing

Point = tuple[float, float]


class _Font(NamedTuple):
    size: float
    is_bold: bool
    angle: int  # in degrees, anticlockwise


@contextmanager
def opened(data: bytes) -> Iterator[pdfium.PdfDocument]:
    with PDFIUM:
        try:
            with closing(pdfium.PdfDocument(data)) as pdf:
                if len(pdf) > limits.MAX_DOCUMENT_PAGES:
                    raise UnreadableError(f"has {len(pdf):,} pages, over the limit of {limits.MAX_DOCUMENT_PAGES:,}.")
                yield pdf
        except pdfium.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise UnreadableError("is encrypted. Save a copy without the password.") from error
            raise UnreadableError("is a damaged or cut-off PDF file.") from error


def bookmarks(pdf: pdfium.PdfDocument) -> set[tuple[int, str]]:
    """The page number and title of each entry in the outline."""
    found = set()
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        if destination and (index := destination.get_index()) is not None:
            try:
                found.add((index + 1, tidy(bookmark.get_title())))
            except UnicodeDecodeError:
                continue
    return found


def sheets(pdf: pdfium.PdfDocument) -> Iterator[Sheet]:
    characters = unmapped = 0
    for index in range(len(pdf)):
        with closing(pdf[index]) as page, closing(page.get_textpage()) as text_page:
            handle = text_page.raw
            codes = [raw.FPDFText_GetUnicode(handle, at) for at in range(text_page.count_chars())]
            text = "".join(chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes)
            characters += len(text)
            unmapped += len(NO_LETTER.findall(text))
            words, angle = _words(text_page, text)
            left, bottom, right, top = page.get_bbox()
            edges = sorted(_turn(corner, angle)[1] for corner in ((left, bottom), (right, top)))
            is_picture = not words and any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]))
            sheet = Sheet(index + 1, edges[0], edges[1], words, *_rules(page, angle), is_picture)
        yield sheet
    if unmapped > characters / 2:
        raise UnreadableError("has fonts that do not say which letters they show. Put it through OCR first.")


def _turn(point: Point, angle: int) -> Point:
    """From the file's axes to those of text that runs at `angle`."""
    x, y = point
    if angle == 0:
        return x, -y
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, x * sin - y * cos


def _words(text_page: pdfium.PdfTextPage, text: str) -> tuple[list[Text], int]:
    """The words in the file's order, and the angle at which most of them run."""
    handle = text_page.raw
    matches = list(WORD.finditer(text))
    fonts = list(_fonts(text_page, [match.start() for match in matches]))
    angles = Counter(font.angle for font in fonts)
    angle = max(angles, key=angles.__getitem__, default=0)
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    words: list[Text] = []
    for match, font in zip(matches, fonts, strict=True):
        if not (spelling := _spell(match[0])):
            continue
        edges: list[float] = []
        for at in (match.start(), match.end() - 1):
            raw.FPDFText_GetLooseCharBox(handle, at, box)
            edges += _turn((box.left, box.top), angle)[0], _turn((box.right, box.bottom), angle)[0]
        raw.FPDFText_GetCharOrigin(handle, match.start(), x, y)
        baseline = _turn((x.value, y.value), angle)[1]
        is_upright = abs(font.angle - angle) <= 5
        if math.isfinite(baseline + sum(edges)):
            words.append(Text(spelling, min(edges), max(edges), baseline, *font[:2], len(words), is_upright))
    return words, angle


def _spell(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    if SYMBOL_BULLET.fullmatch(word):
        return "•"
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    ends_in_hyphen = word.endswith((LINE_END_HYPHEN, "\xad"))
    return tidy(word) + "-" * ends_in_hyphen


def _fonts(text_page: pdfium.PdfTextPage, starts: list[int]) -> Iterator[_Font]:
    """The font of the character at each start. It is looked up once for each of the file's text objects."""
    handle = text_page.raw
    matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(256)
    font, known_object = None, None
    for at in starts:
        text_object = bytes(raw.FPDFText_GetTextObject(handle, at))
        if font is None or text_object != known_object:
            raw.FPDFText_GetMatrix(handle, at, matrix)
            name.value = b""
            raw.FPDFText_GetFontInfo(handle, at, name, len(name), None)
            size = abs(raw.FPDFText_GetFontSize(handle, at)) * math.hypot(matrix.c, matrix.d)
            angle = math.degrees(math.atan2(matrix.b, matrix.a))
            if not math.isfinite(size + angle):
                size = angle = 0
            font = _Font(max(round(size, 1), 1), bool(BOLD_FONT.search(name.value)), round(angle / 10) * 10 % 360)
            known_object = text_object
        yield font


def _rules(page: pdfium.PdfPage, angle: int) -> tuple[list[Rule], list[Rule]]:
    """The straight lines and the edges of boxes: those across the page, and those down it."""
    across, down = [], []
    for path in page.get_objects(filter=[raw.FPDF_PAGEOBJ_PATH]):
        for start, end in _edges(path):
            (x0, y0), (x1, y1) = _turn(start, angle), _turn(end, angle)
            if abs(y1 - y0) < 1 and abs(x1 - x0) > 4:
                across.append(Rule(y0, min(x0, x1), max(x0, x1)))
            elif abs(x1 - x0) < 1 and abs(y1 - y0) > 4:
                down.append(Rule(x0, min(y0, y1), max(y0, y1)))
    return sorted(across), sorted(down)


def _edges(path: pdfium.PdfObject) -> Iterator[tuple[Point, Point]]:
    count = raw.FPDFPath_CountSegments(path.raw)
    if count > MAX_PATH_SEGMENTS:
        return
    fill, is_stroked = ctypes.c_int(), ctypes.c_int()
    raw.FPDFPath_GetDrawMode(path.raw, fill, is_stroked)
    matrix, form = path.get_matrix(), path.container
    while form:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    x, y = ctypes.c_float(), ctypes.c_float()
    outlines: list[list[Point]] = [[]]
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path.raw, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            outlines.append([])
        outlines[-1].append(matrix.on_point(x.value, y.value))
    for outline in outlines:
        if len(outline) > 1 and (is_stroked.value or _is_thin(outline)):  # a wide fill is shading, not a border
            yield from pairwise(outline)


def _is_thin(outline: list[Point]) -> bool:
    return any(max(values) - min(values) < 3 for values in zip(*outline, strict=True))
