"""--mode=serve."""

import os
import signal
import socket
import sys

from absl.flags import FlagValues

from qa.cli.readers import load_reader, require_extra
from qa.core.errors import InputError
from qa.documents import Documents


def serve(flags: FlagValues) -> None:
    """Answer over HTTP until SIGTERM or Ctrl+C, and then finish the requests that are under way."""
    require_extra("serve", "fastapi", "fastapi_offline", "uvicorn")
    import uvicorn

    from qa.server.app import create_app
    from qa.server.guards import check_exposure, in_url

    token = os.environ.get("SPANQA_TOKEN", "").strip() or None
    check_exposure(flags.host, token)
    if "-" in (flags.context_path or []):
        raise InputError("--mode=serve cannot read standard input. Give --context_path a file, folder or glob.")

    with _bind(flags.host, flags.port) as listener:  # first, so that a taken port is known before a long indexing
        reader = load_reader(flags)
        reader.answer("What is this?", "This is a warm-up.")  # so that the first client waits no longer than the rest
        documents = None
        if flags.context_path:
            documents = Documents(
                flags.context_path, reader, encoding=flags.encoding, progress=True, auto_refresh=False
            )
        app = create_app(reader, documents, host=flags.host, token=token)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False, ws="none"))

        # Once its requests are finished, uvicorn passes the signal on to this handler.
        signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(0))
        listener.listen(server.config.backlog)
        print(f"Serving on http://{in_url(flags.host)}:{listener.getsockname()[1]}", flush=True)
        server.run([listener])


def _bind(host: str, port: int) -> socket.socket:
    # asyncio turns off Nagle's algorithm, a wait of 40 ms in each response, only if the protocol is named.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if os.name == "posix":  # for a restart on the same port; on Windows it would let two servers share one
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"Cannot listen on --host={host} --port={port}: {error.strerror}.") from error
    return listener
