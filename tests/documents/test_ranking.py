import math

import pytest

from qa import InputError
from qa.documents import Passage, ask_passages, ranking
from qa.documents.ranking import Reading, Weights
from qa.documents.search import Hit, Results
from tests.documents.fakes import NumberReader

WEIGHTS = Weights(search=1, hope=2, slope=1, lead=2, shift=-4, least_score=0.2)


def ask(scored, top_k=1, min_score=0.0, threshold=None, among=1000):
    """The answers from {text: search score}, and the number of passages read."""
    reader = NumberReader(threshold)
    hits = [Hit(Passage(text), score) for text, score in scored.items()]
    reading = Reading("Which?", Results(hits, among, whole=False), WEIGHTS)
    ranking.read([reading], reader, top_k)
    scoring = reader.scoring.overridden(min_score=min_score)
    return ranking.answers(reading, scoring, top_k, lambda each: (None, each.text)), len(reader.pairs)


@pytest.mark.parametrize(
    ("scored", "best", "read"),
    [
        ({"1!": 9, "2!": 9}, "1", 1),  # sure at once
        ({"1": 9, "2!": 8, "3!": 8}, "2", 2),  # unsure, so it reads on
        ({"1": 9, "2!": 6}, "1", 1),  # the next is too far behind
        ({"1?": 9, "2": 3}, "1", 2),  # a likelier span loses by its search score
        ({"none": 9, "2": 0}, "2", 2),
    ],
)
def test_reading_stops_when_no_other_passage_is_likely_to_win(scored, best, read):
    answers, count = ask(scored)
    assert (answers[0].text, count) == (best, read)


def test_more_answers_never_change_the_earlier_ones():
    scored = {"1 and 4?": 9, "2!": 6, "3": 5}
    lists = [ask(scored, top_k)[0] for top_k in (1, 2, 3, 4)]
    assert [answer.text for answer in lists[-1]] == ["1", "2", "3", "4"]
    assert all(each == lists[-1][: len(each)] for each in lists)
    assert [answer.score for answer in lists[-1]] == sorted((answer.score for answer in lists[-1]), reverse=True)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1", {"threshold": 0}, "1"),
        ("1", {"threshold": -1}, ""),  # the reader's own doubt
        ("1", {"threshold": 0, "next_best": 9}, ""),  # the search has no favourite
        ("1!", {"threshold": 0, "next_best": 9}, "1"),
        ("1", {"threshold": 0, "next_best": 9, "among": 1}, "1"),
        ("1?", {"threshold": math.inf, "next_best": 9}, "1"),
        ("1?", {"threshold": None, "next_best": 9}, "1"),
        ("1", {"min_score": 0.6}, ""),
    ],
)
def test_no_answer_weighs_the_reader_and_the_search(text, options, expected):
    options = dict(options)
    answers, _ = ask({text: 9, "none": options.pop("next_best", 2.6)}, **options)
    assert answers[0].text == expected and (answers.closest or answers[0]).text == "1"


def test_your_own_passages_are_ranked_by_the_reader_and_by_their_order():
    passages = ["It is 1.", " ", Passage("Or 2.", file="b.pdf", page=3, section="Part 9!"), "No, 3!"]
    answers = ask_passages("Which?", passages, NumberReader(), top_k=5)
    assert [(each.text, each.file, each.page) for each in answers] == [
        ("3", None, None),
        ("1", None, None),
        ("2", "b.pdf", 3),
    ]
    assert answers[1].score == pytest.approx(0.5) and answers[2].score < 0.49
    assert all(each.context[each.start : each.end] == each.text for each in answers)
    assert ask_passages("Which?", [], NumberReader())[0].text == ""
    with pytest.raises(InputError, match="list of strings"):
        ask_passages("Which?", "It is 1.", NumberReader())
