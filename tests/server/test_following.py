"""A served folder, with its real index."""

import json
import shutil
import threading

import pytest

from qa.documents import Documents, collection
from qa.server import following
from tests.documents.fakes import NumberReader
from tests.server.fakes import JSON, wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(following, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(following, "PAUSE_FACTOR", 0)
    (tmp_path / "docs" / "hr").mkdir(parents=True)
    (tmp_path / "docs" / "hr" / "leave.txt").write_text("Vacation lasts 27 days.")
    return tmp_path / "docs"


def best(client, question):
    response = client.post("/answer", content=json.dumps({"question": question}), headers=JSON)
    (answer,) = response.raise_for_status().json()["answers"]
    return answer["text"], answer["file"]


def test_added_changed_and_deleted_files_are_followed(serve, folder):
    client = serve(Documents(folder, NumberReader(), auto_refresh=False))
    assert best(client, "vacation days \ud83d") == ("27", "hr/leave.txt")
    (folder / "hr" / "leave.txt").write_text("Vacation lasts 300 days.")
    wait_until(lambda: best(client, "vacation days") == ("300", "hr/leave.txt"))
    (folder / "parking.txt").write_text("Parking costs 5 euros.")
    wait_until(lambda: best(client, "parking costs") == ("5", "parking.txt"))
    shutil.rmtree(folder)
    wait_until(lambda: client.get("/status").json() == {"files": 0})
    assert best(client, "parking costs") == ("", None)


def test_requests_are_answered_during_a_refresh(serve, folder, monkeypatch):
    indexing, finish = threading.Event(), threading.Event()
    documents = Documents(folder, NumberReader(), auto_refresh=False)
    extract = collection.extract

    def slow_extract(*arguments):
        indexing.set()
        finish.wait(120)
        return extract(*arguments)

    monkeypatch.setattr(collection, "extract", slow_extract)
    client = serve(documents)
    (folder / "parking.txt").write_text("Parking costs 5 euros.")
    try:
        assert indexing.wait(60) and best(client, "vacation days") == ("27", "hr/leave.txt")
    finally:
        finish.set()


def test_a_failing_refresh_is_named_once_and_tried_again(folder, caplog):
    calls = []

    def refresh():
        calls.append(None)
        raise OSError("the disk is full")

    with following.following(refresh):
        wait_until(lambda: len(calls) >= 3)
    assert caplog.text.count("the disk is full") == 1
