import numpy as np

from qa.models.encoders import Texts
from qa.models.encoders.overlap import Overlap
from tests.layers.checks import numpy

WORDS = ["who", "built", "the", "big", "mill", "?", "anna", ".", "made", "zork", "blarg"]
VECTORS = np.eye(len(WORDS), dtype="float32")
VECTORS[-1] = VECTORS[-2]  # two words that the vocabulary lacks
VECTORS[WORDS.index("made"), [WORDS.index("built"), WORDS.index("made")]] = 0.8, 0.6


def overlap(passage, question):
    texts = dict.fromkeys(Texts._fields)
    for name, text, length in (("context", passage, 3), ("question", question, 1)):
        ids = np.array([[WORDS.index(word) for word in text.split()]])
        texts |= {name: length * VECTORS[ids], f"{name}_mask": ids >= 0, f"{name}_forms": np.dstack([ids] * 3)}
    return Overlap(Texts(**texts))


def test_unknown_words_are_told_apart():
    assert numpy(overlap("zork blarg", "who built zork ?").of_words()[0])[0, :, 0].tolist() == [1, 0]


def test_a_match_counts_by_rarity_likeness_order_and_place():
    found = overlap("the big mill . anna made the mill", "who built the big mill ?").of_words()
    rare, alike, pairs, early, last, alike_early, alike_last = (numpy(each)[0, :, 0] for each in found)
    assert rare.tolist() == [0.5, 1, 0.5, 0, 0, 0, 0.5, 0.5]
    assert pairs.tolist() == [1, 1, 0, 0, 0, 0, 0, 0]
    assert early.tolist() == [0.5, 1, 0, 0, 0, 0, 0.5, 0]
    assert last.tolist() == [0, 0, 0.5, 0, 0, 0, 0, 0.5]
    np.testing.assert_allclose([alike, alike_early], [[0, 0, 0, 0, 0, 0.8**4, 0, 0]] * 2, atol=1e-6)
    assert not alike_last.any()


def test_a_sentence_is_compared_with_the_best_one():
    sentence = np.array([0, 0, 0, 0, 1, 1, 1])
    together = np.float32(sentence[:, None] == sentence)[None]
    found = overlap("the big mill . the the anna", "who built the big mill ?").of_sentences(together)
    by_word = np.hstack([numpy(each)[0] for each in found])
    np.testing.assert_allclose(by_word[[0, -1]], [[3, 2 + 1 / 3, 0, 0, 4], [1, 2 / 3, 2, 1 + 2 / 3, 3]], atol=1e-6)
