"""Keeps a served folder up to date."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)
PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 60.0
PAUSE_FACTOR = 20  # looking through a large folder takes a twentieth of a core
STOP_SECONDS = 5.0  # a refresh that takes longer is left unfinished; the index survives that


@contextmanager
def following(refresh: Callable[[], object]) -> Iterator[None]:
    """Call `refresh` again and again, on a thread of its own."""
    stop = threading.Event()
    thread = threading.Thread(target=_repeat, args=(refresh, stop), name="spanqa-refresh", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(STOP_SECONDS)


def _repeat(refresh: Callable[[], object], stop: threading.Event) -> None:
    pause, last_fault = PAUSE_SECONDS, None
    while not stop.wait(pause):
        began = time.monotonic()
        try:
            refresh()
            last_fault = None
        except Exception as error:  # such as a folder that is being replaced: the next round may find it again
            if str(error) != last_fault:
                logger.warning("Could not refresh the documents: %s", error)
            last_fault = str(error)
        pause = min(max(PAUSE_SECONDS, PAUSE_FACTOR * (time.monotonic() - began)), LONGEST_PAUSE_SECONDS)
