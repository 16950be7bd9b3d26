import csv
import json
import re
import shlex
import tomllib

import pytest

import qa
from qa.cli import main
from qa.cli.flags import parse
from qa.evaluation.scoring import evaluate
from tests.materials import DATA, DEV, PAIRS, ROOT, as_flags, finish, start_python

DEV_PATH = DATA["dev_path"]
WITHOUT_FRAMEWORKS = (
    "import sys; sys.modules.update(keras=None, tensorflow=None, nltk=None); import qa.cli; qa.cli.main()"
)


def test_train_takes_a_flag_file_and_so_do_the_other_modes(cli, word_settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run.flags").write_text(
        "\n".join(as_flags(word_settings | {"experiment_name": "mine", "max_steps": 2}))
    )
    assert cli(flagfile="run.flags").strip() == "experiments/mine/best_checkpoint"
    best = json.loads((tmp_path / "experiments/mine/best_checkpoint/reader.json").read_text())["validation"]
    assert json.loads(cli(flagfile="run.flags", mode="eval"))["f1"] == best["f1"]
    monkeypatch.setenv("HOME", str(tmp_path))
    assert json.loads(cli(train_dir="~/experiments/mine", mode="eval"))["f1"] == best["f1"]  # on the run's own dev set


def test_eval_agrees_with_official_eval_and_with_python(cli, word_run, word_reader, tmp_path):
    common = {"json_in_path": DEV_PATH, "ckpt_load_dir": word_run}
    cli(mode="official_eval", json_out_path=tmp_path / "out.csv", **common)
    with (tmp_path / "out.csv").open() as file:
        written = {row["Id"]: row["Predicted"] for row in csv.DictReader(file)}
    assert written == {one.id: best.text for one, (best,) in zip(DEV, word_reader.answer_all(PAIRS), strict=True)}
    scored = cli(mode="eval", json_in_path=DEV_PATH, predictions_path=tmp_path / "out.csv")
    assert json.loads(scored) == json.loads(cli(mode="eval", **common)) == evaluate(DEV, written)
    assert json.loads(scored) == qa.evaluate(word_reader, DEV_PATH)


def test_an_ensemble_scores_unanswerable_questions_with_the_second_versions_keys(
    cli, transformer_run, checkpoints, tmp_path
):
    (tmp_path / "data.csv").write_text(
        "context,question,answer\nIn Oslo.,Where?,Oslo\nIn Oslo.,Who?,NO ANSWER\n,Why?,NO ANSWER\n"
    )
    readers = [transformer_run, checkpoints["bert"]]
    scores = json.loads(
        cli(mode="eval", json_in_path=tmp_path / "data.csv", ckpt_load_dir=readers, no_answer_threshold=-99)
    )
    assert (scores["NoAns_f1"], scores["HasAns_f1"], scores["total"]) == (100, 0, 3)
    assert {"AvNA", "best_f1", "best_f1_thresh", "best_exact"} <= scores.keys()


@pytest.mark.parametrize("answers", [{}, {"answers": [{"text": "Oslo", "answer_start": 0}]}])
def test_a_squad_1_file_is_never_abstained_on_unless_a_threshold_is_given(cli, transformer_run, tmp_path, answers):
    qa.Reader.load(transformer_run, no_answer_threshold=-99).save(tmp_path / "shy")

    def answer(version, **flags):
        paragraph = {"context": "Oslo", "qas": [{"id": "1", "question": "Where?", **answers}]}
        (tmp_path / "in.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}], "version": version}))
        paths = {"json_in_path": tmp_path / "in.json", "json_out_path": tmp_path / "out.json"}
        cli(mode="official_eval", ckpt_load_dir=tmp_path / "shy", **paths, **flags)
        return json.loads(paths["json_out_path"].read_text())["1"]

    assert (answer("1.1"), answer("1.1", no_answer_threshold=-99)) == ("Oslo", "")
    assert answer("v2.0") == ("Oslo" if answers else "")


def test_show_examples_marks_both_spans(cli, transformer_run, tmp_path):
    (tmp_path / "one.csv").write_text("context,question,answer\nwater,What?,water\n")
    printed = cli(mode="show_examples", train_dir=transformer_run, json_in_path=tmp_path / "one.csv")
    assert "Context:   {[water]}\n" in printed and "EM 1, F1 1.00" in printed


def test_the_report_is_self_contained_and_keeps_passages_as_text(cli, word_run, tmp_path):
    context = "<script>alert(1)</script> The $\\bad{$ moon <img src=x> is large."
    rows = [
        {"context": context, "question": f"{word} <i>is</i> it?", "answers": ["missing"]} for word in ("Who", "When")
    ]
    (tmp_path / "<b>.jsonl").write_text("\n".join(map(json.dumps, rows)))
    cli(mode="report", ckpt_load_dir=word_run, json_in_path=tmp_path / "<b>.jsonl", report_path=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert all(
        part in page for part in ("<h2>Training", "<h2>Attention", "<td>who</td>", "&lt;b&gt;.jsonl", "script&gt;")
    )
    assert not any(part in page for part in ("<script", "<i>", "<img src=x", "http:", "https:"))
    assert page.count('src="data:image/svg') == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"mode": "train"}, "--experiment_name or --train_dir"),
        ({"mode": "eval", "experiment_name": ["a", "b"]}, "--experiment_name is given more than once.*--baseline"),
        ({"mode": "eval", "json_in_path": DEV_PATH, "baseline": "nowhere"}, "no folder nowhere"),
        ({"mode": "eval", "import": "missing.py"}, "there is none at missing.py"),
        ({"mode": "dance"}, "--mode"),
        ({"no_such_flag": 1}, "no_such_flag"),
        ({"mode": "eval", "top_k": 2}, "--top_k has no use"),
        ({"mode": "eval", "json_in_path": "missing.json"}, "missing.json"),
        ({"mode": "eval", "json_in_path": DEV_PATH, "ckpt_load_dir": "nowhere"}, "no folder nowhere"),
        ({"mode": "predict", "question": " ", "context": "x"}, "--question is empty"),
        ({"mode": "predict", "question": "Why?", "context": " "}, "context is empty"),
        ({"mode": "official_eval", "json_in_path": DEV_PATH, "json_out_path": DEV_PATH}, "would be overwritten"),
        ({"train_dir": "run", "dropout": 1.5}, "--dropout"),
        ({"train_dir": "run", "model": "nothing"}, "--model must be one of"),
        ({"train_dir": "run", "model": "transformer"}, "--init_from"),
        ({"train_dir": "run", "strategy": "mirror"}, "--strategy must be"),
        ({"train_dir": "run", "teacher_weight": 1}, "no --teacher"),
        ({"train_dir": "run", "teacher_temperature": 2}, "no --teacher"),
        ({"train_dir": "run", "keep_tokens": 2}, "transformer readers only"),
    ],
)
def test_a_mistake_gets_one_clear_message(cli, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        cli(**flags)


def test_a_mode_without_its_flag_gets_a_hint():
    with pytest.raises(SystemExit, match="spanqa --mode=predict"):
        main(["predict", "--question=Who?"])


def test_the_command_line_overrides_the_run_of_a_flag_file(tmp_path):
    (tmp_path / "run.flags").write_text("--experiment_name=first\n")
    assert parse([f"--flagfile={tmp_path / 'run.flags'}", "--experiment_name", "second"]).experiment_name == "second"


def test_the_version_is_the_packages(cli):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert cli(version=True) == f"spanqa {project.get('version', qa.__version__)}\n"


def test_help_opens_with_examples_that_parse(cli):
    examples = [line for line in cli(help=True).splitlines()[:10] if line.startswith("  spanqa ")]
    assert {parse(shlex.split(line)[1:]).mode for line in examples} == {"predict", "train", "eval"}


def test_a_failed_command_leaves_its_output_file(cli, word_run, tmp_path):
    (tmp_path / "out.json").write_text("earlier")
    with pytest.raises(SystemExit, match="--cell=lstm contradicts"):
        cli(
            mode="official_eval",
            ckpt_load_dir=word_run,
            cell="lstm",
            json_in_path=DEV_PATH,
            json_out_path=tmp_path / "out.json",
        )
    assert (tmp_path / "out.json").read_text() == "earlier"


def test_help_and_scoring_load_no_framework(tmp_path):
    assert "--max_answer_len" in finish(start_python("-c", WITHOUT_FRAMEWORKS, "--help"))[0]
    (tmp_path / "out.json").write_text(json.dumps({example.id: example.answers[0].text for example in DEV}))
    flags = as_flags({"mode": "eval", "json_in_path": DEV_PATH, "predictions_path": tmp_path / "out.json"})
    assert json.loads(finish(start_python("-c", WITHOUT_FRAMEWORKS, *flags))[0]) == {
        "exact_match": 100,
        "f1": 100,
        "total": 30,
    }


def test_tensorflow_keeps_quiet(word_run, monkeypatch):
    for name in ("TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS"):
        monkeypatch.delenv(name, raising=False)
    flags = as_flags({"mode": "predict", "ckpt_load_dir": word_run, "question": "Where?", "context": "Oslo"})
    output, errors = finish(start_python(ROOT / "main.py", *flags))
    without_bar = re.sub(r"Reading: [^\]\n]*\]", "", errors)  # a busy machine shows our own progress bar
    assert output.startswith("Oslo") and without_bar.strip() == ""
