"""Tables whose cells have lines around them."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterator

from qa.documents.extraction.pdf.shapes import GridCell, Rule, Sheet, Table, Text, join, rows, table_of

TOUCH = 3  # in points; lines this close meet
MAX_RULES = 400  # in each direction; a page with more is a chart or a map
MAX_CELL_LINES = 25  # a taller cell is a frame around the page's text

Place = tuple[int, int]  # row and column


def find(sheet: Sheet) -> tuple[list[Table], list[Text]]:
    """The ruled tables of a page, and the words that are in none."""
    tables = []
    words = sheet.words
    for across, down in _grids(_merge(sheet.across), _merge(sheet.down)):
        grid = _Grid(across, down)
        inside = [word for word in words if word.is_upright and grid.place(word)]
        if not inside:
            continue
        cells = grid.cells(inside)
        has_full_row = any(sum(bool(cell.lines) for cell in row) > 1 for row in cells)
        if has_full_row and _has_ruled_rows(cells):
            tables.append(table_of(cells, sheet.number))
            taken = {word.order for word in inside}
            words = [word for word in words if word.order not in taken]
    return tables, words


def _has_ruled_rows(cells: list[list[GridCell]]) -> bool:
    """Some tables have lines around the columns and the header only. Their rows are found by alignment."""
    if any(len(cell.lines) > MAX_CELL_LINES for row in cells for cell in row):
        return False
    return len(cells) > 3 or not any(map(_is_stack_of_rows, cells[1:] or cells))


def _is_stack_of_rows(row: list[GridCell]) -> bool:
    """Whether each line of the first cell starts afresh, and so does a line beside it."""
    starts = [{round(line.baseline) for line in cell.lines if not line.text[0].islower()} for cell in row]
    return len(row) > 1 and len(starts[0]) == len(row[0].lines) > 1 and any(starts[0] <= other for other in starts[1:])


def _merge(rules: list[Rule]) -> list[Rule]:
    """Join the strokes that make up one line. The rules come sorted by position."""
    levels: list[list[Rule]] = []
    for rule in rules:
        if levels and rule.position - levels[-1][0].position <= TOUCH:
            levels[-1].append(rule)
        else:
            levels.append([rule])
    merged: list[Rule] = []
    for level in levels:
        position = level[0].position
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if merged and merged[-1].position == position and start <= merged[-1].end + TOUCH:
                merged[-1] = Rule(position, merged[-1].start, max(end, merged[-1].end))
            else:
                merged.append(Rule(position, start, end))
    return merged


def _reaches(rule: Rule, position: float) -> bool:
    return rule.start - TOUCH <= position <= rule.end + TOUCH


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """The sets of lines that cross each other."""
    if max(len(across), len(down)) > MAX_RULES:
        return
    grids: list[tuple[set[Rule], list[Rule]]] = []
    for upright in down:
        crossed = {rule for rule in across if _reaches(rule, upright.position) and _reaches(upright, rule.position)}
        uprights = [upright]
        for grid in [grid for grid in grids if not crossed.isdisjoint(grid[0])]:
            grids.remove(grid)
            crossed |= grid[0]
            uprights += grid[1]
        if crossed:
            grids.append((crossed, uprights))
    yield from ((list(crossed), uprights) for crossed, uprights in grids)


def _borders(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the lines lie, with the table's outer edges, which may be left open."""
    positions = sorted({rule.position for rule in rules})
    first, last = min(rule.start for rule in crossing), max(rule.end for rule in crossing)
    before = [first] if first < positions[0] - 2 * TOUCH else []
    after = [last] if last > positions[-1] + 2 * TOUCH else []
    return before + positions + after


def _drawn(rules: list[Rule], borders: list[float], crossing: list[float]) -> set[Place]:
    """For each stretch of a line between two crossing borders: the line's number, and the stretch's."""
    middles = [(start + end) / 2 for start, end in zip(crossing, crossing[1:], strict=False)]
    return {
        (bisect_left(borders, rule.position), stretch)
        for rule in rules
        for stretch in range(bisect(middles, rule.start), bisect(middles, rule.end))
    }


class _Grid:
    def __init__(self, across: list[Rule], down: list[Rule]) -> None:
        self.ys, self.xs = _borders(across, down), _borders(down, across)
        self.tops, self.sides = _drawn(across, self.ys, self.xs), _drawn(down, self.xs, self.ys)

    def place(self, word: Text) -> Place | None:
        row = bisect(self.ys, word.baseline - word.size / 3) - 1
        column = bisect(self.xs, (word.left + word.right) / 2) - 1
        return (row, column) if 0 <= row < len(self.ys) - 1 and 0 <= column < len(self.xs) - 1 else None

    def cells(self, words: list[Text]) -> list[list[GridCell]]:
        """The cells by row. Where a line is missing, the places on its two sides are one cell.

        There are none if the lines do not make rectangles, as in a chart.
        """
        height, width = len(self.ys) - 1, len(self.xs) - 1
        owners: dict[Place | None, Place] = {}
        spans: dict[Place, tuple[int, int]] = {}
        for row in range(height):
            for column in range(width):
                if (row, column) in owners:
                    continue
                right, below = column + 1, row + 1
                while right < width and (right, row) not in self.sides and (row, right) not in owners:
                    right += 1
                while below < height and (below, column) not in self.tops:
                    below += 1
                inner = [(y, x) for y in range(row, below) for x in range(column + 1, right)]
                if any((x, y) in self.sides or (y > row and (y, x) in self.tops) for y, x in inner):
                    return []
                spans[row, column] = right - column, below - row
                owners.update({(y, x): (row, column) for y in range(row, below) for x in range(column, right)})
        contents = defaultdict(list)
        for word in words:
            contents[owners[self.place(word)]].append(word)
        cells: list[list[GridCell]] = [[] for _ in range(height)]
        for place, span in spans.items():
            cells[place[0]].append(GridCell([join(line) for line in rows(contents[place])], *span))
        return cells
