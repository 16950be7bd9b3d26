"""What a client gets."""

import json

import pytest

from qa.core.errors import InputError
from qa.decoding.answers import Answer
from qa.server.messages import EXCERPT_REACH, Found, Reply, excerpt
from tests.server.fakes import ASKED, JSON, PASSAGE, FakeDocuments, wait_until


def test_a_passage_gets_the_readers_answers(serve, fake_reader):
    client = serve(FakeDocuments("It is in Paris."))
    expected = [answer.to_dict() for answer in fake_reader.answer(ASKED["question"], PASSAGE, 2)]
    assert client.post("/answer", json=ASKED).json()["answers"] == expected[:1]
    reply = client.post("/answer", json=ASKED | {"top_k": 2}).json()
    assert reply["answers"] == expected and reply["closest"] is None
    assert reply["excerpts"]["answers"][0] == {"before": "The key is in ", "after": ". The lock is in Bergen."}


@pytest.mark.parametrize("context", [{}, {"context": None}])
def test_without_a_context_the_folder_is_asked(serve, context):
    client = serve(FakeDocuments())
    (best,) = client.post("/answer", json={"question": "Where?", **context}).json()["answers"]
    assert (best["text"], best["file"], best["page"], best["section"]) == ("Oslo", "hr/keys.pdf", 4, "Keys")
    assert client.get("/status").json() == {"files": 1}


def test_without_a_folder_a_context_is_needed(serve):
    client = serve()
    response = client.post("/answer", json={"question": "Where?"})
    assert response.status_code == 422 and "--context_path" in response.json()["detail"]
    assert client.get("/status").json() == {"files": None}


def test_no_answer_comes_with_the_closest_span_and_as_the_docs_describe(serve):
    reply = serve(FakeDocuments()).post("/answer", json={"question": "Where is the moon?"}).json()
    assert [answer["text"] for answer in reply["answers"]] == [""] and reply["closest"]["text"] == "Oslo"
    assert reply["excerpts"]["answers"] == [{"before": "", "after": ""}]
    assert reply["excerpts"]["closest"]["before"] == "The key is in "
    assert Reply.model_validate(reply).model_dump() == reply
    assert list(Found.model_fields) == list(reply["closest"])


def test_a_reply_does_not_hold_the_whole_document(serve):
    filler = "Nothing to see here at all. " * 5000
    response = serve(FakeDocuments(f"{filler}It is in Oslo. {filler}")).post("/answer", json={"question": "Where?"})
    assert response.json()["answers"][0]["text"] == "Oslo" and len(response.content) < 1500


@pytest.mark.parametrize(
    ("before", "after", "shown_before", "shown_after"),
    [
        ("One.\r\n\r\nTwo\n", " three.\n \nFour.", "Two\n", " three."),
        ("abcdef " * 99, " abcdef" * 99, "… " + "abcdef " * 34, " abcdef" * 34 + " …"),
        ("東" * 999, "京" * 999, "… " + "東" * EXCERPT_REACH, "京" * EXCERPT_REACH + " …"),
        ("", "", "", ""),
    ],
    ids=["paragraph", "whole words", "no spaces", "nothing around"],
)
def test_an_excerpt_ends_with_the_paragraph_or_a_word(before, after, shown_before, shown_after):
    answer = Answer("X", len(before), len(before) + 1, 1.0, f"{before}X{after}")
    assert excerpt(answer) == {"before": shown_before, "after": shown_after}


def test_offsets_count_code_points_and_lone_surrogates_do_no_harm(serve):
    client = serve(FakeDocuments(file="caf\udce9.txt"))
    context = "😀 \ud83d It is in Os\udc00lo."
    response = client.post("/answer", content=json.dumps({"question": "\udc00?", "context": context}), headers=JSON)
    (best,) = response.json()["answers"]
    assert context[best["start"] : best["end"]] == best["text"] == "Os\udc00lo"
    assert client.post("/answer", json={"question": "Where?"}).json()["answers"][0]["file"] == "caf\udce9.txt"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"question": ', 400, "not valid JSON"),
        (b'{"question": "caf\xe9"}', 400, "UTF-8"),
        pytest.param(b"[" * 200_000, 400, "not valid JSON", id="deep"),
        (b'["Where?"]', 422, "object"),
        (b"{}", 422, "question: Field required"),
        (b'{"question": " "}', 422, "question: must not be empty"),
        (b'{"question": 7}', 422, "question: Input should be a valid string"),
        (b'{"question": "Where?", "context": ""}', 422, "context: must not be empty"),
        (b'{"question": "Where?", "top_k": 0}', 422, "top_k"),
        (b'{"question": "Where?", "top_k": 1001}', 422, "1000"),
        (b'{"question": "Where?", "top_k": true}', 422, "top_k"),
        (b'{"question": "Where?", "top_k": NaN}', 422, "top_k"),
        (b'{"question": "Where?", "context_path": "notes.txt"}', 422, "Unknown field 'context_path'"),
        (b'{"question": "Where?", "\\ud800": 1}', 422, "Unknown field"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(serve, body, status, cause):
    response = serve(FakeDocuments()).post("/answer", content=body, headers=JSON)
    assert response.status_code == status and cause in response.json()["detail"]


@pytest.mark.parametrize(("kind", "status"), [(InputError, 503), (OSError, 503), (RuntimeError, 500)])
def test_a_fault_in_the_folder_goes_to_the_log_and_not_to_the_client(serve, caplog, kind, status):
    class Broken(FakeDocuments):
        def ask(self, question, top_k=1):
            raise kind("/srv/private is gone")

    client = serve(Broken())
    response = client.post("/answer", json={"question": "Where?"})
    assert response.status_code == status and "private" not in response.text
    wait_until(lambda: "/srv/private is gone" in caplog.text)


def test_the_schema_describes_the_request(serve):
    operation = serve().get("/openapi.json").json()["paths"]["/answer"]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    assert list(schema["properties"]) == ["question", "context", "top_k"] and schema["required"] == ["question"]
    assert schema["additionalProperties"] is False and {"200", "413", "503"} <= operation["responses"].keys()
