"""Text in, answers out."""

import abc
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from qa.checkpoints.saved import save_reader
from qa.checkpoints.sources import BUNDLED, open_source
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.core.limits import MAX_TOP_K
from qa.data.examples import is_blank
from qa.data.features import Pair, prepare
from qa.data.tokenizers.tokenizer import Tokenizer, chunks
from qa.decoding.answers import Answers, Candidates, Scoring
from qa.models.networks import build_network
from qa.reading.inference import Inference, best_spans, search_size
from qa.settings import PRECISIONS, ReaderSettings

logger = logging.getLogger(__name__)
PAIRS_AT_ONCE = 20_000  # bounds the memory of tokens and spans


class Answerer(abc.ABC):
    """What a reader and an ensemble share."""

    scoring: Scoring

    @abc.abstractmethod
    def candidates(self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False) -> list[Candidates]:
        """The best spans of each pair with their raw probabilities, before calibration and abstention."""

    def answer(self, question: str, context: str, top_k: int = 1, *, min_score: float = 0.0) -> Answers:
        """Find up to `top_k` answers in `context`, best first.

        Args:
            min_score: leave out answers that score lower. If none is left, the result is the empty answer.

        Example:
            >>> Reader.load().answer("Where is the Eiffel Tower?", "The Eiffel Tower stands in Paris.")[0].text
            'Paris'
        """
        for name, text in (("question", question), ("context", context)):
            if isinstance(text, str) and is_blank(text):
                raise InputError(f"The {name} is empty.")
        return self.answer_all([(question, context)], top_k, min_score=min_score)[0]

    def answer_all(
        self, pairs: Iterable[Pair], top_k: int = 1, *, min_score: float = 0.0, progress: bool = False
    ) -> list[Answers]:
        """Answer many (question, context) pairs in batches. A blank pair gets the empty answer, and a notice."""
        pairs = list(pairs)
        if not isinstance(top_k, int | np.integer) or not 1 <= top_k <= MAX_TOP_K:
            raise InputError(f"top_k must be a whole number from 1 to {MAX_TOP_K}, not {top_k!r}.")
        if not 0 <= min_score <= 1:
            raise InputError(f"min_score must be from 0 to 1, not {min_score}.")
        for number, pair in enumerate(pairs):
            if isinstance(pair, str | dict) or len(pair) != 2 or not all(isinstance(text, str) for text in pair):
                raise InputError(f"Item {number} is not a (question, context) pair of strings.")
        found = self.candidates(pairs, top_k, progress)
        return [self.scoring.answers(each, pair[1], top_k, min_score) for each, pair in zip(found, pairs, strict=True)]


class Reader(Answerer):
    """A tokenizer and a network that mark answers in passages of any length. One reader can serve several threads."""

    def __init__(
        self, settings: ReaderSettings, tokenizer: Tokenizer, network: keras.Model, scoring: Scoring | None = None
    ) -> None:
        self.settings, self.tokenizer, self.network = settings, tokenizer, network
        self.scoring = scoring or Scoring()
        self._inference = Inference(network, settings)

    @classmethod
    def load(cls, source: StrPath = BUNDLED, *, precision: str = "float32", **changes: Any) -> "Reader":
        """Load the bundled reader, a saved reader, a run's best one, or a checkpoint such as "hf://org/name".

        Args:
            precision: "mixed_bfloat16" or "mixed_float16" is faster on hardware that supports it.
            changes: settings that leave the weights alone, such as `max_answer_len` or `keep_tokens`.
        """
        if precision not in PRECISIONS:
            raise InputError(f"precision must be one of {', '.join(PRECISIONS)}, not {precision!r}.")
        opened = open_source(source)
        if not opened.has_head:
            raise InputError(f"{source} has no question-answering head. Train one with --mode=train --init_from.")
        settings = opened.settings.adjusted(changes)
        network = build_network(settings, precision)
        opened.fill(network)
        return cls(settings, opened.tokenizer(), network, opened.scoring)

    def save(self, folder: StrPath, *, int8: bool = False, validation: dict[str, Any] | None = None) -> None:
        """Write a folder that `load` reads anywhere. `int8` makes it a quarter of the size; `validation` is a note."""
        save_reader(
            Path(folder).expanduser(), self.settings, self.tokenizer, self.network, self.scoring, int8, validation
        )

    def candidates(self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False) -> list[Candidates]:
        if blank := sum(any(map(is_blank, pair)) for pair in pairs):
            logger.warning("%d question(s) are blank or have a blank context, and get an empty answer.", blank)
        return [
            found
            for chunk in chunks(pairs, PAIRS_AT_ONCE)
            for found in self._inference.candidates(prepare(chunk, self.tokenizer, self.settings), top_k, progress)
        ]


class Ensemble(Answerer):
    """Averages the span probabilities of readers of any kinds, matching spans by their characters.

    Each reader gives its 20 best spans, or more if more are asked for; beyond those its probability counts as 0.
    """

    def __init__(self, readers: Sequence[Reader]) -> None:
        if not readers:
            raise InputError("An ensemble needs at least one reader.")
        self.readers = list(readers)
        scorings = [reader.scoring for reader in readers]
        thresholds = [scoring.threshold for scoring in scorings if scoring.threshold is not None]
        self.scoring = Scoring(
            float(np.mean([scoring.slope for scoring in scorings])),
            float(np.mean([scoring.shift for scoring in scorings])),
            float(np.mean(thresholds)) if thresholds else None,
        )

    def candidates(self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False) -> list[Candidates]:
        opinions = zip(
            *(reader.candidates(pairs, search_size(top_k), progress) for reader in self.readers), strict=True
        )
        return [self._average(each, top_k) for each in opinions]

    def _average(self, opinions: Sequence[Candidates], top_k: int) -> Candidates:
        def log_mean(log_probabilities: list[float]) -> float:
            return float(np.logaddexp.reduce(log_probabilities) - np.log(len(opinions)))

        votes = defaultdict(list)
        for opinion in opinions:
            for start, end, log_probability in opinion.spans:
                votes[start, end].append(log_probability)
        spans = best_spans({span: log_mean(each) for span, each in votes.items()}, top_k)
        return Candidates(spans, log_mean([opinion.null for opinion in opinions]))
