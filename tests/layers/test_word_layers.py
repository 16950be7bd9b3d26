"""Each word-level layer against a NumPy formula, and through the shared checks."""

import numpy as np
import pytest

from qa import layers
from qa.core.errors import InputError
from qa.layers.masking import MASKED, mask_logits, masked_softmax
from qa.layers.word_shapes import SHAPES
from tests.layers.checks import check_layer, convolve, dense, numpy, run, sigmoid, softmax, vectors

CONTEXT, QUESTION = vectors(5, 4), vectors(3, 4)
CONTEXTS, QUESTIONS = vectors(2, 5, 4), vectors(2, 3, 4)
IDS = np.array([[1, 2, 5], [4, 3, 1]], "int32")


def spell(*words, length=6):
    return np.array([list(word.encode().ljust(length, b"\0")) for word in words], "int32")


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-5, rtol=1e-5)


SHARED = {
    "attention_pooling": (layers.AttentionPooling, {}, [CONTEXTS]),
    "bi_attention": (layers.BiAttention, {}, [CONTEXTS, QUESTIONS]),
    "char_cnn": (layers.CharCNN, {"filters": 4, "character_size": 3}, [spell("a", "Oslo", "é")[None]]),
    "coattention": (layers.Coattention, {"sentinel_score": 1.0, "learned": True}, [CONTEXTS, QUESTIONS]),
    "convolution_block": (layers.ConvolutionBlock, {"dilation": 2}, [CONTEXTS]),
    "dot_product": (layers.DotProductAttention, {"learned": True, "return_attention": True}, [CONTEXTS, QUESTIONS]),
    "highway": (layers.HighwayLayer, {}, [CONTEXTS]),
    "match_features": (layers.MatchFeatures, {}, [np.float32([[[1], [7.5], [2]]]), np.float32([[[2], [3]]])]),
    "self_matching": (layers.SelfMatching, {"units": 3}, [CONTEXTS]),
    "window_counts": (layers.WindowCounts, {"widths": (1, 3)}, [CONTEXTS]),
    "word_embedding": (layers.WordEmbedding, {"vocabulary_size": 6, "embedding_size": 4, "tuned_words": 3}, [IDS]),
    "word_shapes": (layers.WordShapes, {}, [spell("a", "Oslo", "1990")[None]]),
}


@pytest.mark.parametrize("name", SHARED)
def test_shared_checks(name, tmp_path):
    layer, arguments, inputs = SHARED[name]
    check_layer(layer(**arguments), *inputs, folder=tmp_path)


def test_masking_is_finite_in_half_precision():
    logits, mask = np.float16([[1, 2, 60000], [1, 2, 3]]), np.array([[True, True, False], [False] * 3])
    assert numpy(mask_logits(logits, mask))[0].tolist() == [1, 2, MASKED]
    weights = numpy(masked_softmax(logits, mask))
    np.testing.assert_allclose(weights, [[0.269, 0.731, 0], [1 / 3] * 3], atol=1e-3)


@pytest.mark.parametrize("learned", [False, True])
def test_dot_product_attention(learned):
    layer = layers.DotProductAttention(learned, scale=0.5, return_attention=True)
    attended, weights = run(layer, CONTEXT, QUESTION)
    expected = softmax(0.5 * CONTEXT @ (numpy(layer.kernel) if learned else np.eye(4)) @ QUESTION.T)
    close(weights, expected)
    close(attended, expected @ QUESTION)


def test_attention_refuses_unequal_widths():
    with pytest.raises(InputError, match="BiAttention needs .* one width, not 4 and 3"):
        layers.BiAttention()(CONTEXTS, vectors(2, 3, 3))


def test_coattention():
    layer = layers.Coattention()
    output = run(layer, CONTEXT, QUESTION)
    affinity = np.pad(CONTEXT @ QUESTION.T, [(0, 1), (0, 1)], constant_values=numpy(layer.threshold))
    summaries = softmax(affinity[:, :-1], axis=0).T @ np.vstack([CONTEXT, numpy(layer.context_sentinel)])
    values = np.vstack([np.hstack([QUESTION, summaries]), numpy(layer.question_sentinel)])
    close(output, softmax(affinity[:-1]) @ values)


def test_bi_attention():
    layer = layers.BiAttention()
    output = run(layer, CONTEXT, QUESTION)
    parts = (layer.context_weights, layer.question_weights, layer.product_weights)
    trilinear = np.concatenate([numpy(part).ravel() for part in parts])
    similarity = np.array([[trilinear @ np.concatenate([c, q, c * q]) for q in QUESTION] for c in CONTEXT])
    attended, summary = softmax(similarity) @ QUESTION, softmax(similarity.max(1)) @ CONTEXT
    close(output, np.hstack([CONTEXT, attended, CONTEXT * attended, CONTEXT * summary]))


def test_self_matching():
    layer = layers.SelfMatching(3)
    output = run(layer, CONTEXT)
    attended = softmax(dense(layer.query, CONTEXT) @ dense(layer.key, CONTEXT).T / np.sqrt(3)) @ CONTEXT
    close(output, CONTEXT + sigmoid(dense(layer.gate, np.hstack([CONTEXT, attended]))) * attended)


def test_attention_pooling():
    layer = layers.AttentionPooling()
    close(run(layer, CONTEXT), softmax(dense(layer.score, CONTEXT)[:, 0]) @ CONTEXT)


def test_highway():
    layer = layers.HighwayLayer()
    output = run(layer, CONTEXT)
    gate = sigmoid(dense(layer.gate, CONTEXT))
    close(output, gate * np.maximum(dense(layer.transform, CONTEXT), 0) + (1 - gate) * CONTEXT)


def test_convolution_block():
    layer = layers.ConvolutionBlock(dilation=2)
    output = run(layer, CONTEXT)
    standard = (CONTEXT - CONTEXT.mean(1, keepdims=True)) / np.sqrt(CONTEXT.var(1, keepdims=True) + 1e-3)
    both = convolve(layer.convolution, standard * numpy(layer.norm.gamma) + numpy(layer.norm.beta), dilation=2)
    close(output, CONTEXT + both[:, :4] * sigmoid(both[:, 4:]))


@pytest.mark.parametrize("length", [2, 8])
def test_char_cnn_reads_words_shorter_than_its_kernel(length):
    layer = layers.CharCNN(filters=4, kernel_size=5, character_size=3)
    output = run(layer, spell("a", "of", "é", "", length=length))
    table = numpy(layer.embedding.embeddings)
    for word, vector in zip(["a", "of", "é"], output, strict=False):
        close(vector, np.maximum(convolve(layer.convolution, table[list(word.encode())]), 0).max(0))
    close(output[-1], 0)


def test_match_features_ignore_padding():
    context, question = np.int32([[[1, 9], [2, 8], [3, 7], [1, 9]]]), np.int32([[[1, 9], [4, 8], [3, 7]]])
    masks = {"context_mask": np.array([[1, 1, 1, 0]], bool), "question_mask": np.array([[1, 1, 0]], bool)}
    assert numpy(layers.MatchFeatures()(context, question, **masks)).tolist() == [[[1, 1], [0, 1], [0, 0], [0, 0]]]


@pytest.mark.parametrize("on_cpu", [False, True])
def test_word_embedding_tunes_only_the_first_ids(on_cpu):
    layer, table = layers.WordEmbedding(6, 4, tuned_words=3, on_cpu=on_cpu), vectors(6, 4)
    layer.set_vectors(table)
    output = run(layer, np.arange(6, dtype="int32"))
    table[1:3] += numpy(layer.offsets)[1:]
    close(output, table)
    assert [weight.name for weight in layer.non_trainable_weights] == ["frozen_vectors"]


def test_word_shapes():
    words = {
        "Oslo": {"capitalised"},
        "1990": {"has_digit", "four_digits"},
        "1990s": {"has_digit"},
        "é": {"short"},
        ",": {"short", "symbol", "comma"},
        "?": {"short", "symbol", "ends_sentence"},
        "": set(),
    }
    rows = run(layers.WordShapes(), spell(*words))
    assert [{SHAPES[index] for index in row.nonzero()[0]} for row in rows] == list(words.values())


def test_window_counts():
    expected = [
        np.concatenate([side.sum(0) for n in (2, 9) for side in (CONTEXT[max(t - n, 0) : t], CONTEXT[t + 1 :][:n])])
        for t in range(5)
    ]
    close(run(layers.WindowCounts((2, 9)), CONTEXT), expected)
