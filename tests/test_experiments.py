"""The scripts of experiments/, and that the docs show what they recorded."""

import json
import shutil

import numpy as np
import piece_vectors
import pytest
import run_all
import runs
import tables

from qa.checkpoints.hub import HubCheckpoint
from qa.cli.flags import parse
from tests.materials import DEV, SAMPLE


def test_the_results_page_shows_what_is_recorded():
    page, results = run_all.PAGE.read_text("utf-8"), run_all.recorded()
    assert tables.fill(page, results) == page != tables.fill(page, {})
    assert {result["total"] for name, result in results.items() if name != "speed"} == {10570}


def test_only_an_effect_beyond_the_seeds_gap_is_bold():
    seeds = {"ablation_base": {"f1": 60, "exact_match": 50}, "ablation_seed": {"f1": 62, "exact_match": 49}}
    cells = [cell(None, {"f1": 62.5, "exact_match": 48}) for cell in tables.effects(seeds).values()]
    assert cells == ["+1.5", "**-1.5**"]


@pytest.mark.parametrize(
    "run", [run for run in runs.RUNS.values() if isinstance(run, runs.Run)], ids=lambda run: run.label
)
def test_each_run_has_flags_that_exist(run):
    flags = parse([f"--flagfile={run_all.HERE / run.flag_file}.flags", *run.changes.split()])
    assert flags.model


def test_widened_vectors_keep_their_own_and_add_the_mean_of_their_pieces(checkpoints):
    checkpoint = HubCheckpoint(str(checkpoints["bert"]))
    words = ["the", "moon", "of", "in", "a", "is", "the moon"]
    own = np.random.default_rng(0).normal(size=(len(words), 4)).astype("float32")
    wide = piece_vectors.widen(words, own, checkpoint, 3)
    assert wide.shape == (7, 7) and np.array_equal(wide[:, :4], own)
    assert wide[-1, 4:] == pytest.approx(wide[:2, 4:].mean(axis=0), abs=1e-5)
    assert wide[:-1, 4:].std() == pytest.approx(own.std(), rel=1e-4)


@pytest.mark.slow
def test_an_ensemble_trains_its_member_and_both_are_recorded_once(glove, tmp_path, monkeypatch):
    for split in ("train", "dev"):
        shutil.copy(SAMPLE / f"{split}.json", tmp_path / f"{split}-v1.1.json")
    shutil.copy(glove, tmp_path / "glove.6B.8d.txt")
    member = runs.Run("tiny", "logistic", "--embedding_size=8 --max_steps=2")
    monkeypatch.setattr(run_all, "RUNS", {"logistic": member, "bundled": runs.Ensemble("one", ("logistic",))})
    monkeypatch.setattr(run_all, "RESULTS", tmp_path / "results.json")
    monkeypatch.setattr(run_all, "PAGE", tmp_path / "page.md")
    run_all.PAGE.write_text("<!-- presets -->\n<!-- /presets -->\n")
    monkeypatch.setattr("sys.argv", ["run_all.py", f"--data_dir={tmp_path}", f"--runs_dir={tmp_path}", "bundled"])
    run_all.main()
    results = json.loads(run_all.RESULTS.read_text())
    assert results["logistic"]["total"] == len(DEV) and results["bundled"]["f1"] == results["logistic"]["f1"]
    assert f"| `logistic` | {results['logistic']['f1']:.2f} |" in run_all.PAGE.read_text()
    monkeypatch.delattr(run_all, "python")  # a second command starts nothing
    run_all.main()
