"""Joining lines, where a hyphen at a line's end may or may not belong to the word."""

import re
from collections.abc import Iterable

WORD = re.compile(r"\w+(?:-\w+)*")
LAST_WORD = re.compile(r"[\w-]{1,60}$")
UNSPACED_SCRIPT = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
FIRST_HALVES = set(
    "all cross e eighty fifty forty full half high long low ninety non one part self seventy short sixty "  # noqa: SIM905
    "third thirty three twenty two well".split()
)


class LineJoiner:
    """Joins lines, and asks the rest of the document how a broken word is spelled."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.words: set[str] = set()
        is_broken = False
        for line in lines:
            words = WORD.findall(line.lower())
            ends_broken = line.endswith("-")
            self.words.update(words[is_broken : len(words) - ends_broken])
            is_broken = ends_broken

    def join(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in lines:
            if parts:
                parts[-1] = self._ending(parts[-1], line)
            parts.append(line)
        return "".join(parts)

    def _ending(self, line: str, below: str) -> str:
        """A line as it is written when `below` follows."""
        if UNSPACED_SCRIPT.match(line[-1]) and UNSPACED_SCRIPT.match(below):
            return line
        first, second = LAST_WORD.search(line[-61:-1]), WORD.match(below)
        if not line.endswith("-") or not first or not second or second[0] in ("and", "or"):  # "pre- and post-tax"
            return line + " "
        return line if self._keeps_hyphen(first[0], second[0]) else line[:-1]

    def _keeps_hyphen(self, first: str, second: str) -> bool:
        if f"{first}-{second}".lower() in self.words:
            return True
        if f"{first}{second}".lower() in self.words:
            return False
        if not (first[-1].islower() and second[0].islower()) or "-" in first + second:
            return True
        are_words = min(len(first), len(second)) > 2 and {first.lower(), second} <= self.words
        return are_words or first.lower() in FIRST_HALVES
