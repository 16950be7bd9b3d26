from pathlib import Path

import numpy as np
import pytest

import qa
from qa.evaluation.scoring import evaluate
from tests.materials import DEV, PAIRS, TRAIN


def test_it_answers_the_sample(bundled_reader):
    answers = bundled_reader.answer_all(PAIRS)
    assert evaluate(DEV, {example.id: best.text for example, (best,) in zip(DEV, answers, strict=True)})["f1"] > 85


def test_a_question_put_to_the_wrong_passage_gets_no_answer_and_a_low_closest_score(bundled_reader):
    answers = bundled_reader.answer_all(
        [(one.question, other.context) for one, other in zip(DEV, TRAIN[::4], strict=True)]
    )
    assert np.mean([not each[0].text and each.closest.score < 0.1 for each in answers]) > 0.8


ROWS = "City: Oslo; Hotel per night: 180; Meals per day: 60\n\nCity: Lisbon; Hotel per night: 120; Meals per day: 45"


@pytest.mark.parametrize(
    ("question", "context", "answer"),
    [
        ("who signed", "The treaty was signed by France.", "France"),
        ("How many pages does it have?", "The treaty was signed by France.", ""),
        ("How do I reset my password?", "How do I reset my password?", ""),
        ("what do i do if i am ill", "Sick leave\nIf you are ill, tell your manager.", "tell your manager"),
        ("how much for meals in lisbon", ROWS, "45"),
    ],
)
def test_typed_questions_and_documents_text(bundled_reader, question, context, answer):
    assert bundled_reader.answer(question, context)[0].text == answer


@pytest.mark.slow
def test_it_finds_the_last_sentence_of_a_long_document(bundled_reader):
    filler = " ".join(dict.fromkeys(example.context for example in TRAIN)) + " "
    document = filler * (35_000 // len(filler.split()) + 1) + "The spare key is kept under the blue flowerpot."
    (best,) = bundled_reader.answer("Where is the spare key kept?", document)
    assert "blue flowerpot" in best.text == document[best.start : best.end]


def test_it_fits_its_size_limit():
    assert sum(path.stat().st_size for path in Path(qa.__file__).with_name("bundled").iterdir()) <= 27_000_000
