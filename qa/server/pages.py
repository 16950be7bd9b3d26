"""The page, the API docs, and the files that they load, all from this machine."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Request, Response

# Not from `mimetypes`, which on Windows can call a script plain text.
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def add_pages(app: FastAPI) -> None:
    own, swagger = files("qa.server") / "page", files("fastapi_offline") / "static"
    _add_file(app, "/", own / "index.html")
    _add_file(app, "/docs", own / "docs.html")
    for name in ("page.css", "page.js", "docs.js", "icon.svg"):
        _add_file(app, f"/static/{name}", own / name)
    for name in ("swagger-ui.css", "swagger-ui-bundle.js"):
        _add_file(app, f"/static/{name}", swagger / name)


def _add_file(app: FastAPI, path: str, file: Traversable) -> None:
    def send_file(request: Request) -> Response:
        return Response(file.read_bytes(), media_type=MEDIA_TYPES[PurePath(file.name).suffix])

    app.add_route(path, send_file, include_in_schema=False)
