import dataclasses
import random
import re

from qa.data import Example
from qa.settings import TrainingSettings
from qa.training.augmentation import augment, questions, tables
from qa.training.splits import sample_files
from tests.materials import TRAIN

UNANSWERABLE = [dataclasses.replace(each, id=f"{each.id} none", answers=()) for each in TRAIN[:30]]


def lessons(**shares):
    return augment([TRAIN, UNANSWERABLE], TrainingSettings(**shares))


def key_words(example):
    return re.findall(r"\w{4,}", example.question)


def test_nothing_changes_by_default():
    assert lessons().examples == TRAIN + UNANSWERABLE


def test_labels_follow_their_text_and_the_teacher_reads_the_questions_as_they_were():
    shares = {"typed_questions": 1.0, "short_passages": 0.5, "document_text": 1.0}
    found = lessons(**shares)
    assert found == lessons(**shares) != lessons(**shares, seed=1)
    for original, varied, taught in zip(TRAIN + UNANSWERABLE, found.examples, sum(found.for_teacher, []), strict=False):
        assert [varied.context[each.start : each.end] for each in varied.answers] == [
            each.text for each in original.answers[:1]
        ]
        assert (
            varied.context == taught.context != original.context
            and varied.question != taught.question == original.question
        )
    layouts = (r"\?\n\n", r"^[-•*] .*\n[-•*] ", r"^[\w ]+\n\n")
    assert all(any(re.search(layout, each.context) for each in found.examples[: len(TRAIN)]) for layout in layouts)
    echoes = [each for each in found.examples if each.id == "echo"]
    assert echoes and not any(each.answers for each in echoes)


def test_hard_negatives_are_about_the_question_and_lack_its_answer():
    negatives, by_id = lessons(hard_negatives=1.0).examples[150:], {f"{each.id} negative": each for each in TRAIN}
    assert len(negatives) > 100
    related = 0
    for negative in negatives:
        assert not negative.answers and by_id[negative.id].answers[0].text.lower() not in negative.context.lower()
        related += any(word in negative.context for word in key_words(negative))
    by_chance = sum(
        any(word in other.context for word in key_words(one))
        for one, other in zip(negatives, negatives[::-1], strict=True)
    )
    assert related > 2 * by_chance


def test_questions_as_typed():
    typed = {questions.as_typed("What is the Moon's diameter?", random.Random(seed)) for seed in range(200)}
    assert {"what is the moon's diameter", "what is the moons diameter", "moons diameter", "monos diameter"} <= typed


def test_a_tables_label_is_the_cell_that_is_asked_for():
    examples = [tables.table_example(random.Random(seed)) for seed in range(200)]
    asked = {
        question.format(row): (table["key"], row, column["name"])
        for table in tables.TABLES
        for column in table["columns"]
        for question in column["questions"]
        for row in table["rows"]
    }
    for example in examples:
        key, row, column = asked[example.question]
        cell = re.search(rf"^{key}: {row}(?:;.*)?; {column}: ([^;\n]*)", example.context, re.M)
        assert [(label.start, label.end) for label in example.answers] == ([cell.span(1)] if cell else [])
    assert 40 < sum(not example.answers for example in examples) < 80


def test_a_sample_favours_small_sets_and_grows_from_its_start():
    files = [
        [Example(str(n), "?", "", TRAIN[0].answers * (n < answerable)) for n in range(size)]
        for answerable, size in [(900, 1300), (100, 100)]
    ]
    small, large = sample_files(files, 60), sample_files(files, 300)
    assert [sum(bool(each.answers) for each in small[0]), len(small[0]), len(small[1])] == [30, 50, 10]
    assert all(more[: len(fewer)] == fewer for fewer, more in zip(small, large, strict=True))
