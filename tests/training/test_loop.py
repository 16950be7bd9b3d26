import json
import math
import shutil

import numpy as np
import pytest
import safetensors.numpy
import tensorflow as tf
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import qa
from qa.checkpoints.run_files import read_metrics
from qa.core.errors import InputError
from qa.decoding.scoring import Scoring
from qa.evaluation.answering import evaluate_candidates
from qa.training.tuning import Outcomes, tune
from tests.materials import DATA, DEV, PAIRS, assert_same_arrays, newest_checkpoint, write_checkpoint

COATTENTION = {"model": "coattention", "hidden_size": 8, "decoder_size": 8}


def rows(run):
    return read_metrics(run / "metrics.jsonl")


@pytest.mark.parametrize("kind", ["word", "transformer"])
def test_a_run_learns_and_fills_its_folder(kind, glove, tmp_path):
    if kind == "word":
        settings = {"model": "rnet", "glove_path": glove, "hidden_size": 16, "decoder_size": 8, "context_len": 64}
        settings |= {"batch_size": 32, "print_every": 20, "learning_rate": 0.01}
    else:
        start = write_checkpoint(tmp_path / "start", "bert", head=False, layers=3)
        settings = {"model": "minilm", "init_from": start, "learning_rate": 0.02}
    steps = 60 if kind == "word" else 300  # a transformer with random weights takes longer to get any answer right
    run = qa.train(tmp_path / "run", max_steps=steps, **settings, **DATA).parent
    first, last = rows(run)[0], rows(run)[-1]
    assert last["step"] == steps and last["loss"] < first["loss"] and last["train_f1"] > 0
    figures = {"loss", "examples_per_second", "gradient_norm", "learning_rate", "inversion_rate", "dev_f1", "train_em"}
    assert figures <= last.keys()
    assert figures <= set(EventAccumulator(str(run)).Reload().Tags()["tensors"])
    assert (
        "1 x " in (run / "log.txt").read_text() and json.loads((run / "flags.json").read_text())["max_steps"] == steps
    )
    assert not any("frozen" in name for name in newest_checkpoint(run))


@pytest.mark.parametrize("kind", ["word", pytest.param("recurrent", marks=pytest.mark.slow), "transformer"])
def test_four_steps_equal_two_a_restart_and_two_more(kind, word_settings, checkpoints, tmp_path):
    settings = {
        "word": {**word_settings, "ema_decay": 0.9, "batch_size": 50},
        "recurrent": {
            **word_settings,
            **COATTENTION,
            "batch_norm": True,
            "precision": "mixed_float16",
            "optimizer": "muon",
        },
        "transformer": {**DATA, "init_from": checkpoints["distilbert"]},
    }[kind] | {"print_every": 1}
    qa.train(tmp_path / "whole", max_steps=4, **settings)
    qa.train(tmp_path / "parts", max_steps=2, **settings)
    with (tmp_path / "parts" / "metrics.jsonl").open("a") as file:
        file.write('{"step": 3, "loss": -1}\n{"step": 4, "lo')  # as a kill after the checkpoint leaves it
    qa.train(tmp_path / "parts", max_steps=4, **settings)
    assert_same_arrays(newest_checkpoint(tmp_path / "parts"), newest_checkpoint(tmp_path / "whole"))
    assert [row.get("loss") for row in rows(tmp_path / "parts")] == [
        row.get("loss") for row in rows(tmp_path / "whole")
    ]


@pytest.mark.parametrize("precision", ["float32", "mixed_float16", "mixed_bfloat16"])
@pytest.mark.parametrize("kind", ["word", pytest.param("transformer", marks=pytest.mark.slow)])
def test_each_precision_trains(kind, precision, word_settings, checkpoints, tmp_path):
    settings = {**word_settings, **COATTENTION, "inside_weight": 0.5, "l2": 1e-5}
    settings = settings if kind == "word" else {**DATA, "init_from": checkpoints["bert"], "model": "minilm"}
    best = qa.train(tmp_path, precision=precision, max_steps=24, print_every=4, learning_rate=0.01, **settings)
    losses = [row["loss"] for row in rows(tmp_path) if "loss" in row]
    assert losses[-1] < losses[0] - 0.2 and precision in (tmp_path / "log.txt").read_text()
    assert newest_checkpoint(tmp_path)["optimizer/0"] >= 12  # updates made; loss scaling skips some
    assert {weight.dtype for weight in qa.Reader.load(best).network.weights} == {"float32"}


@pytest.mark.skipif(not tf.config.list_physical_devices("GPU"), reason="needs a GPU")
def test_a_gpu_run_names_its_device(word_settings, tmp_path):
    best = qa.train(tmp_path, max_steps=2, **word_settings | COATTENTION)
    assert "x CPU" not in (tmp_path / "log.txt").read_text() and qa.Reader.load(best).answer(*PAIRS[0])[0].text


@pytest.mark.parametrize(
    "change", [{"hidden_size": 5}, {"cell": "lstm"}, {"model": "bidaf"}, {"seed": 3}, {"context_len": 50}]
)
def test_a_restart_with_a_contradicting_flag_changes_nothing(word_run, change):
    def contents():
        return {path: data for path in word_run.rglob("*") if path.is_file() and (data := path.read_bytes())}

    before = contents()
    with pytest.raises(InputError, match=f"--{next(iter(change))}"):
        qa.train(word_run, **change)
    assert before == contents()


def test_a_restart_may_change_precision_and_dropout(word_settings, tmp_path):
    qa.train(tmp_path, max_steps=1, precision="mixed_float16", **word_settings)
    assert "loss_scale/dynamic_scale" in newest_checkpoint(tmp_path)
    qa.train(tmp_path, max_steps=2, precision="float32", dropout=0.0)
    assert newest_checkpoint(tmp_path)["optimizer/0"] == 2  # Adam's count of steps


def test_every_validation_has_a_checkpoint(word_settings, tmp_path):
    qa.train(tmp_path, max_steps=5, eval_every=2, keep=0, **word_settings)
    assert sorted(int(path.stem[5:]) for path in (tmp_path / "checkpoints").iterdir()) == [2, 4, 5]


def test_a_restart_on_other_data_is_refused(word_run):
    with pytest.raises(InputError, match="examples differ"):
        qa.train(word_run, train_path=DATA["dev_path"], dev_path=DATA["dev_path"])


def test_a_worse_score_after_a_restart_keeps_the_best_reader_and_stops_early(word_settings, tmp_path):
    best = qa.train(tmp_path, max_steps=2, **word_settings)
    manifest = json.loads((best / "reader.json").read_text())
    manifest["validation"]["f1"] = 100.0
    (best / "reader.json").write_text(json.dumps(manifest))
    qa.train(tmp_path, max_steps=50, eval_every=2, patience=3)  # the other settings are the run's
    assert json.loads((best / "reader.json").read_text()) == manifest
    assert newest_checkpoint(tmp_path)["step"] == 8


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_its_checkpoint(word_settings, tmp_path):
    with pytest.raises(InputError, match="(NaN|infinite) at step"):
        qa.train(tmp_path, **word_settings | {"learning_rate": 1e30, "l2": 1.0, "save_every": 1})
    assert all(np.isfinite(array).all() for array in newest_checkpoint(tmp_path).values())


def test_fine_tuning_keeps_ids_and_vectors_raises_the_cap_and_never_returns_worse(word_run, word_reader, tmp_path):
    long_answer = " ".join(["quokka"] * 40)
    lines = [f"Passage {n} says {long_answer},What does passage {n} say?,{long_answer}" for n in range(12)]
    (tmp_path / "labels.csv").write_text("\n".join(["context,question,answer", *lines]))
    start = shutil.copytree(word_run / "best_checkpoint", tmp_path / "start")
    best = qa.train(
        tmp_path / "run", init_from=start, train_path=tmp_path / "labels.csv", max_steps=2, learning_rate=5.0
    )
    tuned, scores = qa.Reader.load(best), [row["dev_f1"] for row in rows(tmp_path / "run")]
    assert rows(tmp_path / "run")[0]["step"] == 0
    assert json.loads((best / "reader.json").read_text())["validation"]["f1"] == max(scores)
    assert tuned.settings.search.max_answer_len == 40 and tuned.tokenizer.words == word_reader.tokenizer.words
    assert np.array_equal(tuned.network.non_trainable_weights[0], word_reader.network.non_trainable_weights[0])


def test_fine_tuning_refuses_another_architecture(word_run, tmp_path):
    with pytest.raises(InputError, match="--hidden_size=3 contradicts"):
        qa.train(tmp_path, init_from=word_run, hidden_size=3, **DATA)


def test_unanswerable_questions_are_learned_and_the_threshold_is_saved(glove, tmp_path):
    places = ["sea", "river", "moon", "city", "water", "ice"]
    pairs = enumerate((a, b) for a in places for b in [a, *places])
    lines = [f"{n},The {a} is large.,How big is the {b}?,{'large' if a == b else 'NO ANSWER'}" for n, (a, b) in pairs]
    (data := tmp_path / "labels.csv").write_text("\n".join(["id,context,question,answer", *lines]))
    settings = {"encoder": "convolutional", "decoder": "independent", "match_features": True, "hidden_size": 8}
    best = qa.train(tmp_path / "run", train_path=data, dev_path=data, glove_path=glove, learning_rate=0.02, **settings)
    reader = qa.Reader.load(best)
    assert math.isfinite(reader.scoring.threshold)
    assert [reader.answer(f"How big is the {b}?", "The sea is large.")[0].text for b in places[:2]] == ["large", ""]


def test_the_saved_reader_is_the_moving_average_and_is_calibrated(word_settings, tmp_path):
    reader = qa.Reader.load(qa.train(tmp_path, max_steps=2, save_every=1, keep=0, ema_decay=0.9, **word_settings))
    first, second = map(safetensors.numpy.load_file, sorted((tmp_path / "checkpoints").iterdir()))
    number, kernel = len(reader.network.trainable_weights) - 2, reader.network.decoder.scores.kernel
    decay, path = 3 / 12, kernel.path
    expected = decay * first[f"average/{number}"] + (1 - decay) * second[path]
    assert np.allclose(kernel, expected, atol=1e-7) and not np.allclose(kernel, second[path], atol=1e-5)
    assert reader.scoring == tune(Scoring(), [Outcomes.of(DEV, reader.candidates(PAIRS))]) != Scoring()


def test_several_files_are_trained_on_and_each_validation_set_is_scored(word_settings, tmp_path):
    (tmp_path / "mixed.csv").write_text("context,question,answer\nOslo,Where?,Oslo\nOslo,When?,NO ANSWER\n")
    paths = {name: [path, tmp_path / "mixed.csv"] for name, path in DATA.items()}
    reader = qa.Reader.load(qa.train(tmp_path / "run", max_steps=2, **word_settings | paths))
    row, never_abstaining = rows(tmp_path / "run")[-1], Scoring()
    assert "122 training and 32 validation" in (tmp_path / "run" / "log.txt").read_text()
    assert row["dev_f1"] == pytest.approx((row["dev_f1/dev"] + row["dev_f1/mixed"]) / 2)
    assert row["dev_f1/dev"] == evaluate_candidates(DEV, reader.candidates(PAIRS), never_abstaining)["f1"]
    assert reader.scoring.threshold is not None


def test_fine_tuning_on_answerable_labels_keeps_the_threshold_and_adds_negatives(word_run, tmp_path):
    qa.Reader.load(word_run, no_answer_threshold=-99.0).save(tmp_path / "start")
    best = qa.train(tmp_path / "run", init_from=tmp_path / "start", max_steps=1, **DATA)
    assert qa.Reader.load(best).scoring.threshold == -99 and all(row["dev_f1"] > 0 for row in rows(tmp_path / "run"))
    assert json.loads((tmp_path / "run" / "flags.json").read_text())["hard_negatives"] > 0
