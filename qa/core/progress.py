"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(iterable: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar with the time left. Where it goes to a file or a notebook, it is redrawn less often."""
    return tqdm(iterable, mininterval=0.2 if sys.stderr and sys.stderr.isatty() else 5, **options)
