"""The vocabulary and word vectors that a new word reader starts from."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.data.cache import cached, digest, digest_file
from qa.data.downloads import glove_path
from qa.data.examples import Example
from qa.data.tokenizers.words import SPECIAL_WORDS, WordTokenizer, split_words
from qa.data.vectors import read_vectors
from qa.settings import TrainingSettings, WordSettings

logger = logging.getLogger(__name__)
COMMON_QUESTION_WORDS = 1000


class WordStart:
    """The settings, tokenizer and vectors. Every word of the vector file is kept, seen in training or not.

    Args:
        size_given: the user chose `settings.embedding_size`, so the vectors must have that size.
    """

    def __init__(
        self,
        settings: WordSettings,
        training: TrainingSettings,
        examples: Sequence[Example],
        cache: Path,
        size_given: bool,
    ) -> None:
        questions = [example.question for example in examples]
        texts = [*questions, *{example.context: None for example in examples}]
        if training.glove_path == "none":
            words = list(dict.fromkeys(word.lower() for word in _by_frequency(texts)))
            vectors = np.random.default_rng(training.seed).normal(0, 0.5, (len(words), settings.embedding_size))
            settings = settings.replace(trainable_embeddings="all")
        else:
            path = Path(training.glove_path) if training.glove_path else _glove(training, settings, size_given)
            words, vectors = _read_cached(path, cache, training.encoding or None)
            if size_given and vectors.shape[1] != settings.embedding_size:
                raise InputError(f"--embedding_size={settings.embedding_size}, but {path} has {vectors.shape[1]}.")

        rows = {word: row for row, word in enumerate(words)}
        frequent = _by_frequency({"none": [], "common": questions, "all": texts}[settings.trainable_embeddings])
        tuned = list(
            dict.fromkeys(row for word in frequent if (row := rows.get(word, rows.get(word.lower()))) is not None)
        )
        tuned = tuned[:COMMON_QUESTION_WORDS] if settings.trainable_embeddings == "common" else tuned
        order = np.concatenate([np.array(tuned, int), np.delete(np.arange(len(words)), tuned)])  # trained words first
        self.words = SPECIAL_WORDS + [words[row] for row in order.tolist()]
        self.vectors = np.pad(vectors[order].astype(np.float32, copy=False), [(len(SPECIAL_WORDS), 0), (0, 0)])
        self.settings = settings.replace(
            vocabulary_size=len(self.words),
            embedding_size=vectors.shape[1],
            tuned_words=len(SPECIAL_WORDS) + len(tuned),
        )

    def tokenizer(self) -> WordTokenizer:
        return WordTokenizer(self.words)


def _by_frequency(texts: Iterable[str]) -> list[str]:
    return [word for word, _ in Counter(word for text in texts for word in split_words(text)).most_common()]


def _glove(training: TrainingSettings, settings: WordSettings, size_given: bool) -> Path:
    """GloVe of the preset's size. Unless the user chose the size, another that is at hand spares the download."""
    at_hand = sorted(Path(training.data_dir).glob("glove.6B.*d.txt"))
    if at_hand and not size_given and all(f".{settings.embedding_size}d." not in path.name for path in at_hand):
        logger.info("Using %s, as there is no GloVe of size %d beside it.", at_hand[0], settings.embedding_size)
        return at_hand[0]
    return glove_path(training.data_dir, settings.embedding_size)


def _read_cached(path: Path, cache: Path, encoding: str | None) -> tuple[list[str], np.ndarray]:
    def read() -> Arrays:
        words, vectors = read_vectors(path, encoding=encoding)
        return {"words": np.frombuffer(json.dumps(words).encode(), np.uint8), "vectors": vectors}

    arrays = cached(cache, f"vectors-{digest(digest_file(path), encoding)}", read)
    return json.loads(arrays["words"].tobytes()), arrays["vectors"]
