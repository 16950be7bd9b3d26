"""Tables whose columns show only in how the text lines up."""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from qa.documents.extraction.pdf.shapes import LEADER, GridCell, Line, Page, Table, Text, join, table_of
from qa.documents.extraction.prose import LIST_MARK

MAX_ROW_DISTANCE = 3.6  # in font sizes, from baseline to baseline
MAX_LINE_DISTANCE = 1.5  # the same, for the lines of one cell
MAX_COLUMNS = 40
CLAUSE_NUMBER = re.compile(r"\d+(?:\.\d+)+\.?|\[\w+\]|\(?[ivx]+[.)]")

Rows = list[list[Text]]
Span = tuple[float, float]


def find(rows: Rows, page: Page) -> Iterator[Line | Table]:
    """The lines and tables of one column of a page."""
    rows = [_with_mark_attached(row) for row in rows]
    left, right = min(row[0].left for row in rows), max(box.right for row in rows for box in row)
    start = 0
    while start < len(rows):
        end, spans = _extent(rows, start)
        if _is_table(rows[start:end], spans):
            yield table_of(_cells(rows[start:end], spans, page), page.number)
        else:
            for row in rows[start:end]:
                yield row[0] if isinstance(row[0], Table) else _line(join(row), page, left, right)
        start = end


def _line(text: Text, page: Page, left: float, right: float) -> Line:
    place = text.left, text.right, text.baseline
    return Line(text.text, *place, text.size, text.is_bold, text.order, text.is_upright, page.number, left, right)


def _with_mark_attached(row: list[Text]) -> list[Text]:
    """The number of a list item or clause is no column."""
    if len(row) == 2 and _is_mark(row[0].text):
        return [join(row)]
    return row


def _is_mark(text: str) -> bool:
    return " " not in text and bool(LIST_MARK.match(f"{text} x") or CLAUSE_NUMBER.fullmatch(text))


def _extent(rows: Rows, start: int) -> tuple[int, list[Span]]:
    """How far the rows from `start` on keep to the same columns, and where those columns are."""
    spans = sorted((box.left, box.right) for box in rows[start])
    end = start + 1
    if not 2 <= len(spans) <= MAX_COLUMNS:
        return end, spans
    while end < len(rows) and not isinstance(rows[end][0], Table):
        row, above = rows[end], rows[end - 1]
        distance = (row[0].baseline - above[0].baseline) / row[0].size
        widened = _widen(spans, row)
        if widened is None or distance > MAX_ROW_DISTANCE or row[0].size > 1.15 * above[0].size:
            break
        if len(row) == 1 and not _belongs(row[0], distance, spans, rows[end + 1 : end + 2]):
            break
        spans = widened
        end += 1
    return end, spans


def _belongs(box: Text, distance: float, spans: list[Span], following: Rows) -> bool:
    """Whether a lone phrase is part of the table: a further line of a cell, rather than the text after it."""
    if box.left > spans[0][1]:
        return True
    overlaps_next = bool(following) and following[0][0].baseline - box.baseline < box.size
    return overlaps_next or (distance <= MAX_LINE_DISTANCE and not box.text.endswith(".")) or box.text[0].islower()


def _widen(spans: list[Span], row: list[Text]) -> list[Span] | None:
    """The columns with a further row in them, or None if the row runs across a gap between two."""
    spans = list(spans)
    for box in row:
        touched = [index for index, (left, right) in enumerate(spans) if box.left < right and left < box.right]
        if len(touched) > 1 or len(spans) > MAX_COLUMNS:
            return None
        left, right = spans.pop(touched[0]) if touched else (box.left, box.right)
        spans.append((min(left, box.left), max(right, box.right)))
    return sorted(spans)


def _is_table(rows: Rows, spans: list[Span]) -> bool:
    full_rows = [row for row in rows if len(row) > 1]
    if len(full_rows) < 2 or any(LEADER.search(box.text) for row in rows for box in row):
        return False
    # Justified text has wide gaps too, but they are ragged, and its lines begin in the middle of a sentence.
    narrowest_gap = min(after[0] - before[1] for before, after in pairwise(spans))
    return len(full_rows) > 2 or narrowest_gap > 1.5 * rows[0][0].size or all(box.is_bold for box in rows[0])


def _cells(rows: Rows, spans: list[Span], page: Page) -> list[list[GridCell]]:
    spans = _without_stray_headers(rows, spans)
    starts = [left for left, _ in spans[1:]]
    cells: list[list[GridCell]] = []
    for row, is_new in zip(rows, [True, *_row_starts(rows, spans, page)], strict=True):
        if is_new:
            cells.append([GridCell([]) for _ in spans])
        for box in row:
            cells[-1][bisect(starts, box.left)].lines.append(box)
    return cells


def _without_stray_headers(rows: Rows, spans: list[Span]) -> list[Span]:
    """A centred name may miss the short values under it. The two are one column."""

    def holds(span: Span, some_rows: Rows) -> bool:
        return any(span[0] <= box.left <= span[1] for row in some_rows for box in row)

    kept: list[Span] = []
    unpaired = None
    for span in spans:
        has = holds(span, rows[:1]), holds(span, rows[1:])
        is_alone = has[0] != has[1] and len(spans) > len(rows[0])
        if is_alone and unpaired == has[::-1]:
            kept[-1] = kept[-1][0], span[1]
            unpaired = None
        else:
            kept.append(span)
            unpaired = has if is_alone else None
    return kept


def _row_starts(rows: Rows, spans: list[Span], page: Page) -> list[bool]:
    """For each line after the first, whether it begins a row or goes on with the cells above."""
    ruled = [_has_rule_between(above[0], row[0], spans, page) for above, row in pairwise(rows)]
    if sum(ruled) > 2 and sum(ruled) >= len(ruled) / 3:  # two may be just those under the header and over a total
        return ruled
    distances = [(row[0].baseline - above[0].baseline) / row[0].size for above, row in pairwise(rows)]
    widest = max(distances[1:] or distances)
    starts = []
    has_first_cell = True  # the row so far; a cell that is centred vertically begins above its neighbours
    for index, (row, distance) in enumerate(zip(rows[1:], distances, strict=True)):
        lacks_first = row[0].left > spans[0][1]
        is_mid_sentence = any(box.text[0].islower() for box in row)
        is_closer = distance < 0.88 * widest
        if distance < 0.9 or (is_closer and not has_first_cell):
            goes_on = True
        elif distance <= MAX_LINE_DISTANCE:
            goes_on = len(row) == 1 or (len(row) < len(spans)) + is_mid_sentence + is_closer >= 2
        else:
            is_nearer_next = min(distances[index : index + 2]) < 0.88 * distance
            goes_on = lacks_first and len(row) == 1 and not is_nearer_next
        starts.append(ruled[index] or not goes_on)
        has_first_cell = not lacks_first or (has_first_cell and not starts[-1]) or (starts[-1] and len(row) > 1)
    return starts


def _has_rule_between(above: Text, below: Text, spans: list[Span], page: Page) -> bool:
    first, last = (bisect(page.across, box.baseline, key=lambda rule: rule.position) for box in (above, below))
    between = [rule for rule in page.across[first:last] if rule.end > spans[0][0] and rule.start < spans[-1][1]]
    return sum(rule.end - rule.start for rule in between) > 0.8 * (spans[-1][1] - spans[0][0])
