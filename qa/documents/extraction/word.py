"""Word files (.docx), which are zip archives of XML."""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

from qa.core import limits
from qa.documents.extraction.document import Kind
from qa.documents.extraction.pieces import Piece, UnreadableError
from qa.documents.extraction.tables import MAX_COLUMNS, Cell, read_table

Element: TypeAlias = etree._Element

# Deleted and moved-away text, properties, and the second copy of a text box that is kept for old programs.
SKIPPED = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "tcPr", "trPr", "tblPr", "Fallback", "rt"}
CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
HEADING_STYLE = re.compile(r"heading ?\d|title", re.I)
CONTENTS_STYLE = re.compile(r"toc ?\d", re.I)
MAX_XML_BYTES = limits.MAX_DOCUMENT_BYTES // 5  # parsed, XML takes many times its size; pictures do not count
EXPANSION_FREE_XML_BYTES = limits.EXPANSION_FREE_BYTES // 5
OFF = ("0", "false", "off")


def read(data: bytes) -> list[Piece]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            main = _related(archive, "").get("officeDocument")
            if main is None or _name(document := _parse(archive, main)) != "document":
                raise UnreadableError("is an archive, a workbook or a presentation, not a Word document.")
            paths = _related(archive, main)
            parts: dict[str, Element] = {
                kind: _parse(archive, paths[kind]) for kind in ("styles", "footnotes", "endnotes") if kind in paths
            }
    except (zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, KeyError, ValueError, OSError) as error:
        raise UnreadableError(f"is a damaged or cut-off Word file: {error}.") from error
    except RuntimeError as error:
        raise UnreadableError("is an encrypted archive, or is packed by an unknown method.") from error
    if document.find(".//{*}altChunk") is not None:
        raise UnreadableError("holds text that Word has yet to convert. Open it in Word and save it again.")
    body = _Body(document, parts)
    pieces = list(body.pieces(document))
    return pieces if body.page > 1 else [piece._replace(page=None) for piece in pieces]


def _parse(archive: zipfile.ZipFile, path: str) -> Element:
    entry = archive.getinfo(path)
    limit = min(MAX_XML_BYTES, max(EXPANSION_FREE_XML_BYTES, limits.MAX_EXPANSION * entry.compress_size))
    if entry.file_size > limit:
        raise UnreadableError(f"unpacks to over {limit:,} bytes, the limit for a Word file of its size.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableError("is packed by a method that Word does not use.")
    with archive.open(entry) as file:  # read in small steps, and no further than the size that the archive states
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.parse(file, parser).getroot()


def _related(archive: zipfile.ZipFile, path: str) -> dict[str, str]:
    """The paths of the parts that a part refers to, by their type."""
    folder, name = posixpath.split(path)
    listing = posixpath.join(folder, "_rels", f"{name}.rels")
    if listing not in archive.namelist():
        return {}
    paths = {}
    for link in _parse(archive, listing).iterfind("{*}Relationship"):
        target = posixpath.normpath(posixpath.join(folder, link.get("Target", "")))
        paths[posixpath.basename(link.get("Type", ""))] = target.lstrip("/")
    return paths


def _name(element: Element) -> str:
    """The tag without its namespace, which differs between the two editions of the format."""
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Element, name: str) -> str | None:
    return element.get(element.tag.removesuffix(_name(element)) + name)


def _setting(element: Element, *path: str) -> str | None:
    """A property's value: "" if it is there without one, and None if it is not there."""
    for name in path:
        element = next(element.iterchildren(f"{{*}}{name}"), None)
        if element is None:
            return None
    return _attribute(element, "val") or ""


def _is_on(value: str | None) -> bool:
    return value is not None and value not in OFF


def _count(value: str | None, default: int) -> int:
    return min(int(value[:9]), MAX_COLUMNS) if value and value.isdecimal() else default


def _find(element: Element, *names: str) -> Iterator[Element]:
    """The outermost elements with these names, looking through content controls, links and insertions."""
    for child in element:
        name = _name(child)
        if name in names:
            yield child
        elif name not in SKIPPED:
            yield from _find(child, *names)


class _Body:
    """Reads paragraphs and tables in order, and counts the pages."""

    def __init__(self, document: Element, parts: dict[str, Element]) -> None:
        self.styles = {_attribute(style, "styleId"): style for style in _all(parts.get("styles"), "style")}
        self.notes = {
            (f"{kind}Reference", _attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in _all(parts.get(f"{kind}s"), kind)
        }
        sections = [section for section in _all(document, "sectPr") if _name(section.getparent()) != "sectPrChange"]
        # A section's properties stand at its end, and say how it begins.
        self.ends_page = {
            section: _setting(following, "type") not in ("continuous", "nextColumn")
            for section, following in zip(sections, sections[1:], strict=False)
        }
        self.page = 1
        self.is_page_empty = True
        self.inherited: dict[tuple[str | None, tuple[str, ...]], str | None] = {}

    def pieces(self, container: Element) -> Iterator[Piece]:
        for element in _find(container, "p", "tbl"):
            if _name(element) == "p":
                yield from self._paragraph(element)
            else:
                yield from read_table(self._cells(element))

    def _turn_page(self, *, even_if_empty: bool = False) -> None:
        """Word records a rendered break after each explicit one, and the two are one new page."""
        if even_if_empty or not self.is_page_empty:
            self.page += 1
        self.is_page_empty = True
        if self.page > limits.MAX_DOCUMENT_PAGES:
            raise UnreadableError(f"has more pages than the limit of {limits.MAX_DOCUMENT_PAGES:,}.")

    def _paragraph(self, paragraph: Element) -> Iterator[Piece]:
        style = _setting(paragraph, "pPr", "pStyle")
        if _is_on(self._property(paragraph, style, "pPr", "pageBreakBefore")):
            self._turn_page()
        texts: dict[int, list[str]] = {}  # by page
        asides: list[tuple[Element, int]] = []  # text boxes and notes, with their pages
        is_bold = True
        for run in _find(paragraph, "r"):
            if _is_on(_setting(run, "rPr", "vanish")):
                continue
            has_text = self._run(run, texts, asides)
            is_bold = is_bold and (not has_text or self._is_bold(run, style))
        if not CONTENTS_STYLE.fullmatch(self._from_style(style, "name") or ""):
            kind = self._kind(paragraph, style)
            for index, (page, parts) in enumerate(texts.items()):
                yield Piece(kind, "".join(parts), page, is_bold, continues=index > 0)
        for aside, page in asides:
            position = self.page, self.is_page_empty
            yield from [piece._replace(page=page) for piece in self.pieces(aside)]
            self.page, self.is_page_empty = position
        if self.ends_page.get(paragraph.find("{*}pPr/{*}sectPr")):
            self._turn_page()

    def _run(self, run: Element, texts: dict[int, list[str]], asides: list[tuple[Element, int]]) -> bool:
        """Add a run's content to `texts` and `asides`, and say whether it has any letters."""
        has_text = False
        names = ("t", "lastRenderedPageBreak", "txbxContent", "footnoteReference", "endnoteReference", *CHARACTERS)
        for item in _find(run, *names):
            name = _name(item)
            if name == "lastRenderedPageBreak" or (name == "br" and _attribute(item, "type") == "page"):
                self._turn_page(even_if_empty=name == "br")
            elif name == "txbxContent":
                asides.append((item, self.page))
            elif name.endswith("Reference"):
                if (note := self.notes.pop((name, _attribute(item, "id")), None)) is not None:
                    asides.append((note, self.page))
            else:
                text = CHARACTERS.get(name) or item.text or ""
                if text.strip():
                    has_text = True
                    self.is_page_empty = False
                if text.strip() or self.page in texts:
                    texts.setdefault(self.page, []).append(text)
        return has_text

    def _kind(self, paragraph: Element, style: str | None) -> Kind:
        level = self._property(paragraph, style, "pPr", "outlineLvl")
        if HEADING_STYLE.fullmatch(self._from_style(style, "name") or style or "") or level not in (None, "9"):
            return "heading"
        return "list" if _is_on(self._property(paragraph, style, "pPr", "numPr", "numId")) else "paragraph"

    def _is_bold(self, run: Element, paragraph_style: str | None) -> bool:
        value = self._property(run, _setting(run, "rPr", "rStyle"), "rPr", "b")
        return _is_on(self._from_style(paragraph_style, "rPr", "b") if value is None else value)

    def _property(self, element: Element, style: str | None, *path: str) -> str | None:
        value = _setting(element, *path)
        return self._from_style(style, *path) if value is None else value

    def _from_style(self, style: str | None, *path: str) -> str | None:
        """A property of a style, or of the nearest style that it is based on."""
        if (style, path) not in self.inherited:
            value, ancestor = None, style
            for _ in range(limits.MAX_NESTING):  # styles may be based on each other in a ring
                if value is not None or ancestor not in self.styles:
                    break
                value, ancestor = _setting(self.styles[ancestor], *path), _setting(self.styles[ancestor], "basedOn")
            self.inherited[style, path] = value
        return self.inherited[style, path]

    def _cells(self, table: Element) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        above: dict[int, Cell] = {}  # the latest cell of each column
        for row in _find(table, "tr"):
            if _setting(row, "trPr", "del") is not None:
                continue
            is_header = _is_on(_setting(row, "trPr", "tblHeader")) or (not rows and self._has_header_style(table))
            column = _count(_setting(row, "trPr", "gridBefore"), 0)
            rows.append([Cell(columns=column)] if column else [])
            top = bottom = self.page, self.is_page_empty
            for element in _find(row, "tc"):
                self.page, self.is_page_empty = top  # each cell of a row records the same page break
                columns = _count(_setting(element, "tcPr", "gridSpan"), 1) or 1
                cell = Cell(list(self.pieces(element)), columns, is_header=is_header)
                bottom = max(bottom, (self.page, self.is_page_empty), key=lambda at: (at[0], not at[1]))
                if _setting(element, "tcPr", "vMerge") in ("", "continue") and column in above and not cell.text:
                    above[column].rows += 1
                else:
                    above[column] = cell
                    rows[-1].append(cell)
                column += columns
            self.page, self.is_page_empty = bottom
        return rows

    def _has_header_style(self, table: Element) -> bool:
        """Whether the table's style sets off the first row, and the table makes use of that."""
        look = table.find("{*}tblPr/{*}tblLook")
        if look is not None and _attribute(look, "firstRow") in OFF:
            return False
        style = self.styles.get(_setting(table, "tblPr", "tblStyle"))
        return any(_attribute(part, "type") == "firstRow" for part in _all(style, "tblStylePr"))


def _all(root: Element | None, name: str) -> list[Element]:
    return [] if root is None else list(root.iter(f"{{*}}{name}"))
