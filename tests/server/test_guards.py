"""Who may ask, how much, and what happens under load."""

import contextlib
import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from qa.core.errors import InputError
from qa.core.limits import MAX_REQUEST_BYTES
from qa.server import guards
from qa.server.app import create_app
from qa.server.workers import Workers
from tests.server.fakes import ASKED, JSON, FakeDocuments, wait_until


def connect(client):
    return contextlib.closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port, timeout=60))


@pytest.mark.parametrize(
    ("host", "header", "status"),
    [
        ("127.0.0.1", "localhost:8000", 200),
        ("127.0.0.1", "[::1]:8000", 200),
        ("127.0.0.1", "other.example", 400),
        ("127.0.0.1", "localhost.other.example", 400),
        ("qa.example", "qa.example:8000", 200),
        ("qa.example", "other.example", 400),
        ("0.0.0.0", "qa.example", 200),
    ],
)
def test_the_host_header_must_name_this_server(serve, host, header, status):
    client = serve(host=host, token="secret")
    headers = {"Host": header, "Authorization": "Bearer secret"}
    assert client.post("/answer", json=ASKED, headers=headers).status_code == status
    assert client.get("/", headers=headers).status_code == status


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "qa.example", "127.0.0.1.example"])
def test_any_address_but_loopback_needs_a_token(fake_reader, host):
    with pytest.raises(InputError, match="SPANQA_TOKEN"):
        create_app(fake_reader, host=host)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_loopback_needs_no_token(serve, host):
    assert serve(host=host).post("/answer", json=ASKED).status_code == 200


def test_a_token_that_cannot_be_sent_is_refused(fake_reader):
    with pytest.raises(InputError, match="ASCII"):
        create_app(fake_reader, token="pass wörd")


def test_a_token_guards_all_that_tells_of_the_documents(serve, fake_reader):
    client = serve(FakeDocuments(), token="secret")
    for sent in (None, b"Bearer", b"Bearer secre", b"Bearer secrets", b"Basic secret", b"Bearer s\xe9cret"):
        headers = {"Authorization": sent} if sent else {}
        for response in (client.post("/answer", json=ASKED, headers=headers), client.get("/status", headers=headers)):
            assert response.status_code == 401 and response.headers["WWW-Authenticate"] == "Bearer"
    assert fake_reader.questions == []
    assert client.post("/answer", json=ASKED, headers={"Authorization": "Bearer secret"}).status_code == 200
    assert client.get("/health").json() == {"status": "ok"} and client.get("/").status_code == 200


def test_no_response_invites_another_site_and_each_has_the_content_policy(serve):
    client = serve()
    client.headers.update({"Origin": "https://other.example", "Access-Control-Request-Method": "POST"})
    responses = [client.options("/answer"), client.post("/answer", json=ASKED), client.get("/"), client.get("/none")]
    assert [response.status_code for response in responses] == [405, 200, 200, 404]
    for response in responses:
        assert not any(name.startswith("access-control") for name in response.headers)
        policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy


def test_only_json_is_taken(serve):
    client, body = serve(), json.dumps(ASKED)
    for media_type in (None, "text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"):
        headers = {"Content-Type": media_type} if media_type else {}
        assert client.post("/answer", content=body, headers=headers).status_code == 415
    assert client.post("/answer", content=body, headers={"Content-Type": "Application/JSON; charset=utf-8"}).is_success


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("excess", "status"), [(0, 200), (1, 413)])
def test_the_body_is_limited(serve, chunked, excess, status):
    body = json.dumps(ASKED).encode().ljust(MAX_REQUEST_BYTES + excess)
    response = serve().post("/answer", content=iter([body[:99], body[99:]]) if chunked else body, headers=JSON)
    assert response.status_code == status and (f"{MAX_REQUEST_BYTES:,}" in response.text) == bool(excess)


def test_a_body_that_is_announced_too_large_is_refused_before_it_is_sent(serve):
    with connect(serve()) as connection:
        connection.request("POST", "/answer", headers=JSON | {"Content-Length": str(10**12)})
        assert connection.getresponse().status == 413


def test_a_client_that_sends_everything_before_it_reads_still_gets_the_cause(serve, monkeypatch):
    monkeypatch.setattr(guards, "DRAIN_SECONDS", 60)
    with connect(serve()) as connection:
        connection.request("POST", "/answer", b" " * 10 * MAX_REQUEST_BYTES, JSON | {"Connection": "close"})
        assert b"over the limit" in connection.getresponse().read()


def test_a_stalled_upload_gives_its_place_back(serve, monkeypatch):
    monkeypatch.setattr(guards, "BODY_SECONDS", 0.05)
    workers = Workers(1, 0)
    with connect(serve(workers=workers)) as connection:
        connection.request("POST", "/answer", b"{", JSON | {"Content-Length": "99"})
        assert connection.getresponse().status == 408 and workers.free_places == 1


def test_overload_is_refused_while_health_answers_and_the_queue_is_then_served(serve, fake_reader):
    workers = Workers(threads=2, waiting=3)
    client = serve(workers=workers)
    fake_reader.go.clear()
    with ThreadPoolExecutor(5) as pool:
        try:
            bodies = [{"question": "Where?", "context": f"It is in room{number}."} for number in range(5)]
            queued = [pool.submit(client.post, "/answer", json=body) for body in bodies]
            wait_until(lambda: workers.free_places == 0 and len(fake_reader.questions) == 2)
            refused = client.post("/answer", json=ASKED)
            assert refused.status_code == 503 and refused.headers["Retry-After"] == "1"
            assert client.get("/health").status_code == 200
        finally:
            fake_reader.go.set()
    assert [each.result().json()["answers"][0]["text"] for each in queued] == [f"room{number}" for number in range(5)]
    assert client.post("/answer", json=ASKED).status_code == 200


def test_no_work_is_done_for_a_client_that_left_the_queue(serve, fake_reader):
    workers = Workers(threads=1, waiting=1)
    client = serve(workers=workers)
    fake_reader.go.clear()
    with connect(client) as patient:
        patient.request("POST", "/answer", json.dumps(ASKED), JSON)
        wait_until(lambda: fake_reader.questions)
        with connect(client) as impatient:
            impatient.request("POST", "/answer", json.dumps(ASKED | {"question": "Never mind?"}), JSON)
            wait_until(lambda: workers.free_places == 0)
        client.get("/health")  # by its reply, the server has seen the other connection close
        fake_reader.go.set()
        assert patient.getresponse().status == 200
    wait_until(lambda: workers.free_places == 2)
    assert fake_reader.questions == [ASKED["question"]]
