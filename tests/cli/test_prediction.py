import io
import json
import os

import pytest

from qa.decoding.answers import Answer, Answers
from tests.documents.fakes import NumberReader, write


class PairReader(NumberReader):
    def answer_all(self, pairs, top_k=1, *, min_score=None, progress=False):
        found = zip(self.candidates(pairs, top_k), pairs, strict=True)
        return [self.scoring.answers(each, context, top_k, min_score or 0.0) for each, (_, context) in found]


@pytest.fixture
def predict(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qa.cli.prediction.load_reader", lambda flags: PairReader(threshold=0.0))
    return lambda **flags: cli(mode="predict", **flags)


def pipe_in(monkeypatch, data):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))


def test_an_answer_from_a_folder_names_its_file_and_section(predict, tmp_path):
    write(tmp_path, {"book/hr/leave.txt": "Vacation\n\nStaff get 27 days of vacation.\n"})
    assert predict(question="how many vacation days", context_path="book/") == (
        '27  (0.50; hr/leave.txt, "Vacation", characters 20-22)\n    Staff get [27] days of vacation.\n'
    )
    (found,) = json.loads(predict(question="how many vacation days", context_path="book", output="json"))
    assert list(found) == ["text", "start", "end", "score", "sentence", "file", "page", "section"]


def test_an_answer_from_a_page_shows_no_offsets(predict, monkeypatch, tmp_path):
    answers = Answers([Answer("27 days", 4, 11, 0.93, "Get 27 days.", "hr/handbook.pdf", 4, "Vaca\x1btion")])
    monkeypatch.setattr("qa.documents.Documents.ask_all", lambda *_, **__: [answers])
    printed = predict(question="How long?", context_path=write(tmp_path, {"a.txt": "Text."}))
    assert printed == '27 days  (0.93; hr/handbook.pdf, page 4, "Vaca\ufffdtion")\n    Get [27 days].\n'


def test_a_pasted_passage_shows_its_score_and_offsets(predict):
    assert predict(question="When?", context="In 1931.") == "1931  (score 0.50; characters 3-7)\n    In [1931].\n"


def test_no_answer_is_followed_by_the_closest_span_once(predict):
    expected = "No answer.\nClosest: 1931  (score 0.01; characters 3-7)\n    In [1931]?\n"
    assert predict(question="When?", context="In 1931?") == expected
    assert predict(question="When?", context="In 1931?", top_k=3) == expected


def test_files_pasted_text_and_standard_input_are_ranked_together(predict, tmp_path, monkeypatch):
    texts = {"a.txt": "Café.\r\nThe rent was 11 then.", "b.txt": "The rent is 22! Really."}
    write(tmp_path, {name: text.encode("utf-16") for name, text in texts.items()})
    pipe_in(monkeypatch, b"The rent may be 33? No.")
    flags = {"question": "What is the rent?", "context": "It was 44 once.", "context_path": ["a.txt", "b.txt", "-"]}
    found = json.loads(predict(top_k=5, output="json", **flags))
    assert [(each["text"], each["file"]) for each in found] == [
        ("22", "b.txt"),
        ("11", "a.txt"),
        ("44", None),
        ("33", None),
    ]
    assert all(texts[each["file"]][each["start"] : each["end"]] == each["text"] for each in found[:2])
    assert predict(question="rent", context_path="a.txt", min_score=1).startswith("No answer.\nClosest: 11 ")


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs named descriptors")  # noqa: PTH112
def test_a_pipe_can_be_named(predict):
    source, sink = os.pipe()
    os.write(sink, b"In 1931.")
    os.close(sink)
    assert predict(question="When?", context_path=f"/dev/fd/{source}").startswith("1931 ")
    os.close(source)


def test_standard_input_is_printed_as_text(predict, monkeypatch):
    pipe_in(monkeypatch, b"Red \x1b[m water 7 ice \x07 here")
    printed = predict(question="What?")
    assert printed.startswith("7  (score 0.50; characters") and not {"\x1b", "\x07"} & set(printed)


def test_a_file_of_questions_is_put_to_the_documents_or_to_its_own_contexts(predict, tmp_path):
    own = "context,question\nIn 1931.,When?\n"
    write(tmp_path, {"questions.txt": "When?\nWho?\n", "a.txt": "In 1959.", "own.csv": own})
    found = json.loads(predict(json_in_path="questions.txt", context_path="a.txt", output="json"))
    assert [(each["question"], each["answers"][0]["text"]) for each in found] == [("When?", "1959"), ("Who?", "1959")]
    assert ": When?\n1931  (score" in predict(json_in_path="own.csv")
    with pytest.raises(SystemExit, match="has its own contexts"):
        predict(json_in_path="own.csv", context_path="a.txt")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"context": " "}, "context is empty"),
        ({"context_path": "empty.txt"}, "empty.txt"),
        ({"context_path": "missing"}, "no file or folder 'missing'"),
        ({"context_path": "*.pdf"}, r"no document that can be read in \*\.pdf"),
    ],
)
def test_nothing_to_read_is_an_error(predict, tmp_path, flags, message):
    write(tmp_path, {"empty.txt": "\n"})
    with pytest.raises(SystemExit, match=message):
        predict(question="Why?", **flags)


@pytest.mark.slow
def test_the_bundled_reader_answers_from_the_sample_handbook(cli):
    from tests.materials import SAMPLE

    printed = cli(mode="predict", context_path=SAMPLE / "handbook", question="how many vacation days do i get")
    assert printed.startswith("27") and 'hr/leave.md, "Vacation")' in printed
