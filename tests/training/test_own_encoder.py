"""A student's loop: writing an encoder, getting it wrong, editing it and comparing it."""

import json
import re
import runpy
import shlex
import shutil
import sys

import pytest

import qa
from qa.cli import main
from qa.models.encoders import ENCODERS, own_code, registry
from qa.settings import WordSettings
from qa.training.trial import try_encoder
from tests.materials import DATA, ROOT, SAMPLE, as_flags, finish, start_python

SOURCE = """\
import keras
from keras import ops

from qa.layers.masking import masked_softmax
from qa.models.encoders import Encoder, register_encoder

SCALE = 2.0


def similarity(context, question):
    return ops.matmul(context, ops.swapaxes(question, 1, 2)) * SCALE


class Attention(keras.layers.Layer):
    def build(self, context_shape):
        self.gain = self.add_weight(shape=(), initializer="ones")

    def call(self, context, question, question_mask=None):
        weights = masked_softmax(similarity(context, question), question_mask[:, None])
        return self.gain * ops.matmul(weights, question)


@register_encoder("mine")
class Mine(Encoder):
    def __init__(self, settings):
        super().__init__(settings)
        self.attention = Attention(name="attention")

    def call(self, texts):
        attended = self.attention(texts.context, texts.question, question_mask=texts.question_mask)
        return {"encoded": texts.context * attended}
"""
RESULT = "        return self.gain * ops.matmul(weights, question)"


@pytest.fixture(autouse=True)
def private_encoders(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "ENCODERS", dict(ENCODERS))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("my_encoder", None)


@pytest.fixture
def define(tmp_path):
    """Register the encoder "mine", with one piece of its source replaced."""

    def run(old="", new=""):
        assert old in SOURCE
        (tmp_path / "mine.py").write_text(SOURCE.replace(old, new))
        exec(compile(SOURCE.replace(old, new), str(tmp_path / "mine.py"), "exec"), {"__name__": "mine"})

    return run


@pytest.fixture
def settings(word_settings):
    return word_settings | {"model": "coattention", "encoder": "mine", "decoder": "independent", "max_steps": 1}


def trial(precision="float32"):
    try_encoder(WordSettings(encoder="mine", decoder="independent", embedding_size=6), precision)


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("question_mask[:, None]", "question_mask[:, :, None]", 19),  # only real lengths show this one
        ("ops.swapaxes(question, 1, 2)", "question[:, :, :4, None]", 11),
        ("texts.context * attended", "texts.context * attended[..., :2]", 31),
        ("texts.context * attended", "texts.context * attented", 31),
    ],
)
def test_a_mistake_is_shown_at_its_line(define, settings, cli, old, new, line):
    define(old, new)
    with pytest.raises(SystemExit, match=rf'mine\.py", line {line}, in ') as raised:
        cli(train_dir="run", **settings)
    assert new in str(raised.value) and len(str(raised.value)) < 800


@pytest.mark.parametrize(
    ("new", "message"),
    [('{"encoded": texts.question}', r"\[3, 7, 6\].*must be \[B, T, D\]"), ("attended", 'must return {"encoded"')],
)
def test_a_wrong_result_is_named(define, new, message):
    define('{"encoded": texts.context * attended}', new)
    with pytest.raises(qa.InputError, match=message):
        trial()


def test_the_trial_runs_in_the_precision_of_the_run(define):
    define("* SCALE", '* SCALE if context.dtype == "float32" else 1 / 0')
    trial()
    with pytest.raises(qa.InputError, match="line 11"):
        trial("mixed_bfloat16")


@pytest.mark.parametrize(
    ("old", "new", "texts"),
    [
        ("", "", []),
        ("question_mask[:, None]", "None", ["question"]),
        ("texts.context * attended", "attended - ops.mean(texts.context, axis=1, keepdims=True)", ["passage"]),
    ],
)
def test_a_missing_mask_gets_a_warning(define, caplog, old, new, texts):
    define(old, new)
    trial()
    assert re.findall(r"padding is added to the (\w+)", caplog.text) == texts


def test_built_in_encoders_are_known_as_such_and_would_pass_the_trial(caplog):
    assert sorted(registry.BUILT_IN) == sorted(name for name, each in ENCODERS.items() if "qa." in each.__module__)
    try_encoder(WordSettings(encoder="rnet", decoder="independent", char_cnn=True), "float32")
    assert not caplog.text and own_code.fingerprint("rnet") == ""


def test_an_unused_weight_is_named_and_the_others_train(define, settings, tmp_path):
    define("        self.gain =", '        self.spare = self.add_weight(shape=(2,), name="spare")\n        self.gain =')
    reader = qa.Reader.load(qa.train("run", **settings))
    log = (tmp_path / "run" / "log.txt").read_text()
    assert log.count("attention/spare does not reach the loss") == 1 and "Training mine on" in log
    assert float(reader.network.encoder.attention.gain) != 1  # an unnamed weight, which loads all the same


def test_eager_steps_show_values_and_last_for_one_command(define, settings, capsys):
    spy = "        if hasattr(weights, 'numpy') and len(weights) > 3:\n            print('real')\n"
    define(RESULT, spy + RESULT)
    qa.train("run", eager=True, **settings | {"max_steps": 2})
    assert capsys.readouterr().out.count("real") == 2
    qa.train("run", max_steps=3)
    assert "real" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("SCALE = 2.0", "# A note.\n\nOTHER = 1\nSCALE = 2.0", False),
        ("question):\n    return", 'question):\n    """A note."""\n    return', False),
        ("SCALE = 2.0", "SCALE = 3.0", True),
        (") * SCALE", ") / SCALE", True),
        ('initializer="ones"', 'initializer="zeros"', True),
        ("question_mask=texts", "context_mask=texts", True),
        ("texts.context * attended", "texts.context + attended", True),
    ],
)
def test_an_edit_is_a_change_to_the_code_that_the_encoder_uses(define, old, new, edited):
    define()
    earlier = own_code.fingerprint("mine")
    define(old, new)
    assert own_code.was_edited("mine", earlier) == edited
    assert not own_code.was_edited("mine", "") and not own_code.was_edited("mine", "2.7:0123")


def test_an_edited_encoder_does_not_resume_and_is_scored_with_a_warning(define, settings, tmp_path, capsys):
    define()
    qa.train("run", **settings)
    stored = (tmp_path / "run" / "flags.json").read_text()
    define("SCALE = 2.0", "SCALE = 3.0")
    with pytest.raises(qa.InputError, match="edited since.*--init_from=run"):
        qa.train("run", max_steps=2)
    assert (tmp_path / "run" / "flags.json").read_text() == stored
    main(["--mode=eval", "--train_dir=run"])
    assert "has been edited since" in capsys.readouterr().err


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"))


@pytest.mark.slow
def test_the_layer_tutorial_runs(glove, tmp_path, capsys):
    encoder, check, draw = blocks("tutorial-layer.md", "python")
    (tmp_path / "my_encoder.py").write_text(encoder)
    shutil.copytree(SAMPLE, tmp_path / "qa" / "sample")
    small = as_flags(DATA | {"glove_path": glove, "hidden_size": 4, "decoder_size": 4, "max_steps": 2})
    printed = []
    for command in "".join(blocks("tutorial-layer.md", "sh")[1:]).replace("\\\n", "").splitlines():
        main(shlex.split(command)[1:] + (small if "--num_epochs" in command else []))
        printed.append(capsys.readouterr())
    assert "padding" not in printed[2].err and "edited" not in printed[3].err
    assert "f1_change_interval" in json.loads(printed[3].out)
    assert all(part in (tmp_path / "report.html").read_text() for part in ("baseline, dot", "<h2>Attention"))
    exec(check, {})

    exec(draw, {})
    assert (tmp_path / "attention.png").exists()

    (tmp_path / "unmasked.py").write_text(encoder.replace("(scores, mask)", "(scores, None)").split("@register")[0])
    with pytest.raises(AssertionError, match="padding"):
        qa.testing.check_layer(runpy.run_path("unmasked.py")["AdditiveAttention"](units=8))


@pytest.mark.slow
def test_tensorflow_prints_no_errors_for_a_script_and_nothing_for_an_import(settings, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    (tmp_path / "test.py").write_text(SOURCE + '\nif __name__ == "__main__":\n    import qa.cli\n\n    qa.cli.main()\n')
    errors = finish(start_python("test.py", "--train_dir=run", "--gpu=-1", *as_flags(settings)))[1]
    assert "Training mine" in errors and not re.search(r"^[EW]\d{4} |cuInit|Source Location", errors, re.M)
    flags = ["--train_dir=run", "--import=test.py", "--max_steps=2"]
    errors = finish(start_python(ROOT / "main.py", *flags))[1]
    assert "Resuming from step 1" in errors and not re.search(r"^[EWI]\d{4} |absl", errors, re.M)


@pytest.mark.slow
def test_python_shows_the_warnings_of_a_run(settings, tmp_path):
    script = SOURCE.replace("question_mask[:, None]", "None") + f"import qa\nqa.train('run', **{settings!r})"
    assert "padding is added to the question" in finish(start_python("-c", script))[1]
