import numpy as np
import pytest

from qa.decoding.scoring import Scoring
from qa.training.tuning import Outcomes, choose_threshold, tune
from tests.layers.checks import sigmoid


def outcomes(doubt, unanswerable):
    doubt, unanswerable = np.array(doubt, float), np.array(unanswerable, bool)
    return Outcomes(-np.logaddexp(0, doubt), doubt, 1.0 - unanswerable, 1.0 - unanswerable, unanswerable)


def test_the_threshold_is_the_middle_of_the_best_gap():
    assert choose_threshold([outcomes([-30, -23, 20, 25], [0, 0, 1, 1])]) == -1.5


def test_each_set_counts_the_same_and_abstention_can_be_capped():
    mixed = outcomes([0, 0, 0, 0, 2, 2, 2, 4, 6, 6], [0, 0, 0, 0, 1, 1, 1, 0, 1, 1])
    assert choose_threshold([mixed]) == choose_threshold([mixed], max_abstention=0.2) == 1
    assert choose_threshold([mixed], max_abstention=0.1) == choose_threshold([mixed, outcomes([0, 4], [0, 0])]) == 5


def test_a_few_unanswerable_questions_leave_the_threshold():
    before = Scoring(threshold=2.0, no_answer_slope=0.4)
    after = tune(before, [outcomes([-3, 0, 9, -5], [0, 0, 0, 1])])
    assert (after.threshold, after.no_answer_slope) == (2.0, 0.4) and after.shift > 0


def test_the_score_of_no_answer_is_its_chance_of_being_right():
    random = np.random.default_rng(0)
    doubt = random.normal(0, 5, 5000)
    scoring = tune(Scoring(), [outcomes(doubt, random.random(5000) < sigmoid(0.4 * doubt - 1))])
    assert scoring.decide(np, -6.1, -0.1) == (False, pytest.approx(sigmoid(0.4 * 6 - 1), abs=0.03))
