import json
import re

import pytest

import qa
from qa.cli.baselines import load_baseline
from qa.cli.flags import parse
from tests.materials import DATA, as_flags, finish, start_python

DEV_PATH = DATA["dev_path"]


def test_eval_prints_what_python_gives_and_int8_needs_no_framework(transformer_run, checkpoints):
    script = "import sys; sys.modules.update(keras=None, tensorflow=None); import qa.cli; qa.cli.main()"
    flags = {"mode": "eval", "json_in_path": DEV_PATH, "train_dir": transformer_run, "baseline": checkpoints["bert"]}
    printed = json.loads(finish(start_python("-c", script, *as_flags(flags), "--gpu=-1"))[0])
    readers = [qa.Reader.load(each, precision="int8") for each in (transformer_run, checkpoints["bert"])]
    assert printed == qa.evaluate(readers[0], DEV_PATH, baseline=readers[1])
    assert printed["f1_change"] == pytest.approx(printed["f1"] - qa.evaluate(readers[1], DEV_PATH)["f1"])


def test_the_baseline_takes_the_reader_flags_that_fit_it(word_run):
    flags = {"mode": "eval", "baseline": word_run, "max_answer_len": 2, "min_score": 0.5}
    misfits = {"precision": "int8", "keep_tokens": 2, "hidden_size": 99}
    reader = load_baseline(parse(as_flags(flags | misfits)))
    assert (reader.settings.search.max_answer_len, reader.scoring.min_score) == (2, 0.5)


def test_a_baseline_on_a_folder(cli, transformer_run, tmp_path):
    (tmp_path / "a.txt").write_text("The key is in Oslo.")
    (tmp_path / "q.csv").write_text("question,answer\nWhere is the key?,Oslo\n")
    flags = {"mode": "eval", "context_path": tmp_path / "a.txt", "json_in_path": tmp_path / "q.csv"}
    alone = json.loads(cli(**flags, train_dir=transformer_run))
    scores = json.loads(cli(**flags, baseline=transformer_run))
    assert scores["f1"] == 100 and scores["baseline_f1"] == alone["f1"] < 100


def test_the_report_shows_the_change_the_curves_and_the_questions_won(cli, transformer_run, tmp_path):
    rows = [{"context": "The key is in Oslo, <i>they</i> say.", "question": "Where is the key?", "answers": ["Oslo"]}]
    (tmp_path / "q.jsonl").write_text(json.dumps(rows[0]))
    flags = {"json_in_path": tmp_path / "q.jsonl", "baseline": transformer_run / "best_checkpoint"}
    scores = json.loads(cli(mode="eval", **flags))
    cli(mode="report", report_path=tmp_path / "page.html", **flags)
    page = (tmp_path / "page.html").read_text()
    assert "baseline, minilm</h2>" in page and f"<b>{scores['f1_change']:+.1f}</b>" in page and "<h2>Training" in page
    won, lost = re.findall(r"(?s)Questions (?:won|lost)</h2>(.*?)<h2", page)
    assert "The baseline predicted" in won and "<article>" not in lost and "<i>" not in page


def test_an_imported_file_is_not_overwritten(cli, tmp_path):
    (tmp_path / "mine.py").write_text("")
    with pytest.raises(SystemExit, match="would be overwritten"):
        cli(mode="report", report_path=tmp_path / "mine.py", **{"import": tmp_path / "mine.py"})
