"""The threads that answer, and the bounded queue in front of them."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from fastapi import HTTPException, Request, Response

from qa.core.frameworks import cores
from qa.server.guards import CLIENT_LEFT

THREADS = cores() + 2  # the spare ones keep the cores busy, and let short requests pass a long one
WAITING = 64


class Workers:
    """Keeps the reader off the event loop, which therefore answers /health and refuses overload at once."""

    def __init__(self, threads: int = THREADS, waiting: int = WAITING) -> None:
        self.free_places = threads + waiting  # only the event loop touches this, so it needs no lock
        self._turns = asyncio.Semaphore(threads)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="spanqa-answer")

    @contextmanager
    def place(self) -> Iterator[None]:
        """A request holds a place from before its body is read, which bounds the memory of bodies too."""
        if not self.free_places:
            raise HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
        self.free_places -= 1
        try:
            yield
        finally:
            self.free_places += 1

    async def run(self, request: Request, work: Callable[[], Response]) -> Response:
        """Do `work` in its turn, unless the client has given up by then."""
        async with self._turns:
            if await request.is_disconnected():
                raise HTTPException(CLIENT_LEFT, "The client left.")
            return await asyncio.wrap_future(self._pool.submit(work))
