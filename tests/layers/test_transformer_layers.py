import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from qa.layers import FeedForward, SelfAttention, TokenDropping
from qa.layers.kernels.fusion import fusing
from tests.layers.checks import check_layer, dense, numpy, randomise, run, softmax, vectors


def finish(residual, inputs, sequence):
    total = sequence + dense(residual.dense, inputs)
    standard = (total - total.mean(-1, keepdims=True)) / total.std(-1, keepdims=True)
    return standard * numpy(residual.norm.gamma) + numpy(residual.norm.beta)


@pytest.mark.parametrize(("width", "head_size"), [(6, None), (7, 3)])
def test_self_attention_matches_its_formula(width, head_size):
    layer, sequence = SelfAttention(heads=2, head_size=head_size), vectors(5, width)
    found = run(layer, sequence)
    query, key, value = np.split(dense(layer.query_key_value, sequence), 3, axis=1)
    heads = [softmax(query[:, h] @ key[:, h].T / math.sqrt(3)) @ value[:, h] for h in (slice(0, 3), slice(3, 6))]
    np.testing.assert_allclose(found, finish(layer.residual, np.hstack(heads), sequence), atol=1e-5)


def test_feed_forward_matches_its_formula():
    layer, sequence = FeedForward(units=7), vectors(5, 6)
    found = run(layer, sequence)
    inner = dense(layer.expand, sequence)
    inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
    np.testing.assert_allclose(found, finish(layer.residual, inner, sequence), atol=1e-5)


@pytest.mark.parametrize("make", [lambda: SelfAttention(heads=2, dropout=0.1), lambda: FeedForward(units=7)])
def test_they_work_in_a_users_model(make, tmp_path):
    check_layer(make(), vectors(2, 5, 6), folder=tmp_path)


def test_fusing_changes_neither_outputs_nor_gradients():
    model, inputs = keras.Sequential([SelfAttention(heads=2), FeedForward(units=7)]), tf.constant(vectors(2, 5, 6))
    model(inputs)
    randomise(model)

    def step(fused):
        with tf.GradientTape() as tape, fusing(fused):
            outputs = model(inputs, training=True)
            loss = tf.reduce_sum(outputs**3)
        return [outputs, *tape.gradient(loss, model.trainable_weights)]

    for fused, plain in zip(tf.function(step)(True), tf.function(step)(False), strict=True):
        np.testing.assert_allclose(fused, plain, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("padding", [0, 13])
def test_token_dropping_keeps_the_required_and_the_likeliest_whatever_the_padding(padding):
    layer, sequence, positions = TokenDropping(0.3, extra=2), vectors(20, 4), np.arange(20) * 2
    layer.build((None, None, 4))
    randomise(layer)
    candidates, required = positions > 4, positions == 0
    logits = np.where(candidates, 4 * dense(layer.head, sequence)[:, 0], -np.inf)
    priority = np.exp(-np.abs(positions[:, None] - positions) / 4) @ softmax(logits) + 2 * required

    def padded(array):
        return np.pad(array, [(0, padding)] + [(0, 0)] * (array.ndim - 1), mode="edge")[None]

    inputs = map(padded, (sequence, positions, candidates, required))
    kept, kept_mask, found = layer(*inputs, mask=np.arange(20 + padding)[None] < 20)
    assert np.asarray(kept)[np.asarray(kept_mask)].tolist() == np.argsort(-priority)[:8].tolist()
    np.testing.assert_allclose(numpy(found)[0, :20][candidates], logits[candidates], atol=1e-5)


def test_token_dropping_saves_with_a_users_model(tmp_path):
    inputs = [keras.Input((9, 4)), *(keras.Input((9,), dtype=dtype) for dtype in ("int32", "bool", "bool"))]
    model = randomise(keras.Model(inputs, TokenDropping(0.5, extra=1)(*inputs)))
    model.save(tmp_path / "model.keras")
    values = [vectors(1, 9, 4), np.arange(9)[None], np.ones((1, 9), bool), np.zeros((1, 9), bool)]
    kept = keras.saving.load_model(tmp_path / "model.keras")(values)[0]
    assert model.outputs[0].shape == (None, 5) and np.array_equal(kept, model(values)[0])
