import pytest

from qa.data import Example, Label
from qa.documents import Documents
from qa.evaluation.documents import evaluate_documents
from tests.documents.fakes import NumberReader, filler, write


@pytest.fixture(scope="module")
def documents(tmp_path_factory):
    files = {"a.txt": "The rent is 11? Yes.", "b.txt": "The toll is 22! It was 33.", "filler.txt": filler()}
    return Documents(write(tmp_path_factory.mktemp("evaluation"), files), NumberReader(threshold=0.0))


def example(question, *answers):
    return Example(question, question, "", tuple(Label(answer, None) for answer in answers))


def test_misses_are_put_down_to_the_search_or_to_the_reader(documents):
    examples = [example("rent", "11"), example("toll", "22"), example("earlier toll", "33"), example("the toll", "1")]
    scores = evaluate_documents(documents, [*examples, example("lease", "11")])
    assert [scores[key] for key in ("exact_match", "f1", "total", "misses", "search_misses")] == [40, 40, 5, 3, 2]


def test_it_abstains_only_if_asked_to_or_if_a_question_has_no_answer(documents):
    doubted = [example("rent", "11")]
    assert evaluate_documents(documents, doubted)["f1"] == 100
    assert evaluate_documents(documents, doubted, abstain=True)["f1"] == 0
    scores = evaluate_documents(documents, [*doubted, example("the next rent")])
    assert (scores["HasAns_f1"], scores["NoAns_f1"]) == (0, 100)
