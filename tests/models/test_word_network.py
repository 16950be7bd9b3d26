import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from qa.core.errors import InputError
from qa.layers.masking import MASKED
from qa.layers.recurrent import portable
from qa.models.encoders import ENCODERS, Encoder, register_encoder
from qa.models.word_network import INPUT_SHAPES, WordNetwork, refuse_unused_cell
from qa.settings import WordSettings
from qa.settings.word_presets import WORD_PRESETS
from tests.layers.checks import POLICIES, numpy, randomise, vectors

WORDS = ["", "-", "The", "the", "river", "rivers", "Glomma", "1990", ".", "Which", "?", "flows"]
PASSAGES = [[1, 2, 4, 6, 11, 8], [1, 3, 5, 8, 7, 6, 11, 3, 8]]
QUESTIONS = [[9, 3, 5], [9, 4, 11, 7, 10]]
MODELS = [*WORD_PRESETS, "convolutional", "rnet_two_hop"]


@pytest.fixture(autouse=True)
def without_compilation():
    with portable():
        yield


def pad(rows, length):
    return np.int32([[*row, *[0] * (length - len(row))] for row in rows])


def make_batch(passages, questions, context_row, spare=0):
    words = WORDS + [""] * spare
    lower = [word.lower() for word in words]
    stems = [word[:5] for word in lower]
    return {
        "word_ids": np.int32([0, 2, *range(3, len(WORDS) + 1)] + [0] * spare),
        "word_chars": pad([word.encode() for word in words], 16),
        "word_forms": np.int32([[lower.index(form), stems.index(form[:5])] for form in lower]),
        "context": pad(passages, max(map(len, passages)) + spare),
        "question": pad(questions, max(map(len, questions)) + spare),
        "context_row": np.int32(context_row),
    }


ALONE = make_batch(PASSAGES[:1], QUESTIONS[:1], [0])
CROWDED = make_batch([PASSAGES[1], PASSAGES[0], []], [QUESTIONS[1], QUESTIONS[0], []], [0, 1, 0], spare=2)


def preset(model, **changes):
    values = WordSettings.pick(WORD_PRESETS.get(model, {"encoder": model, "decoder": "independent"}))
    return WordSettings(**{"vocabulary_size": len(WORDS) + 1, **values, **changes})


def make(model, **changes):
    keras.utils.set_random_seed(0)
    refuse_unused_cell(preset(model, **changes), preset(model).cell)
    network = WordNetwork(preset(model, **{"hidden_size": 4, "decoder_size": 3, "embedding_size": 5, **changes}))
    network.set_word_vectors(vectors(len(WORDS) + 1, network.settings.embedding_size))
    return network


def count(network):
    return sum(np.prod(weight.shape, dtype=int) for weight in network.trainable_weights)


@pytest.mark.parametrize("model", MODELS)
def test_padding_and_batch_mates_change_nothing(model):
    network = randomise(make(model, match_features=True, self_matching=True, inside_weight=0.5))
    alone, crowded = network(ALONE), network(CROWDED)
    assert set(alone) == {"start_logits", "end_logits", "inside_logits"}
    for name in alone:
        logits = numpy(crowded[name])
        np.testing.assert_allclose(logits[1, :6], numpy(alone[name])[0], atol=1e-4, rtol=1e-4)
        assert np.ptp(logits[1, :6]) > 1e-4
        assert (logits[1, 6:] == MASKED).all()
        assert np.isfinite(logits).all()


@pytest.mark.parametrize(
    ("model", "policy"),
    [
        pytest.param(model, policy, marks=[] if policy == "float32" else [pytest.mark.slow])
        for model in MODELS
        for policy in POLICIES
    ],
)
def test_one_trace_gives_finite_gradients_for_every_weight(model, policy):
    keras.config.set_dtype_policy(policy)
    try:
        network = make(model)
    finally:
        keras.config.set_dtype_policy("float32")

    @tf.function(input_signature=[{name: tf.TensorSpec(shape, tf.int32) for name, shape in INPUT_SHAPES.items()}])
    def gradients(batch):
        with tf.GradientTape() as tape:
            outputs = network(batch, training=True)
            assert all(logits.dtype == tf.float32 for logits in outputs.values())
            loss = -sum(tf.reduce_sum(tf.nn.log_softmax(logits)[:, 3]) for logits in outputs.values())
        return [tf.convert_to_tensor(each) for each in tape.gradient(loss, network.trainable_weights)]

    assert all(np.isfinite(gradient).all() for gradient in gradients(CROWDED))


@pytest.mark.parametrize("model", MODELS)
def test_weights_have_distinct_repeatable_paths(model):
    first, second = ([weight.path for weight in make(model).weights] for _ in range(2))
    assert first == second
    assert len(set(first)) == len(first)


def test_keras_round_trip(tmp_path):
    network = randomise(make("convolutional", char_cnn=True))
    network.save(tmp_path / "network.keras")
    loaded = keras.saving.load_model(tmp_path / "network.keras")
    np.testing.assert_array_equal(numpy(loaded(ALONE)["end_logits"]), numpy(network(ALONE)["end_logits"]))


def test_bidaf_has_the_course_models_size():
    network = WordNetwork(preset("bidaf", char_cnn=False, embedding_size=50))
    network.build()
    assert round(count(network), -5) == 1_400_000


def test_coattention_matches_words_before_any_training():
    weights = numpy(make("coattention", hidden_size=50, embedding_size=50).attention(CROWDED))[0, :9]
    same = np.equal.outer(PASSAGES[1], CROWDED["question"][0])
    assert weights[same].min() > 0.6
    assert weights[~same].max() < 0.1


def test_attention_is_over_the_real_question_words():
    weights = numpy(make("convolutional").attention(CROWDED))
    assert weights.shape == (3, 11, 7)
    np.testing.assert_allclose(weights[1, :, :3].sum(-1), 1, atol=1e-5)
    assert make("logistic").attention(CROWDED) is None


def test_matches_are_exact_then_lower_case_then_stem():
    batch = make_batch([[1, 2, 3, 4, 6]], [[3, 5]], [0], spare=1)
    matches = numpy(make("logistic")._texts(batch).matches)[0]
    assert matches.tolist() == [[0, 0, 0], [0, 1, 1], [1, 1, 1], [0, 0, 1], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize("model", ["baseline", "convolutional"])
def test_batch_norm_ignores_padding(model):
    def statistics(batch):
        network = make(model, batch_norm=True, dropout=0.0)
        network(batch, training=True)
        return np.concatenate([numpy(weight) for weight in network.weights if weight.name == "moving_mean"])

    plain = statistics(ALONE)
    assert np.abs(plain).max() > 1e-3
    np.testing.assert_allclose(statistics(make_batch(PASSAGES[:1], [QUESTIONS[0], []], [0, 0], 2)), plain, atol=1e-6)


def test_dropout_acts_in_training_only():
    network = make("convolutional", dropout=0.5)

    def start(training):
        return numpy(network.call(ALONE, training=training)["start_logits"])  # as the JAX trainer calls it

    assert (start(False) == start(False)).all()
    assert (start(True) != start(True)).any()


def test_variational_dropout_drops_the_same_units_everywhere():
    network = make("convolutional", dropout=0.5, variational_dropout=True)
    for dropout in (network.encoder.dropout, network.decoder.drop):
        kept = numpy(dropout(np.ones((2, 5, 32), "float32"), training=True))
        assert set(kept.ravel()) == {0, 2}
        assert (kept == kept[:, :1]).all()


@pytest.mark.slow
@pytest.mark.parametrize("encoder", sorted(ENCODERS))
def test_every_option_changes_the_weights_or_is_refused(encoder):
    refused = {"bidaf": {"learned_attention"}, "convolutional": {"cell"}, "rnet_two_hop": {"learned_attention"}}
    refused["logistic"] = {"cell", "learned_attention", "batch_norm"}
    options = dict.fromkeys(["char_cnn", "match_features", "self_matching", "learned_attention", "batch_norm"], True)
    plain = count(make("own", encoder=encoder))
    for name, value in {**options, "cell": "gru", "highway_layers": 1}.items():
        if name in refused.get(encoder, ()):
            with pytest.raises(InputError, match=f"--{name} has no meaning"):
                make("own", encoder=encoder, **{name: value})
        else:
            assert count(make("own", encoder=encoder, **{name: value})) != plain, name


@pytest.mark.parametrize("change", [{"cell": "gru"}, {"learned_attention": True}, {"batch_norm": True}])
def test_an_option_with_no_meaning_is_refused(change):
    with pytest.raises(InputError, match=f"--{next(iter(change))} has no meaning"):
        make("logistic", **change)


def test_a_preset_can_lose_its_recurrent_parts():
    assert not any("rnn" in weight.path for weight in make("rnet", encoder="convolutional").weights)


def test_unknown_encoder():
    with pytest.raises(InputError, match="baseline, bidaf.*not 'yours'.*import the module"):
        make("yours")


def test_a_name_is_registered_once():
    with pytest.raises(InputError, match="'bidaf' is taken"):
        register_encoder("bidaf")(type("Mine", (Encoder,), {}))


def test_the_documented_encoder_plugs_in(monkeypatch):
    monkeypatch.setattr("qa.models.encoders.registry.ENCODERS", dict(ENCODERS))
    page = (Path(__file__).parents[2] / "docs" / "tutorial-layer.md").read_text(encoding="utf-8")
    (script,) = [block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "register_encoder" in block]
    exec(script, {"__name__": "my_encoder"})
    network = make("mine")
    alone, crowded = (numpy(network(batch)["start_logits"]) for batch in (ALONE, CROWDED))
    np.testing.assert_allclose(crowded[1, :6], alone[0], atol=1e-5)
    assert network.attention(ALONE).shape == (1, 6, 3)
    with pytest.raises(InputError, match="--match_features has no meaning for the mine encoder"):
        make("mine", match_features=True)
