import numpy as np

from qa.layers.recurrent import portable
from tests.layers.checks import dense, numpy, randomise, softmax
from tests.models.test_word_network import make, make_batch

# "- The river the rivers river" and "the Glomma river ?", with a word of padding each
BATCH = make_batch([[1, 2, 4, 3, 5, 4]], [[3, 6, 4, 10]], [0], spare=1)
# Whether the other text has the word as written, in lower case, as a stem; 1 / its count in the passage; the last two
# multiplied.
CONTEXT_FEATURES = [
    [0, 0, 0, 1, 0],
    [0, 1, 1, 0.5, 0.5],
    [1, 1, 1, 0.5, 0.5],
    [1, 1, 1, 0.5, 0.5],
    [0, 0, 1, 1, 1],
    [1, 1, 1, 0.5, 0.5],
]
QUESTION_FEATURES = [[1, 1, 1, 0.5, 0.5], [0, 0, 0, 1, 0], [1, 1, 1, 0.5, 0.5], [0, 0, 0, 1, 0]]


def test_the_encoder_follows_its_formula():
    network = randomise(make("rnet_two_hop", match_features=True, self_matching=True))
    layers, texts = network.encoder, network._texts(BATCH)

    def relu(layer, *parts):
        return np.maximum(dense(layer, np.hstack(parts)), 0)

    def run(layer, *parts):
        return numpy(layer(np.float32(np.hstack(parts))[None]))[0]

    def attend(queries, keys, values, scale=0.5):
        return softmax(scale * queries @ keys.T) @ values

    with portable():
        found = network.encode(BATCH)
        p0, q0 = numpy(texts.context)[0, :6], numpy(texts.question)[0, :4]
        p_features, q_features = 3 * np.array(CONTEXT_FEATURES), 3 * np.array(QUESTION_FEATURES)
        p_keys, q_keys = relu(layers.alignment_keys, p0), relu(layers.alignment_keys, q0)
        aligned = attend(p_keys, q_keys, q_keys, scale=1)
        p1 = run(layers.norm, run(layers.rnn, p0, p_keys * aligned, p_features))
        q1 = run(layers.norm, run(layers.rnn, q0, q_keys * attend(q_keys, p_keys, p_keys, scale=1), q_features))

        p_keys, q_keys = relu(layers.first_keys, p0, p1), relu(layers.first_keys, q0, q1)
        first, summary = attend(p_keys, q_keys, q1), softmax(dense(layers.pooling.score, q1).T) @ q1
        mixed = dense(layers.first_mix, np.hstack([p1, first, p1 * first, p1 * summary, aligned]))
        p2 = run(layers.matching_rnn, np.maximum(mixed + dense(layers.question_bias, summary), 0), p_features)
        gathered = attend(q_keys, p_keys, p2)
        q2 = relu(layers.question_mix, q1, gathered, q1 * gathered)

        second = attend(relu(layers.second_keys, p1, p2), relu(layers.second_keys, q1, q2), q2)
        itself = attend(relu(layers.self_queries, p0, p1, p2), relu(layers.self_keys, p0, p1, p2), p2)
        expected = p2 + run(layers.output_rnn, relu(layers.second_mix, p2, second, p2 * second, itself))

    np.testing.assert_allclose(numpy(found["encoded"])[0, :6], expected, atol=1e-4)
    np.testing.assert_allclose(numpy(found["attention"])[0, :6, :4], softmax(0.5 * p_keys @ q_keys.T), atol=1e-4)
