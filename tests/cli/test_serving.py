"""--mode=serve, as a process."""

import contextlib
import http.client
import json
import signal
import socket
import subprocess

import httpx2
import pytest

from qa.cli import serving
from tests.materials import ROOT, SAMPLE, finish, start_python
from tests.server.fakes import ASKED, JSON, wait_until

# A reader that says when it has a question, and answers when it gets a line.
HELD_READER = """
from qa.cli import main, serving
from tests.server.fakes import ASKED, FakeReader

class Held(FakeReader):
    def answer(self, question, context, top_k=1):
        if question == ASKED["question"]:
            input("reading\\n")
        return super().answer(question, context, top_k)

serving.load_reader = lambda flags: Held()
main(["--mode=serve", "--port=0"])
"""


@contextlib.contextmanager
def running(*arguments, token="", **options):
    with start_python(*arguments, environment={"SPANQA_TOKEN": token}, **options) as process:
        try:
            announcement = process.stdout.readline()
            assert announcement.startswith("Serving on http://127.0.0.1:"), announcement or process.stderr.read()
            yield process, int(announcement.rpartition(":")[2])
        finally:
            process.kill()


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_a_signal_lets_a_request_finish(number, status):
    with running("-c", HELD_READER, stdin=subprocess.PIPE) as (process, port):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("POST", "/answer", json.dumps(ASKED), JSON)
            assert process.stdout.readline() == "reading\n"
            process.send_signal(number)
            wait_until(lambda: is_closed(port))
            print(file=process.stdin, flush=True)
            assert json.load(connection.getresponse())["answers"][0]["text"] == "Oslo"
        assert finish(process, status) == ("", "")


@pytest.mark.parametrize(
    ("flags", "token", "cause"),
    [
        ({"host": "0.0.0.0"}, "", "needs a token"),
        ({"host": "0.0.0.0"}, " ", "needs a token"),
        ({"context_path": "-"}, "", "standard input"),
    ],
)
def test_a_mistake_is_refused_before_any_socket_is_opened(cli, monkeypatch, flags, token, cause):
    monkeypatch.setenv("SPANQA_TOKEN", token)
    monkeypatch.setattr(serving, "_bind", lambda host, port: pytest.fail("it went on to listen"))
    with pytest.raises(SystemExit, match=cause):
        cli(mode="serve", **flags)


def test_a_taken_port_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match=r"--port=\d+: .* in use"):
        cli(mode="serve", port=taken.getsockname()[1])


@pytest.mark.slow
def test_the_command_serves_the_sample_folder_as_predict_answers_it(cli):
    question, folder = "how many vacation days do i get", SAMPLE / "handbook"
    (expected,) = json.loads(cli(mode="predict", context_path=folder, question=question, output="json"))
    flags = ["--mode=serve", "--port=0", f"--context_path={folder}"]
    with running(ROOT / "main.py", *flags, token="secret") as (process, port):
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as client:
            assert client.post("/answer", json=ASKED).status_code == 401
            client.headers["Authorization"] = "Bearer secret"
            assert client.post("/answer", json=ASKED).json()["answers"][0]["text"] == "Oslo"
            odd = json.dumps({"question": "where \ud83d?", "context": "\ud83d The key is in Oslo."})
            assert client.post("/answer", content=odd, headers=JSON).is_success
            (served,) = client.post("/answer", json={"question": question}).json()["answers"]
        assert served["text"] and served == pytest.approx(expected, abs=1e-4)
        process.terminate()
        finish(process)
