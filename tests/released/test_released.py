"""What each release stored still opens: its readers answer as they did, and its runs resume."""

import json
import zipfile
from pathlib import Path

import pytest

import qa
from tests.materials import newest_checkpoint

STORED = [
    pytest.param(
        (archive, run := name.removesuffix(".answers.json")),
        id=f"{archive.stem}-{run}",
        marks=() if run == "rnet" else pytest.mark.slow,
    )
    for archive in sorted(Path(__file__).parent.glob("*.zip"))
    for name in (entry.name for entry in zipfile.Path(archive).iterdir())
    if name.endswith(".answers.json")
]


@pytest.fixture(params=STORED)
def run(request, tmp_path, monkeypatch):
    archive, name = request.param
    with zipfile.ZipFile(archive) as stored:
        stored.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)  # the runs name their data by relative paths
    return Path(name)


def test_a_stored_reader_answers_as_it_did(run):
    stored = json.loads(run.with_suffix(".answers.json").read_text())
    found = qa.Reader.load(run / "best_checkpoint", precision="float32").answer_all(
        [tuple(pair) for pair in stored["pairs"]]
    )
    for answers, best in zip(found, stored["best"], strict=True):
        assert {name: getattr(answers[0], name) for name in best} == best | {
            "score": pytest.approx(best["score"], rel=1e-3)
        }


@pytest.mark.slow
def test_a_stored_run_resumes(run):
    step, rows = int(newest_checkpoint(run)["step"]), (run / "metrics.jsonl").read_text()
    qa.train(run, max_steps=step + 1)
    assert f"Resuming from step {step}." in (run / "log.txt").read_text()
    assert newest_checkpoint(run)["step"] == step + 1
    assert (run / "metrics.jsonl").read_text().startswith(rows)
