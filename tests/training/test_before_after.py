import logging
import re

import numpy as np
import pytest

import qa
from qa.checkpoints.run_files import read_metrics
from qa.training.before_after import log_gain
from tests.materials import DATA


def test_fine_tuning_ends_with_before_and_after_even_across_a_restart(word_settings, tmp_path):
    start = qa.train(tmp_path / "start", max_steps=1, **word_settings)
    assert "before fine-tuning" not in (tmp_path / "start" / "log.txt").read_text()
    qa.train(tmp_path / "run", init_from=start, max_steps=1, learning_rate=0.05, **DATA)
    qa.train(tmp_path / "run", max_steps=12, eval_every=2)
    scores = [row["dev_f1"] for row in read_metrics(tmp_path / "run" / "metrics.jsonl") if "dev_f1" in row]
    logged = re.findall(
        r"before fine-tuning: .*?F1 (.*?); after: .*?F1 (.*?)\. ", (tmp_path / "run/log.txt").read_text()
    )
    assert logged[-1] == (f"{scores[0]:.1f}", f"{max(scores):.1f}") and max(scores) > scores[0]


@pytest.mark.parametrize(
    ("won", "lost", "total", "too_small"),
    [(3, 1, 30, True), (15, 0, 30, False), (5, 0, 5, True), (0, 0, 30, True), (0, 0, 500, False)],
)
def test_it_says_when_the_validation_set_is_too_small(won, lost, total, too_small, caplog):
    before, after = np.zeros((total, 2)), np.zeros((total, 2))
    after[:won], before[won : won + lost] = 100, 100
    with caplog.at_level(logging.INFO, "qa"):
        log_gain("dev", before, after)
    assert ("too small to tell" in caplog.text) == too_small
