"""Running heads, running feet and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator

from qa.documents.extraction.pdf.shapes import Page, Table, Text, rows

MARGIN = 0.125  # of the page's height, at the top and at the bottom
MAX_LINES = 3  # in one margin
MIN_DISTANCE = 1.7  # in font sizes, from the baseline of the nearest body text
NUMBER = re.compile(r"\d{1,5}")
PAGE_LABEL = re.compile(r"page \d+(?: ?(?:of|/) ?\d+)?", re.I)
BARE_NUMBER = re.compile(r"[-–— ]*(\d{1,5}|[ivx]{1,5})(?: ?(?:of|/) ?\d+)?[-–— ]*")

Mark = tuple[bool, float, str, int | None]  # at the top or not, font size, words, and their number less the page's


def drop_running_lines(pages: list[Page], body_size: float) -> None:
    """Remove the lines in the margins that come again on other pages, or that number the page."""
    margins = [(page, at_top, _margin(page, at_top)) for page in pages for at_top in (True, False)]
    seen: dict[Mark, set[int]] = defaultdict(set)
    for page, at_top, lines in margins:
        for box in (box for line, _ in lines for box in line):
            for mark in _marks(box, page, at_top, body_size):
                seen[mark].add(page.number)
    needed = 2 if len(pages) <= 4 else 3

    def is_running(box: Text, page: Page, at_top: bool) -> bool:
        is_repeated = any(len(seen[mark]) >= needed for mark in _marks(box, page, at_top, body_size))
        return is_repeated or _is_page_number(box.text, page)

    for page, at_top, lines in margins:
        dropped: list[Text] = []
        for line, is_apart in lines:
            if not any(is_running(box, page, at_top) for box in line):
                break
            dropped += line
            if is_apart:
                gone = set(map(id, dropped))
                page.boxes = [box for box in page.boxes if id(box) not in gone]


def _margin(page: Page, at_top: bool) -> list[tuple[list[Text], bool]]:
    """The lines in one margin from the edge inwards, each with whether it stands apart from the next."""
    lines = rows(box for box in page.boxes if box.is_upright)[:: 1 if at_top else -1]
    edge = page.top if at_top else page.bottom
    found = []
    for index, line in enumerate(lines[:MAX_LINES]):
        if abs(line[0].baseline - edge) > MARGIN * (page.bottom - page.top):
            break
        inner = lines[index + 1] if index + 1 < len(lines) else None
        if inner is None:  # a line at the top with nothing below it is the page's text
            found.append((line, not at_top or _is_page_number(line[0].text, page)))
            break
        distance = abs(inner[0].baseline - line[0].baseline) / line[0].size
        if len(line) > 1 and len(line) == len(inner) and distance < 3 and _are_aligned(line, inner):
            break  # the first or last row of a table
        found.append((line, distance >= MIN_DISTANCE))
    return found


def _are_aligned(line: list[Text], other: list[Text]) -> bool:
    is_in_margin_style = line[0].size == other[0].size and len(line) == 2 and line[1].left - line[0].right > 250
    return not is_in_margin_style and all(
        a.left < b.right and b.left < a.right for a, b in zip(line, other, strict=True)
    )


def _marks(box: Text, page: Page, at_top: bool, body_size: float) -> Iterator[Mark]:
    """What a box has in common with its copies on other pages."""
    yield at_top, box.size, box.text, None
    may_be_heading = at_top and not isinstance(box, Table) and (box.is_bold or box.size > 1.1 * body_size)
    if len(box.text) > 300 or (may_be_heading and "page" not in box.text.lower()) or box.text.endswith("."):
        return  # "Chapter 2" on page 2, or a sentence
    for number in NUMBER.finditer(box.text):
        yield at_top, box.size, f"{box.text[: number.start()]}#{box.text[number.end() :]}", int(number[0]) - page.number


def _is_page_number(text: str, page: Page) -> bool:
    bare = BARE_NUMBER.fullmatch(text)
    return bool(PAGE_LABEL.fullmatch(text) or (bare and (not bare[1].isdigit() or int(bare[1]) <= page.number)))
