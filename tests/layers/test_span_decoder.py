import keras
import numpy as np
import pytest

from qa.core.errors import InputError
from qa.layers import SpanDecoder
from qa.layers.masking import MASKED
from tests.layers.checks import check_layer, dense, numpy, run, softmax, vectors

ENCODED = vectors(5, 4)


def states(rnn, sequence):
    return numpy(rnn(np.float32(sequence)[None]))[0]


def start_features(start):
    probability, centred = softmax(start, axis=0), start - start.mean()
    return np.hstack([8 * probability, 4 * probability.cumsum(0), centred, np.vstack([centred[1:], [0]])])


def independent(scores):
    return np.hsplit(dense(scores, ENCODED), 2)


def linear(scores):
    start = dense(scores.start, ENCODED)
    return start, dense(scores.end, states(scores.end_rnn, start_features(start)))


def linear_mixed(scores):
    start, end = np.hsplit(dense(scores.both, states(scores.start_rnn, ENCODED)), 2)
    return start, end + dense(scores.end, states(scores.end_rnn, np.hstack([start_features(start), ENCODED])))


def bidaf(scores):
    return dense(scores.start, ENCODED), dense(scores.end, states(scores.end_rnn, ENCODED))


def pointer(scores):
    state = softmax(dense(scores.pooling.score, ENCODED), axis=0).T @ ENCODED
    start = dense(scores.start, np.tanh(dense(scores.start_keys, ENCODED) + dense(scores.start_query, state)))
    state = softmax(start, axis=0).T @ ENCODED
    return start, dense(scores.end, np.tanh(dense(scores.end_keys, ENCODED) + dense(scores.end_query, state)))


def span_scores(scores):
    """The score of each span of up to three words, by its first and last word."""
    own = dense(scores.shared, ENCODED)[:, :, None] + dense(scores.by_length, ENCODED).reshape(5, 3, 3)
    table = np.full((5, 5), -np.inf)
    for first in range(5):
        for last in range(first, min(first + 3, 5)):
            starting, ending, inside = own[:, :, last - first].T
            table[first, last] = starting[first] + ending[last] + inside[first : last + 1].mean()
    return table


def whole_span(scores):
    return span_scores(scores).max(axis=1), span_scores(scores).max(axis=0)


FORMULAS = {formula.__name__: formula for formula in (independent, linear, linear_mixed, bidaf, pointer, whole_span)}


@pytest.mark.parametrize("kind", FORMULAS)
def test_formula(kind):
    decoder = SpanDecoder(kind, units=3)
    logits = run(decoder, ENCODED)
    np.testing.assert_allclose(logits, np.squeeze(FORMULAS[kind](decoder.scores)), atol=1e-5)


def test_whole_spans_are_trained_through_the_probabilities_of_their_ends():
    decoder = SpanDecoder("whole_span", units=3)
    run(decoder, ENCODED)
    spans = softmax(span_scores(decoder.scores).ravel(), axis=0).reshape(5, 5)
    start, end = (softmax(numpy(each)[0], axis=0) for each in decoder(np.float32(ENCODED)[None], training=True))
    np.testing.assert_allclose([start, end], [spans.sum(axis=1), spans.sum(axis=0)], atol=1e-5)


@pytest.mark.parametrize("kind", FORMULAS)
def test_shared_checks(kind, tmp_path):
    check_layer(SpanDecoder(kind, units=3, dropout=0.1), vectors(2, 5, 4), folder=tmp_path)


def test_a_users_model_learns_spans_from_padded_ids():
    keras.utils.set_random_seed(0)
    ids = keras.Input((None,), dtype="int32")
    model = keras.Model(ids, list(SpanDecoder()(keras.layers.Embedding(4, 8, mask_zero=True)(ids))))
    model.compile(keras.optimizers.Adam(0.1), [keras.losses.SparseCategoricalCrossentropy(from_logits=True)] * 2)
    passages = np.int32([[1, 2, 3, 0], [2, 1, 1, 3], [2, 3, 0, 0]])
    model.fit(passages, [np.int32([1, 0, 0]), np.int32([2, 3, 1])], epochs=10, verbose=0)
    start, end = map(numpy, model(passages))
    assert (start.argmax(1).tolist(), end.argmax(1).tolist()) == ([1, 0, 0], [2, 3, 1])
    assert (start[passages == 0] == MASKED).all()


def test_unknown_kind():
    with pytest.raises(InputError, match="independent, linear, .* not 'crf'"):
        SpanDecoder("crf")
