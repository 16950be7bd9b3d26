"""HTML: the text that a visitor reads, without the menus around it."""

import re
from dataclasses import dataclass, field
from typing import TypeAlias

from lxml import etree

from qa.documents.extraction.document import Kind
from qa.documents.extraction.pieces import Piece, UnreadableError, tidy
from qa.documents.extraction.tables import MAX_COLUMNS, Cell, read_table

Element: TypeAlias = etree._Element

NOT_TEXT = {"script", "style", "template", "noscript", "title", "svg", "iframe", "select", "datalist", "noframes"}
HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "summary"}
BLOCKS = HEADINGS | set(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption "  # noqa: SIM905
    "figure footer form header hr legend li main nav ol p pre section table td th tr ul".split()
)
CONTENT = ("main", "article", "section")
MENU_ROLES = {"navigation", "menu", "menubar", "banner", "contentinfo", "search"}
MENU_NAME = re.compile(r"(?<![a-z])(?:nav|navbar|navigation|menu|breadcrumbs?|sidebar|toc|footer|skip)(?![a-z])", re.I)
BANNER_NAME = re.compile(r"cookie[-_]?(?:banner|bar|consent|notice)|(?:site-|page-)?footer", re.I)
DOCUMENT_END = re.compile(r"</(?:body|html)\s*>", re.I)


def read(markup: str, *, is_web_page: bool = True) -> list[Piece]:
    """The pieces of some HTML. Only a web page has menus to drop."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    # Browsers show what follows the closing tags, and the parser would leave it out.
    root = etree.fromstring(DOCUMENT_END.sub("", markup).encode(errors="replace") or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise UnreadableError(f"is HTML that cannot be read to its end: {fatal[0].message.strip()}.")
    if root is None:
        return []
    page = _Page()
    walk = etree.iterwalk(root, events=("start", "end"))
    skipped = None
    for event, element in walk:
        if event == "end":
            if element is not skipped:
                page.close(element)
            page.write(element.tail)
        elif element.tag in NOT_TEXT or (is_web_page and _is_furniture(element)):
            skipped = element
            walk.skip_subtree()
        else:
            page.open(element)
            page.write(element.text)
    page.end_piece()
    return page.targets[0]


def _is_furniture(element: Element) -> bool:
    """Whether an element is a menu, or something else that is the same on every page of a site."""
    if element.tag == "nav" or element.get("role") in MENU_ROLES:
        return not _holds_content(element)
    if element.tag == "footer":
        return next(element.iterancestors(*CONTENT, "blockquote", "figure"), None) is None
    names = [element.get("id", ""), *element.get("class", "").split()]
    if element.tag == "a" and element.get("href", "").startswith("#") and element.text in ("¶", "#", "§"):
        return True  # the link to a heading
    if any(BANNER_NAME.fullmatch(name) for name in names) and not _holds_content(element):
        return next(element.iterancestors(*CONTENT), None) is None
    may_be_menu = element.tag in ("header", "aside") or any(MENU_NAME.search(name) for name in names)
    # The name alone proves nothing: a canteen has a menu too.
    return may_be_menu and element.tag not in HEADINGS and not _holds_content(element) and _is_mostly_links(element)


def _holds_content(element: Element) -> bool:
    return element.tag in ("html", "body") or next(element.iter("main", "article", "h1"), None) is not None


def _is_mostly_links(element: Element) -> bool:
    linked = sum(len(tidy(text)) for text in element.xpath("descendant-or-self::a[@href]//text()"))
    return linked > 0.6 * sum(len(tidy(text)) for text in element.itertext())


@dataclass
class _Page:
    """Gathers pieces while the elements open and close."""

    targets: list[list[Piece]] = field(default_factory=lambda: [[]])  # the page's pieces, then each open cell's
    tables: list[list[list[Cell]]] = field(default_factory=list)
    kinds: list[Kind] = field(default_factory=lambda: ["paragraph"])
    counters: list[int | None] = field(default_factory=list)  # the next number in each open list
    parts: list[str] = field(default_factory=list)
    number: str = ""  # of the list item that is about to begin
    open_bold: int = 0
    open_pre: int = 0
    has_light_text: bool = False

    def write(self, text: str | None) -> None:
        if text:
            self.parts.append(text if self.open_pre else text.replace("\n", " "))
            self.has_light_text |= not self.open_bold and not text.isspace()

    def open(self, element: Element) -> None:
        tag = element.tag
        if tag in BLOCKS:
            self.end_piece()
            self.kinds.append(_kind(element, self.kinds[-1]))
        self.open_bold += tag in ("b", "strong", "dt")
        self.open_pre += tag == "pre"
        if tag == "br":
            self._break_line()
        elif tag in ("ol", "ul"):
            self.counters.append(_number(element, "start", 10**9) if tag == "ol" else None)
        elif tag == "li" and self.counters and self.counters[-1] is not None:
            self.number = f"{self.counters[-1]}. "
            self.counters[-1] += 1
        elif tag == "table":
            self.tables.append([[]])
        elif tag == "tr" and self.tables and self.tables[-1][-1:] != [[]]:
            self.tables[-1].append([])
        elif tag in ("td", "th") and self.tables:
            self.targets.append([])

    def close(self, element: Element) -> None:
        tag = element.tag
        if tag in BLOCKS:
            self.end_piece()
            self.kinds.pop()
        self.open_bold -= tag in ("b", "strong", "dt")
        self.open_pre -= tag == "pre"
        if tag in ("ol", "ul"):
            self.counters.pop()
        elif tag == "li":
            self.number = ""
        elif tag == "table":
            self.targets[-1] += read_table(self.tables.pop())
        elif tag in ("td", "th") and self.tables:
            is_header = tag == "th" or element.getparent().getparent().tag == "thead"
            spans = _number(element, "colspan", MAX_COLUMNS), _number(element, "rowspan", 10**9)
            self.tables[-1][-1].append(Cell(self.targets.pop(), *spans, is_header))

    def end_piece(self) -> None:
        text = "".join(self.parts).strip()
        if text:
            self.targets[-1].append(Piece(self.kinds[-1], self.number + text, is_bold=not self.has_light_text))
            self.number = ""
        self.parts.clear()
        self.has_light_text = False

    def _break_line(self) -> None:
        """Two breaks end a paragraph, and one ends a line in bold, which may be a title."""
        last = next((part for part in reversed(self.parts) if part == "\n" or not part.isspace()), "\n")
        if last == "\n" or (not self.has_light_text and self.kinds[-1] == "paragraph" and len(self.targets) == 1):
            self.end_piece()
        else:
            self.parts.append("\n")


def _kind(element: Element, outer: Kind) -> Kind:
    if element.tag in HEADINGS or element.get("role") == "heading":
        return "heading"
    if element.tag == "button" and element.get("aria-expanded"):  # the question of an accordion
        return "heading"
    if element.tag == "li":
        return "list"
    if element.tag in ("td", "th") or (outer == "heading" and element.tag == "p"):
        return "paragraph"
    return outer


def _number(element: Element, attribute: str, most: int) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", element.get(attribute, ""))
    return min(max(int(digits[1]), 1), most) if digits else 1
