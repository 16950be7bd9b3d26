import random

import numpy as np
import pytest

from qa.core.errors import InputError
from qa.data import Example, Label
from qa.training.pte import learn_vectors

TOPICS = [
    ["River", "lake", "boat", "shore", "fish"],
    ["planet", "moon", "orbit", "comet", "star"],
    ["bread", "flour", "oven", "yeast", "salt"],
]


def similarities(examples, words):
    # With room to spare, the vectors would also learn which text each word happened to fall in.
    learned, vectors = learn_vectors(examples, size=3, seed=0)
    assert vectors.shape == (len(learned), 3) and vectors.dtype == np.float32
    chosen = vectors[[learned.index(word.lower()) for word in words]]
    chosen /= np.linalg.norm(chosen, axis=1, keepdims=True)
    return chosen @ chosen.T


def test_words_of_one_topic_end_up_closer_than_any_others():
    generator = random.Random(0)
    examples = [
        Example(
            str(number), " ".join(["what", *generator.sample(topic, 3)]), " the ".join(generator.choices(topic, k=6))
        )
        for number, topic in enumerate(TOPICS * 100)
    ]
    similarity = similarities(examples, sum(TOPICS, []))
    same_topic = np.kron(np.eye(3), np.ones((5, 5))).astype(bool)
    assert similarity[same_topic].min() > similarity[~same_topic].max()


def test_question_words_with_the_same_answers_end_up_closer():
    pairs = [("when", "1990"), ("year", "1990"), ("where", "oslo"), ("city", "oslo")] * 10
    examples = [Example(str(n), word, "1990 oslo " * 5, (Label(text, None),)) for n, (word, text) in enumerate(pairs)]
    similarity = similarities(examples, ["when", "year", "where", "city"])
    assert min(similarity[0, 1], similarity[2, 3]) > similarity[:2, 2:].max()


def test_the_seed_fixes_the_result():
    examples = [Example("1", "", "a b a b")]
    np.testing.assert_array_equal(learn_vectors(examples, 2, 3)[1], learn_vectors(examples, 2, 3)[1])


def test_too_little_text_is_refused():
    with pytest.raises(InputError, match="No word occurs 2 times"):
        learn_vectors([Example("1", "a", "b")], 4)
