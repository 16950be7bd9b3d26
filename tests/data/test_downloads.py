import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from qa.core.errors import InputError
from qa.data import downloads
from qa.data.downloads import glove_path, squad_path

SQUAD = b'{"data": []}'
VECTORS = b"the 0.1 0.2\n"


def make_archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("glove.6B.50d.txt", VECTORS)
        archive.writestr("glove.6B.100d.txt", VECTORS * 2)
    return file.getvalue()


ARCHIVE = make_archive()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        body = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.missing_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """A loopback server that stands in for every address."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.missing_bytes = {"/dev-v1.1.json": SQUAD, "/mirror.zip": ARCHIVE}, [], 0
        address = f"http://127.0.0.1:{server.server_port}/"
        checksum = hashlib.sha256(ARCHIVE).hexdigest()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "SQUAD_ADDRESS", address)
        monkeypatch.setattr(downloads, "SQUAD_SHA256", {"dev-v1.1.json": hashlib.sha256(SQUAD).hexdigest()})
        monkeypatch.setattr(downloads, "GLOVE_SOURCES", {address + name: checksum for name in ("a.zip", "mirror.zip")})
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_squad_is_downloaded_once_with_a_progress_bar(tmp_path, server, capsys):
    for _ in range(2):
        assert squad_path(tmp_path / "new", "dev", "1.1").read_bytes() == SQUAD
    assert server.requests == ["/dev-v1.1.json"]
    assert "100%" in capsys.readouterr().err


def test_files_in_place_are_used_as_they_are(tmp_path, server):
    for name in ("dev-v1.1.json", "glove.6B.8d.txt"):
        (tmp_path / name).write_text("mine")
    assert squad_path(tmp_path, "dev", "1.1").read_text() == glove_path(tmp_path, 8).read_text() == "mine"
    assert not server.requests


@pytest.mark.parametrize("missing_bytes", [0, 5], ids=["wrong checksum", "broken connection"])
def test_a_cut_off_download_leaves_nothing(tmp_path, server, missing_bytes):
    server.files["/dev-v1.1.json"], server.missing_bytes = SQUAD[:-5], missing_bytes
    with pytest.raises(InputError, match="put it at .*dev-v1.1.json"):
        squad_path(tmp_path, "dev", "1.1")
    assert not list(tmp_path.iterdir())


def test_glove_comes_from_the_mirror_and_one_archive_serves_every_size(tmp_path, server):
    assert glove_path(tmp_path, 50).read_bytes() == VECTORS
    assert glove_path(tmp_path, 100).read_bytes() == VECTORS * 2
    assert server.requests == ["/a.zip", "/mirror.zip"]


def test_a_damaged_archive_leaves_no_vectors(tmp_path):
    (tmp_path / "glove.6B.zip").write_bytes(ARCHIVE.replace(b"0.1", b"0.9"))
    with pytest.raises(InputError, match="Cannot unpack"):
        glove_path(tmp_path, 50)
    assert [path.name for path in tmp_path.iterdir()] == ["glove.6B.zip"]


def test_what_is_not_published_is_not_requested(tmp_path, server):
    with pytest.raises(InputError, match="50, 100, 200, 300"):
        glove_path(tmp_path, 64)
    with pytest.raises(InputError, match="versions 1.1 and 2.0"):
        squad_path(tmp_path, "dev", "3")
    assert not server.requests
