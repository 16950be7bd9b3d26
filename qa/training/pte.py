"""Word vectors from a training set alone, after Tang, Qu and Mei, "PTE: Predictive Text Embedding" (2015).

Four bipartite graphs share one vector per word. Each links a word to:

    word-word        the words near it
    word-question    the questions that hold it
    word-paragraph   the paragraphs that hold it
    question-answer  if it is in a question, the words of the answer, and the other way round

An edge's weight is how often it occurs, so drawing a token at random draws an edge by weight, and no graph is built.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from qa.core.errors import InputError
from qa.data.examples import Example
from qa.data.tokenizers.words import split_words

Ids = NDArray[np.int64]
Vectors = NDArray[np.float32]

GROUPS, GROUP_EDGES = 32, 32  # one step's edges; a group shares its negatives, which makes them a matrix product
BATCH = GROUPS * GROUP_EDGES
GROUP_NEGATIVES = 10
NEGATIVE_WEIGHT = 5 / GROUP_NEGATIVES  # as much as five negatives to an edge
MOST_UPDATES = 8  # a row that a step draws more often than this moves only as far as this many updates would take it
LEAST_STEPS = 200
COMMON_WORD_SHARE = 1e-3  # words above this share of the tokens are thinned out, as in word2vec


def learn_vectors(
    examples: Sequence[Example],
    size: int,
    seed: int = 0,
    *,
    passes: float = 10,
    window: int = 5,
    min_count: int = 2,
    learning_rate: float = 0.05,
) -> tuple[list[str], Vectors]:
    """The lower-cased words, commonest first, and their vectors [words, size].

    Args:
        passes: the edges drawn from each graph, as a multiple of the number of tokens.
        window: how far apart two words may be for an edge in the word-word graph.
        min_count: rarer words get no vector.
        learning_rate: at the start; it falls linearly to zero.
    """
    if size < 1:
        raise InputError(f"Word vectors need a size of at least 1, not {size}.")
    random = np.random.default_rng(seed)
    paragraphs = [_words(context) for context in dict.fromkeys(example.context for example in examples)]
    questions = [_words(example.question) for example in examples]
    answers = [_words(example.answers[0].text) if example.answers else [] for example in examples]
    counts = Counter(chain.from_iterable(paragraphs + questions))
    words = [word for word, count in counts.most_common() if count >= min_count]
    if not words:
        raise InputError(f"No word occurs {min_count} times or more, so there are no vectors to learn.")

    shares = np.array([counts[word] for word in words]) / counts.total()  # [words]
    chances = np.minimum(1, np.sqrt(max(COMMON_WORD_SHARE, shares[-1]) / shares))  # [words], of being kept
    ids = {word: index for index, word in enumerate(words)}

    def encode(texts: list[list[str]]) -> _Texts:
        return _Texts([[ids[word] for word in text if word in ids] for text in texts], chances, random)

    everything = encode(paragraphs + questions)
    samplers = [
        (everything.neighbours(window), len(words)),
        (encode(questions).members(), len(questions)),
        (encode(paragraphs).members(), len(paragraphs)),
        (encode(questions + answers).partners(), len(words)),
    ]
    graphs = [_Graph(draw, nodes, size, random) for draw, nodes in samplers if draw]
    vectors = (random.random((len(words), size), np.float32) - 0.5) / size  # [words, size]
    steps = max(LEAST_STEPS, round(passes * len(everything.tokens) / BATCH))
    for step in trange(steps, desc="PTE", disable=None):
        for graph in graphs:
            graph.train(vectors, learning_rate * (1 - step / steps))
    return words, vectors


Sampler = Callable[[int], tuple[Ids, Ids]]  # draws so many edges, as their words and their other ends


class _Texts:
    """Texts as one array of word ids. Each sampler is None where its graph has no edges."""

    def __init__(self, texts: list[list[int]], chances: NDArray[np.float64], random: np.random.Generator) -> None:
        tokens = np.fromiter(chain.from_iterable(texts), np.int64)
        owners = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
        kept = random.random(len(tokens)) < chances[tokens]
        self.tokens, self.owners = tokens[kept], owners[kept]  # [tokens]: the word, and the text that holds it
        self.lengths = np.bincount(self.owners, minlength=len(texts))  # [texts]
        self.starts = np.cumsum(self.lengths) - self.lengths  # [texts]
        self.random = random

    def members(self) -> Sampler | None:
        """Edges from a word to the text that holds it."""
        return self._sampler(np.arange(len(self.tokens)), lambda positions: self.owners[positions])

    def neighbours(self, window: int) -> Sampler | None:
        """Edges from a word to another within `window` of it, in the same text."""

        def near(positions: Ids) -> Ids:
            owners = self.owners[positions]
            first = np.maximum(positions - window, self.starts[owners])
            last = np.minimum(positions + window, self.starts[owners] + self.lengths[owners] - 1)
            others = self.random.integers(first, last)  # one choice fewer than there are places
            return self.tokens[others + (others >= positions)]  # which steps over the word itself

        return self._sampler(np.flatnonzero(self.lengths[self.owners] > 1), near)

    def partners(self) -> Sampler | None:
        """Edges from a word to a word of its partner text. The first half of the texts pairs off with the second."""
        partners = np.roll(np.arange(len(self.lengths)), len(self.lengths) // 2)[self.owners]  # [tokens]

        def across(positions: Ids) -> Ids:
            texts = partners[positions]
            return self.tokens[self.starts[texts] + self.random.integers(self.lengths[texts])]

        return self._sampler(np.flatnonzero(self.lengths[partners]), across)

    def _sampler(self, usable: Ids, other_end: Callable[[Ids], Ids]) -> Sampler | None:
        def draw(count: int) -> tuple[Ids, Ids]:
            positions = usable[self.random.integers(len(usable), size=count)]
            return self.tokens[positions], other_end(positions)

        return draw if len(usable) else None


class _Graph:
    """One graph, with the vectors of its side that is not the shared words."""

    def __init__(self, draw: Sampler, nodes: int, size: int, random: np.random.Generator) -> None:
        self.draw = draw
        self.random = random
        self.vectors = np.zeros((nodes, size), np.float32)
        degrees = np.bincount(draw(max(20 * nodes, 100 * BATCH))[1], minlength=nodes)  # [nodes], estimated
        self.noise = np.cumsum(degrees**0.75)  # [nodes]

    def train(self, word_vectors: Vectors, learning_rate: float) -> None:
        """One step up log σ(word · neighbour) + Σ log σ(−word · negative)."""
        words, neighbours = self.draw(BATCH)  # [B], [B]
        negatives = np.searchsorted(self.noise, self.noise[-1] * self.random.random(GROUPS * GROUP_NEGATIVES))  # [G N]
        word = word_vectors[words].reshape(GROUPS, GROUP_EDGES, -1)  # [G, E, size]
        neighbour = self.vectors[neighbours].reshape(word.shape)  # [G, E, size]
        negative = self.vectors[negatives].reshape(GROUPS, GROUP_NEGATIVES, -1)  # [G, N, size]
        pull = learning_rate * _sigmoid(-np.einsum("ges,ges->ge", word, neighbour))[..., None]  # [G, E, 1]
        push = -learning_rate * NEGATIVE_WEIGHT * _sigmoid(word @ negative.swapaxes(1, 2))  # [G, E, N]
        _add(word_vectors, words, pull * neighbour + push @ negative)
        changes = [each.reshape(-1, word.shape[2]) for each in (pull * word, push.swapaxes(1, 2) @ word)]
        _add(self.vectors, np.concatenate([neighbours, negatives]), np.concatenate(changes))  # [B + G N, size]


def _add(table: Vectors, rows: Ids, changes: Vectors) -> None:
    """Add each change to its row, damping the rows that come up so often that their sum would overshoot."""
    size = table.shape[1]
    damping = np.minimum(1, MOST_UPDATES / np.bincount(rows)[rows]).astype(np.float32)  # [rows]
    cells = rows[:, None] * size + np.arange(size)  # [rows, size]; `add.at` is fast only in one dimension
    np.add.at(table.reshape(-1), cells.ravel(), (changes.reshape(-1, size) * damping[:, None]).ravel())


def _sigmoid(values: Vectors) -> Vectors:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def _words(text: str) -> list[str]:
    return [word.lower() for word in split_words(text)]
