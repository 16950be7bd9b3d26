import json
import socket

import pytest

import qa
from qa.checkpoints.run_files import read_metrics
from tests.materials import PAIRS, ROOT, as_flags, assert_same_arrays, finish, newest_checkpoint, start_python
from tests.training.test_faults import wait_for

pytestmark = pytest.mark.slow

TWO_CPUS = """
import qa.cli, tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
qa.cli.main()
"""
WITHOUT_TENSORFLOW = """
import runpy, sys
sys.modules["tensorflow"] = None
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""
JAX_ANSWERS = """
import json, sys
sys.modules["tensorflow"] = None
import qa
answers = qa.Reader.load(sys.argv[1]).answer_all(json.loads(sys.argv[2]))
print(json.dumps([[best.text, best.score] for best, in answers]))
"""


@pytest.fixture
def settings(word_settings):
    """120 examples in batches of 17 leave one for the last, and so one device with nothing. Every step is clipped."""
    network = {"model": "coattention", "decoder_size": 8, "dropout": 0, "l2": 1e-3, "ema_decay": 0.9}
    return word_settings | network | {"batch_size": 17, "max_gradient_norm": 0.05, "print_every": 1, "patience": 0}


def assert_like_one_device(run, settings, tmp_path):
    found = newest_checkpoint(run)
    qa.train(tmp_path / "single", max_steps=int(found["step"]), **settings)
    assert_same_arrays(found, newest_checkpoint(tmp_path / "single"), tolerance=2e-4)
    several, single = (read_metrics(folder / "metrics.jsonl") for folder in (run, tmp_path / "single"))
    for name in ("step", "loss", "gradient_norm"):
        assert [row[name] for row in several] == pytest.approx([row[name] for row in single], rel=1e-3)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_two_mirrored_devices_match_one(optimizer, settings, tmp_path):
    settings["optimizer"] = optimizer
    flags = as_flags(settings | {"strategy": "mirrored", "max_steps": 10, "train_dir": tmp_path / "run", "gpu": -1})
    assert "2 x CPU" in finish(start_python("-c", TWO_CPUS, *flags))[1]
    assert_like_one_device(tmp_path / "run", settings, tmp_path)


def start_workers(flags, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (one, two)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in (0, 1)]
    flags = as_flags(flags | {"strategy": "multi_worker", "train_dir": tmp_path / "run", "save_every": 3, "gpu": -1})
    return [start_python(ROOT / "main.py", *flags, environment={"TF_CONFIG": config}) for config in configs]


def test_two_workers_match_one_device_after_one_is_killed(settings, tmp_path):
    run = tmp_path / "run"
    workers = start_workers(settings | {"num_epochs": 0}, tmp_path)
    try:
        wait_for(lambda: len(read_metrics(run / "metrics.jsonl")) > 4, workers[0])
    finally:
        for worker in reversed(workers):
            worker.kill()
            worker.communicate()
    workers = start_workers(settings | {"max_steps": newest_checkpoint(run)["step"] + 8}, tmp_path)
    try:
        assert "Resuming from step" in finish(workers[0])[1]
        finish(workers[1])
    finally:
        workers[1].kill()
    assert (run / "log.txt").read_text().count("Resuming") == 1  # only the chief writes
    assert_like_one_device(run, settings | {"num_epochs": 0}, tmp_path)


@pytest.mark.parametrize("kind", ["word", "transformer"])
def test_a_reader_trained_under_jax_answers_alike_under_tensorflow(kind, word_settings, checkpoints, tmp_path):
    settings = word_settings | {"model": "rnet", "decoder_size": 8}
    if kind == "transformer":
        settings = {name: word_settings[name] for name in ("train_path", "dev_path")}
        settings |= {"model": "minilm", "init_from": checkpoints["bert"]}
    settings |= {"train_dir": tmp_path, "max_steps": 16, "eval_every": 8, "learning_rate": 0.01, "batch_size": 60}
    _, errors = finish(
        start_python("-c", WITHOUT_TENSORFLOW, ROOT / "experiments" / "train_jax.py", *as_flags(settings))
    )
    first, second = read_metrics(tmp_path / "metrics.jsonl")
    assert second["loss"] < first["loss"] and "mixed_bfloat16" in errors
    under_jax, _ = finish(
        start_python("-c", JAX_ANSWERS, tmp_path, json.dumps(PAIRS[:8]), environment={"KERAS_BACKEND": "jax"})
    )
    expected = [
        [best.text, pytest.approx(best.score, abs=1e-4)] for (best,) in qa.Reader.load(tmp_path).answer_all(PAIRS[:8])
    ]
    assert json.loads(under_jax) == expected
