import contextlib
import socket
import threading

import httpx2
import pytest
import uvicorn

from qa.server.app import create_app
from tests.server.fakes import FakeReader, wait_until


@pytest.fixture
def fake_reader():
    return FakeReader()


@pytest.fixture
def serve(fake_reader):
    """Start the app on 127.0.0.1, whatever `host` it is told, and give a client of it."""
    with contextlib.ExitStack() as stack:

        def start(documents=None, **options):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(create_app(fake_reader, documents, **options), log_config=None))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 60)
            stack.callback(setattr, server, "should_exit", True)
            stack.callback(fake_reader.go.set)
            wait_until(lambda: server.started)
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx2.Client(base_url=address, trust_env=False, timeout=60))

        yield start
