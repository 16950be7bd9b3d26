"""What reaches the terminal: logs, and users' text as plain text."""

import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from termcolor import colored
from tqdm import tqdm

# Control characters could move the cursor or recolour the screen; bidirectional overrides could reorder a line.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would act on."""
    return UNSAFE.sub("\ufffd", re.sub(r"[ \t\r\n\f\v]+", " ", text))


def marked(text: str, colour: str, brackets: str = "[]") -> str:
    """Brackets keep the mark visible where there is no colour, as in a file."""
    return colored(f"{brackets[0]}{printable(text)}{brackets[1]}", colour, attrs=["bold"])


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(printable(self.format(record)), file=sys.stderr)


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    package, handler = logging.getLogger("qa"), _AboveProgressBars()
    package.setLevel(logging.INFO)
    package.addHandler(handler)
    package.propagate = False  # absl gives the root logger a handler of its own
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.propagate = True
