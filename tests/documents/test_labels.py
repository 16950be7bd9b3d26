import pytest

from qa import InputError
from qa.documents import labels
from tests.documents.fakes import write

SHEET = "document,question,answer\ndocs/a.txt,Rent?,11\ndocs/a.txt,Toll?,44\n"


def test_a_named_document_is_read_once_and_holds_the_labels(tmp_path, monkeypatch):
    text = "The rent is 11.\n\nThe toll is 44."
    write(tmp_path, {"labels.csv": SHEET, "docs/a.txt": text})
    read, extract = [], labels.extract
    monkeypatch.setattr(labels, "extract", lambda *arguments: read.append(arguments) or extract(*arguments))
    examples = labels.load_labels(tmp_path / "labels.csv")
    assert [(each.context, each.answers[0].start) for each in examples] == [(text, 12), (text, 29)] and len(read) == 1


def test_a_missing_document_is_an_error_only_where_contexts_are_needed(tmp_path):
    sheet = write(tmp_path, {"labels.csv": SHEET}) / "labels.csv"
    assert [each.question for each in labels.load_labels(sheet, context_optional=True)] == ["Rent?", "Toll?"]
    with pytest.raises(InputError, match=r"labels\.csv.*a\.txt"):
        labels.load_labels(sheet)
