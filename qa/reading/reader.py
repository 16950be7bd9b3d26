"""Text in, answers out."""

import abc
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from qa.checkpoints.checkpoint import Checkpoint, require_head
from qa.checkpoints.manifest import ValidationNote
from qa.checkpoints.quantization import dequantized, quantized
from qa.checkpoints.saved import save_reader
from qa.checkpoints.sources import BUNDLED, open_source
from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.core.limits import MAX_TOP_K
from qa.data.examples import is_blank
from qa.data.features import Pair, prepare
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.decoding.answers import Answers
from qa.decoding.scoring import Candidates, Scoring
from qa.reading.engine import Engine, start_engine
from qa.reading.inference import find_candidates
from qa.reading.probe import scoring_of
from qa.settings import ReaderSettings
from qa.settings.base import Value

if TYPE_CHECKING:
    import keras

logger = logging.getLogger(__name__)
PAIRS_AT_ONCE, CHARACTERS_AT_ONCE = 20_000, 1_000_000  # these bound the memory of spans and of tokens


def require_top_k(top_k: int) -> None:
    if not isinstance(top_k, int | np.integer) or not 1 <= top_k <= MAX_TOP_K:
        raise InputError(f"top_k must be a whole number from 1 to {MAX_TOP_K}, not {top_k!r}.")


class Answerer(abc.ABC):
    """What a reader and an ensemble share."""

    scoring: Scoring

    @abc.abstractmethod
    def candidates(
        self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False, *, overlapping: bool = False
    ) -> list[Candidates]:
        """The best spans of each pair with their raw probabilities, before calibration and abstention.

        They share no character, unless `overlapping` asks for the likeliest spans whatever they share.
        """

    def answer(self, question: str, context: str, top_k: int = 1, *, min_score: float | None = None) -> Answers:
        """Find up to `top_k` answers in `context`, best first. No two overlap.

        Args:
            min_score: leave out answers that score lower. If none is left, the result is the empty answer.
                By default it is the one that the reader was loaded with.

        Example:
            >>> Reader.load().answer("Where is the Eiffel Tower?", "The Eiffel Tower stands in Paris.")[0].text
            'Paris'
        """
        for name, text in (("question", question), ("context", context)):
            if isinstance(text, str) and is_blank(text):
                raise InputError(f"The {name} is empty.")
        return self.answer_all([(question, context)], top_k, min_score=min_score)[0]

    def answer_all(
        self, pairs: Iterable[Pair], top_k: int = 1, *, min_score: float | None = None, progress: bool = False
    ) -> list[Answers]:
        """Answer many (question, context) pairs in batches. A blank pair gets the empty answer, and a notice."""
        pairs = list(pairs)
        require_top_k(top_k)
        scoring = self.scoring.overridden(min_score=min_score)
        for number, pair in enumerate(pairs):
            is_pair = isinstance(pair, Collection) and not isinstance(pair, str | dict) and len(pair) == 2
            if not is_pair or not all(isinstance(text, str) for text in pair):
                raise InputError(f"Item {number} is not a (question, context) pair of strings.")
        found = self.candidates(pairs, top_k, progress)
        return [scoring.answers(each, pair[1], top_k) for each, pair in zip(found, pairs, strict=True)]


class Reader(Answerer):
    """A tokenizer and an engine that mark answers in passages of any length. One reader can serve several threads."""

    def __init__(
        self, settings: ReaderSettings, tokenizer: Tokenizer, engine: Engine, scoring: Scoring | None = None
    ) -> None:
        self.settings, self.tokenizer, self.engine = settings, tokenizer, engine
        self.scoring = scoring or Scoring()

    @classmethod
    def load(
        cls,
        source: StrPath | Checkpoint = BUNDLED,
        *,
        precision: str = "auto",
        no_answer_threshold: float | None = None,
        min_score: float | None = None,
        **changes: Value,
    ) -> Self:
        """Load the bundled reader, a saved reader, a run's best one, or a checkpoint such as "hf://org/name".

        Args:
            precision: "int8", which "auto" is for a transformer on a CPU; or, on Keras, "float32", "mixed_bfloat16" or
                "mixed_float16".
            no_answer_threshold: abstain where `log P(no answer) - log P(best span)` is higher. Infinity never does.
                Without it, a hub checkpoint is asked a few questions to see whether it was trained to abstain.
            min_score: leave out answers that score lower.
            changes: settings that leave the weights alone, such as `max_answer_len` or `keep_tokens`.
        """
        if not isinstance(source, str | os.PathLike | Checkpoint):
            raise InputError(f"The source of a reader must be a name or a path, not {source!r}.")
        checkpoint = open_source(source) if isinstance(source, str | os.PathLike) else source
        require_head(checkpoint, source)
        settings = checkpoint.settings.adjusted(changes)
        scoring = checkpoint.scoring.overridden(no_answer_threshold, min_score)
        engine = start_engine(settings.network, checkpoint.arrays(), precision)
        if no_answer_threshold is None:
            scoring = scoring_of(checkpoint, engine).overridden(min_score=min_score)
        return cls(settings, checkpoint.tokenizer(), engine, scoring)

    @property
    def network(self) -> "keras.Model":
        """The Keras model. An int8 reader builds a float32 copy when it is first asked for one."""
        return self.engine.network

    def save(self, folder: StrPath, *, int8: bool = False, validation: ValidationNote | None = None) -> None:
        """Write a folder that `load` reads anywhere. `int8` makes it a quarter of the size; `validation` is a note."""
        arrays = (quantized if int8 else dequantized)(self.engine.arrays())
        save_reader(Path(folder).expanduser(), self.settings, self.tokenizer, arrays, self.scoring, validation)

    def candidates(
        self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False, *, overlapping: bool = False
    ) -> list[Candidates]:
        if blank := sum(any(map(is_blank, pair)) for pair in pairs):
            logger.warning("%d question(s) are blank or have a blank context, and get an empty answer.", blank)
        found = []
        for chunk in _chunks(pairs):
            features = prepare(chunk, self.tokenizer, self.settings.search)
            found += find_candidates(self.engine, self.settings, features, top_k, overlapping, progress)
        return found


def _chunks(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """Runs of pairs to tokenise together. A context counts once, however many questions it has."""
    chunk: list[Pair] = []
    contexts, characters = set[str](), 0
    for question, context in pairs:
        if len(chunk) == PAIRS_AT_ONCE or (context not in contexts and characters > CHARACTERS_AT_ONCE):
            yield chunk
            chunk, contexts, characters = [], set(), 0
        characters += 0 if context in contexts else len(context)
        contexts.add(context)
        chunk.append((question, context))
    if chunk:
        yield chunk
