import random

import pytest

from qa.core.errors import InputError
from qa.data import Example, Label
from qa.evaluation.scoring import best_threshold, evaluate, labelled, normalize, score_answer


def example(identifier, *answers):
    return Example(identifier, "?", "", tuple(Label(answer, None) for answer in answers))


def test_normalize():
    assert normalize(" The  U.S.-born “Theatre”,\u00a0an A_team ") == "usborn “theatre” ateam"


@pytest.mark.parametrize(
    ("prediction", "answers", "version_1", "version_2"),
    [
        ("the North Sea.", ["Baltic", "north sea"], (1, 1), (1, 1)),
        ("sea sea port", ["North Sea", "x"], (0, 0.4), (0, 0.4)),
        ("", ["Oslo"], (0, 0), (0, 0)),
        (".", ["the"], (1, 0), (1, 1)),
        ("", ["the", "Oslo"], (1, 0), (0, 0)),
        ("", [], (1, 1), (1, 1)),
        ("Oslo", [], (0, 0), (0, 0)),
    ],
)
def test_score_answer(prediction, answers, version_1, version_2):
    assert score_answer(prediction, example("1", *answers)) == pytest.approx(version_1)
    assert score_answer(prediction, example("1", *answers), version_2=True) == pytest.approx(version_2)


def test_a_missing_prediction_scores_zero_counts_and_is_reported(caplog):
    examples = [example("1", "Oslo"), example("2", "North Sea"), example("3", "x")]
    result = evaluate(examples, {"1": "oslo", "2": "sea", "other": "x"})
    assert result == pytest.approx({"exact_match": 100 / 3, "f1": 500 / 9, "total": 3})
    assert "1 of 3 questions have no prediction" in caplog.text


def test_version_2_keys():
    examples = [example("1", "Oslo"), example("2", "Rome"), example("3"), example("4")]
    spans = {"1": "Oslo", "2": "Rome", "3": "x"}
    result = evaluate(examples, {"1": "Oslo", "2": "", "3": ""}, {"1": 0.1, "2": 0.6, "3": 0.9}, spans=spans)
    assert result == {
        **dict.fromkeys(["exact_match", "exact", "f1", "AvNA"], 50),
        **dict.fromkeys(["HasAns_exact", "HasAns_f1", "NoAns_exact", "NoAns_f1"], 50),
        **{"total": 4, "HasAns_total": 2, "NoAns_total": 2},
        **{"best_exact": 75, "best_f1": 75, "best_exact_thresh": 0.6, "best_f1_thresh": 0.6},
    }


@pytest.mark.parametrize("metric", ["exact", "f1"])
def test_the_best_threshold_reaches_the_best_score_despite_ties(metric):
    generator = random.Random(0)
    for _ in range(50):
        examples = [example("0")] + [example(str(n), *generator.choice([[], ["x y"]])) for n in range(1, 8)]
        spans = {each.id: generator.choice(["x y", "x", "z"]) for each in examples}
        scores = {each.id: generator.choice([-2.0, 0.0, 0.5]) for each in examples}
        score, threshold = best_threshold(examples, spans, scores, metric)
        reached = [
            evaluate(examples, {key: "" if scores[key] > cut else span for key, span in spans.items()})[metric]
            for cut in (threshold, -9, -2, 0, 0.5)
        ]
        assert score == pytest.approx(reached[0]) == max(reached)


def test_what_cannot_be_scored_is_refused():
    with pytest.raises(InputError, match="no answers to score against.*'7'"):
        evaluate([Example("7", "?", "", labelled=False)], {"7": ""})
    with pytest.raises(InputError, match="no questions"):
        evaluate([], {})
    with pytest.raises(InputError, match="no no-answer score"):
        best_threshold([example("1")], {"1": "x"}, {})


def test_text_without_spaces_is_also_scored_by_character():
    scores = evaluate([example("1", "一九三一年春天。")], {"1": "一九三一年"})
    assert (scores["f1"], round(scores["character_f1"], 1)) == (0, 83.3)
    mixed = [example("1", "東京"), example("2", "Oslo"), example("3"), example("4", "Rome")]
    assert evaluate(mixed, {"1": "東京", "2": "solo", "3": ""})["character_f1"] == 50
    assert "character_f1" not in evaluate([example("1", "Oslo")], {"1": "東京"})


def test_unlabelled_questions_are_left_out_with_advice(caplog):
    known, blank = [example("1", "Oslo"), example("2")], Example("3", "?", "", labelled=False)
    assert labelled(known) == known
    assert not caplog.messages
    assert labelled([blank, *known]) == known
    assert "Left out 1 of 3" in caplog.text and '"NO ANSWER"' in caplog.text
    with pytest.raises(InputError, match="NO ANSWER"):
        labelled([blank])
