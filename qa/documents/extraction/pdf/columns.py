"""The order in which a page with columns is read."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from qa.documents.extraction.pdf.shapes import Page, Table, Text, rows

MAX_GUTTERS = 4  # tried on one page
MIN_LINES = 3  # of prose, in a column

Rows = list[list[Text]]


def split(page: Page) -> Iterator[Rows]:
    """The stretches of a page that are each read from the top down. Text that runs another way comes last."""
    upright = [box for box in page.boxes if box.is_upright]
    if upright:
        starts = Counter(round(box.left) for box in upright if _is_prose(box))
        left_edge = min(box.left for box in upright)
        gutters = [start - 2 for start, _ in starts.most_common() if start > left_edge + 80][:MAX_GUTTERS]
        yield from _split(rows(upright), gutters)
    yield from ([[box]] for box in page.boxes if not box.is_upright)


def _split(lines: Rows, gutters: list[int]) -> Iterator[Rows]:
    if not gutters:
        yield lines
        return
    gutter, *others = gutters
    whole: Rows = []
    for is_crossed, group in groupby(lines, key=lambda line: any(box.left < gutter < box.right for box in line)):
        band = list(group)
        left = [box for line in band for box in line if box.left < gutter]
        right = [box for line in band for box in line if box.left >= gutter]
        if is_crossed or not _are_columns(left, right):
            whole += band
            continue
        # What the file has after both columns, and lies below them, belongs to neither.
        last = max(box.order for box in right)
        bottom = max(box.baseline for box in right)
        is_by_column = _count_switches(left, right) <= MIN_LINES
        below = [box for box in left if is_by_column and box.order > last and box.baseline > bottom]
        taken = set(map(id, below))
        for part in (whole, rows(box for box in left if id(box) not in taken), rows(right)):
            if part:
                yield from _split(part, others)
        whole = rows(below)
    if whole:
        yield from _split(whole, others)


def _is_prose(box: Text) -> bool:
    return not isinstance(box, Table) and box.right - box.left > 9 * box.size


def _are_columns(left: list[Text], right: list[Text]) -> bool:
    """Whether there is running text on both sides of a gutter, and not the cells of a table."""
    if not (_is_mostly_prose(left) and any(map(_is_prose, right))):
        return False
    prose_lines = sum(map(_is_prose, left))
    if _count_switches(left, right) <= max(1, min(prose_lines // 2, 4)):
        return prose_lines >= 2  # the file has one side, then the other
    return prose_lines >= MIN_LINES and _is_mostly_prose(right) and _runs_on(left) and _runs_on(right)


def _is_mostly_prose(boxes: list[Text]) -> bool:
    prose = sum(len(box.text) for box in boxes if _is_prose(box))
    return prose > 0.5 * sum(len(box.text) for box in boxes if not isinstance(box, Table))


def _runs_on(boxes: list[Text]) -> bool:
    return sum(box.text[0].islower() and _is_prose(box) for box in boxes) >= 0.4 * len(boxes)


def _count_switches(left: list[Text], right: list[Text]) -> int:
    """How often the file's own order goes from one side to the other."""
    sides = sorted([(box.order, False) for box in left] + [(box.order, True) for box in right])
    return sum(before[1] != after[1] for before, after in pairwise(sides))
