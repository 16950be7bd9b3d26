"""No command replaces one of its inputs, or anything that SpanQA did not write."""

import json
import shutil
from pathlib import Path

import pytest

import qa
from qa.core.errors import InputError
from tests.materials import DATA


@pytest.fixture
def files(transformer_run, tmp_path, monkeypatch):
    """A folder of inputs, as the working folder. Call the result to see what it holds."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(transformer_run, "run")
    for name in ("train.json", "dev.json", "labels.json", "data/train-v1.1.json"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(DATA["dev_path"], name)
    texts = {"outer.flags": "# mine\n--flagfile=inner.flags\n", "inner.flags": "--seed=0\n", "policy.txt": "In Oslo."}
    texts |= {"a.context": "In Oslo .", "a.question": "Where ?", "a.span": "1 1"}
    for name, text in (texts | {"sheet.csv": "document,question,answer\npolicy.txt,Where?,Oslo\n"}).items():
        Path(name).write_text(text)
    Path("link.json").symlink_to("labels.json")
    return lambda: {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("mode", "flag"), [("official_eval", "json_out_path"), ("report", "report_path")])
@pytest.mark.parametrize(
    ("output", "flags"),
    [
        ("labels.json", {"train_path": "labels.json"}),
        ("link.json", {"dev_path": "labels.json"}),
        ("data/train-v1.1.json", {}),
        ("train.json", {}),  # which the run's flags name
        ("run/best_checkpoint/reader.json", {}),
        ("run/metrics.jsonl", {"ckpt_load_dir": "run/best_checkpoint"}),
        ("inner.flags", {"flagfile": "outer.flags"}),
        ("a.span", {"json_in_path": "a.context"}),
        ("policy.txt", {"json_in_path": "sheet.csv"}),
    ],
)
def test_an_output_that_is_an_input_is_refused(cli, files, mode, flag, output, flags):
    before = files()
    with pytest.raises(SystemExit, match="would be overwritten"):
        cli(**{"mode": mode, "ckpt_load_dir": "run", "json_in_path": "dev.json", flag: output} | flags)
    assert files() == before


def test_predictions_in_the_run_folder_can_be_written_again(cli, files):
    Path("run/predictions.json").write_text("{}")
    cli(mode="official_eval", train_dir="run", json_in_path="dev.json", json_out_path="run/predictions.json")
    assert len(json.loads(Path("run/predictions.json").read_text())) == 30


def test_training_does_not_log_into_its_flag_file(cli, files):
    Path("log.txt").write_text("--seed=0\n")
    with pytest.raises(SystemExit, match="would be overwritten"):
        cli(train_dir=".", flagfile="log.txt")


@pytest.mark.parametrize(
    "text", ['{"name": "my e-book reader"}', "[1]", "not JSON", '{"tokenizer": "a", "weights": "b"}']
)
def test_saving_leaves_somebody_elses_manifest(transformer_reader, tmp_path, text):
    (tmp_path / "reader.json").write_text(text)
    with pytest.raises(InputError, match="not written by SpanQA"):
        transformer_reader.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_saving_leaves_files_that_only_look_like_a_readers(transformer_reader, tmp_path):
    for name in ("one/weights-00000000.safetensors", ".two.part/notes"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("mine")
    transformer_reader.save(tmp_path / "one")
    transformer_reader.save(tmp_path / "two")
    assert sum(path.is_file() and path.read_bytes() == b"mine" for path in tmp_path.rglob("*")) == 2


@pytest.mark.parametrize("deleted", [["checkpoints"], ["checkpoints", "best_checkpoint"]])
def test_a_finished_run_without_checkpoints_is_not_started_again(files, deleted):
    for name in deleted:
        shutil.rmtree(Path("run", name))
    metrics = Path("run/metrics.jsonl").read_text()
    with pytest.raises(InputError, match="--init_from"):
        qa.train("run")
    assert Path("run/metrics.jsonl").read_text() == metrics


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs /dev/fd")
def test_writing_to_a_descriptor_keeps_what_its_file_holds(cli, files):
    with Path("policy.txt").open("a") as log:
        cli(mode="official_eval", train_dir="run", json_in_path="dev.json", json_out_path=f"/dev/fd/{log.fileno()}")
    assert Path("policy.txt").read_text().startswith("In Oslo.{")


def test_a_saved_readers_folder_is_not_made_a_run(transformer_reader, tmp_path):
    transformer_reader.save(tmp_path)
    with pytest.raises(InputError, match="holds a saved reader"):
        qa.train(tmp_path, init_from=tmp_path, **DATA)


def test_damaged_flags_are_named(cli, files):
    Path("run/flags.json").write_text("{")
    with pytest.raises(SystemExit, match="flags.json"):
        cli(mode="eval", train_dir="run")
