import errno
import os
import random
import signal
import time
from pathlib import Path

import keras
import numpy as np
import pytest

import qa
from qa.checkpoints.run_files import read_metrics
from qa.core.errors import InputError
from qa.training.checkpoints import Checkpoints
from qa.training.run_folder import RunFolder
from tests.materials import ROOT, as_flags, assert_same_arrays, finish, newest_checkpoint, start_python

# Forks twenty savers from one warm process, and kills each at a random moment. Each says which saves it finished.
KILLED_SAVES = """
import os, random, signal, sys, time
from pathlib import Path
from types import SimpleNamespace
import numpy as np
from qa.training.checkpoints import Checkpoints

class Counter(SimpleNamespace):
    shape = (500_000,)
    def numpy(self): return np.full(self.shape, self.value)
    def assign(self, array): self.value = int(array[0]); assert (array == self.value).all()

checkpoints, variable = Checkpoints(Path(sys.argv[1]), keep=2), Counter(value=0)
random.seed(0)
for _ in range(20):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        while True:
            variable.value += 1
            checkpoints.save({"counter": variable}, variable.value, 0.0)
            os.write(writing, b".")
    finished = len(os.read(reading, 1))
    time.sleep(random.uniform(0, 0.03))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(writing)
    finished += variable.value + len(os.read(reading, 9999))
    step, _ = checkpoints.restore({"counter": variable})
    print(step == variable.value and step - finished in (0, 1))
"""


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, process.communicate(timeout=1)[1]
        time.sleep(0.02)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_twenty_kills_during_saves_lose_no_finished_checkpoint(tmp_path):
    output, errors = finish(start_python("-c", KILLED_SAVES, tmp_path))
    assert output.split() == ["True"] * 20 and "damaged" not in errors


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-3] + b"???", lambda data: b""]
)
def test_a_damaged_checkpoint_falls_back_to_the_one_before_and_says_so(damage, tmp_path, caplog):
    checkpoints, variables = Checkpoints(tmp_path, keep=2), {"weight": keras.Variable(np.zeros(99, "float32"))}
    for step in (1, 2, 3):
        variables["weight"].assign(np.full(99, step))
        checkpoints.save(variables, step, 0.0)
    older, newest = checkpoints.paths()
    newest.write_bytes(damage(newest.read_bytes()))
    assert checkpoints.restore(variables)[0] == 2 == variables["weight"].numpy()[0]
    assert f"{newest.name} is damaged" in caplog.text
    older.write_bytes(b"")
    with pytest.raises(InputError, match="Every checkpoint"):
        checkpoints.restore(variables)


def test_a_full_disk_keeps_the_checkpoint_and_the_best_reader(word_settings, tmp_path, monkeypatch):
    best = qa.train(tmp_path, max_steps=2, **word_settings)
    reader, files, write = qa.Reader.load(best), sorted(tmp_path.glob("*/*")), Path.write_bytes

    def full(path, data):
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        for action in (lambda: qa.train(tmp_path, max_steps=4), lambda: reader.save(best, int8=True)):
            with pytest.raises(OSError, match="No space"):
                action()
    assert sorted(tmp_path.glob("*/*")) == files and newest_checkpoint(tmp_path)["step"] == 2
    assert qa.Reader.load(best).settings == reader.settings


def test_another_programs_run_folder_is_left_alone(word_settings, tmp_path):
    (tmp_path / "flags.json").write_text('{"mine": 1}')
    with pytest.raises(InputError, match="another folder"):
        qa.train(tmp_path, **word_settings)
    assert (tmp_path / "flags.json").read_text() == '{"mine": 1}'


def test_a_second_run_in_the_same_folder_is_refused(word_settings, tmp_path):
    with RunFolder(tmp_path).claimed(), pytest.raises(InputError, match="Another process"):
        qa.train(tmp_path, **word_settings)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_exactly(number, word_settings, tmp_path):
    run = tmp_path / "stopped"
    settings = word_settings | {"num_epochs": 0, "patience": 0, "print_every": 1, "eval_every": 10**6}
    settings["save_every"] = 3 if number == signal.SIGKILL else 10**6
    process = start_python(ROOT / "main.py", f"--train_dir={run}", *as_flags(settings))
    try:
        wait_for(lambda: len(read_metrics(run / "metrics.jsonl")) > 6, process)
        time.sleep(random.uniform(0, 0.05))
    finally:
        process.send_signal(number)
    _, errors = finish(process, 130 if number == signal.SIGINT else -number)
    assert "Traceback" not in errors
    step = int(newest_checkpoint(run)["step"])
    if number != signal.SIGKILL:
        assert read_metrics(run / "metrics.jsonl")[-1]["step"] == step and (run / "best_checkpoint").is_dir()
    for folder in (run, tmp_path / "whole"):
        qa.train(folder, max_steps=step + 5, **settings)
    assert_same_arrays(newest_checkpoint(run), newest_checkpoint(tmp_path / "whole"))
    assert [row["step"] for row in read_metrics(run / "metrics.jsonl")] == list(range(1, step + 6))
