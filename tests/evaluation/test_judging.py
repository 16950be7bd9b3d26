import numpy as np
import pytest

import qa
from qa.data import Example, Label
from qa.evaluation.comparison import bootstrap_interval
from qa.reading.reader import Answerer
from tests.documents.fakes import NumberReader, write


class Numbers(NumberReader, Answerer):
    pass


def example(name, context, *answers):
    return Example(name, name, context, tuple(Label(answer, None) for answer in answers))


def test_a_baseline_is_compared_question_by_question():
    examples = [example(str(n), "", "red fox") for n in range(100)]
    old = {str(n): "red fox" if n < 50 else "hen" for n in range(100)}
    new = old | {"0": "hen"} | {str(n): "fox" for n in range(50, 80)}
    scores = qa.evaluate(new, examples, baseline=old)
    assert (scores["won"], scores["lost"], scores["baseline_f1"], scores["exact_match_change"]) == (30, 1, 50, -1)
    assert scores["f1_change"] == pytest.approx(19) == scores["f1"] - 50
    assert 10 < scores["f1_change_interval"][0] < 19 < scores["f1_change_interval"][1] < 28
    assert scores["exact_match_change_interval"][1] == 0
    assert qa.evaluate(old, examples, baseline=old)["f1_change_interval"] == [0, 0]  # unpaired, it would be wide


def test_the_interval_is_that_of_resampling_the_questions():
    random = np.random.default_rng(1)
    changes = random.choice([-100, -40, 0, 0, 0, 50, 100], 400)
    means = random.choice(changes, (5000, 400)).mean(axis=1)
    assert bootstrap_interval(changes) == pytest.approx(np.percentile(means, [2.5, 97.5]), abs=0.35)


def test_it_abstains_only_if_asked_to_or_if_a_question_has_no_answer():
    reader, doubted = Numbers(threshold=0.0), [example("rent", "It is 11?", "11")]
    assert qa.evaluate(reader, doubted) == {"exact_match": 100, "f1": 100, "total": 1}
    assert qa.evaluate(reader, doubted, abstain=True)["f1"] == 0 and reader.scoring.threshold == 0
    assert qa.evaluate(reader, [*doubted, example("toll", "It is 2?")])["HasAns_f1"] == 0


def test_a_sheet_may_name_documents_and_leave_answers_blank(tmp_path):
    write(tmp_path, {"a.txt": "The rent is 11.", "labels.csv": "file,question,answer\na.txt,Rent?,11\na.txt,Toll?,\n"})
    assert qa.evaluate(Numbers(), tmp_path / "labels.csv") == {"exact_match": 100, "f1": 100, "total": 1}


def test_a_baseline_reads_the_same_documents(tmp_path):
    write(tmp_path, {"files/a.txt": "The rent is 11? Yes.", "labels.csv": "question,answer\nrent,11\n"})
    reader, timid = Numbers(), Numbers(threshold=0.0)
    documents = qa.Documents(tmp_path / "files", reader)
    scores = qa.evaluate(documents, tmp_path / "labels.csv", baseline=timid, abstain=True)
    assert (scores["f1"], scores["f1_change"], scores["misses"]) == (100, 100, 0)
    assert timid.pairs == reader.pairs and documents.reader is reader


@pytest.mark.parametrize(
    ("reader", "examples", "message"),
    [
        ({}, [], "no questions"),
        ({}, [("Who?", "Nobody.")], "qa.data.Example"),
        ({}, [example("a", "", "b")] * 2, "2 examples have the id 'a'"),
        (None, [example("a", "", "b")], "not a NoneType"),
    ],
)
def test_bad_input_is_named(reader, examples, message):
    with pytest.raises(qa.InputError, match=message):
        qa.evaluate(reader, examples)
