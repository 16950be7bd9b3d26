"""Which windows go into each training step, and their targets. A step's batch depends on the seed alone."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from qa.data.features import Features, select
from qa.data.labels import ANSWER, NO_ANSWER, WRONG_PASSAGE
from qa.data.tokenizers.tokenizer import round_up
from qa.data.windows import Arrays
from qa.settings import TrainingSettings


class TrainingBatches:
    """Batches of windows of like length, reshuffled each epoch.

    Args:
        teacher: `start` and `end` tokens and `probability` of a teacher's best spans, each (examples, spans).
        pad_to: pad rows to a multiple of this, in place of the tokenizer's own.
    """

    def __init__(self, features: Features, settings: TrainingSettings, teacher: Arrays | None = None, pad_to: int = 0):
        self.features, self.settings, self.teacher = features, settings, teacher
        self.pad_to = pad_to or features.tokenizer.pad_to
        self.steps_per_epoch = len(self.epoch(0))
        questions = np.unique(features.windows["pair"][features.windows["role"] != WRONG_PASSAGE])
        self.questions_per_step = len(questions) / self.steps_per_epoch  # a question can take several windows

    def epoch(self, number: int) -> list[np.ndarray]:
        """The windows of each step of an epoch."""
        random = np.random.default_rng([self.settings.seed, number])
        rows = random.permutation(self._sample(random))
        windows = select(self.features.windows, rows)
        keys = [round_up(self.features.tokenizer.row_lengths(windows), self.pad_to)]
        if self.settings.group_passages:
            _, passage = np.unique(windows["first"], return_inverse=True)
            keys.insert(0, random.permutation(passage.max() + 1)[passage])
        rows = rows[np.lexsort(keys)]
        batches = np.split(rows, range(self.settings.batch_size, len(rows), self.settings.batch_size))
        return [batches[index] for index in random.permutation(len(batches))]

    def _sample(self, random: np.random.Generator) -> np.ndarray:
        """Every window with an answer, a few for each question without it, and a share of wrong passages."""
        role, pair = self.features.windows["role"], self.features.windows["pair"]
        answers, others, wrong = (np.flatnonzero(role == each) for each in (ANSWER, NO_ANSWER, WRONG_PASSAGE))
        others = others[np.lexsort([random.random(len(others)), pair[others]])]
        rank = np.arange(len(others)) - np.searchsorted(pair[others], pair[others])
        wrong = random.permutation(wrong)[: math.ceil(self.settings.wrong_passages * len(answers))]
        return np.concatenate([answers, others[rank < self.settings.negative_windows], wrong])

    def steps(self, first_step: int = 0) -> Iterator[np.ndarray]:
        """The windows of every step from `first_step` on, without end."""
        first_epoch, skip = divmod(first_step, self.steps_per_epoch)
        epochs = map(self.epoch, itertools.count(first_epoch))
        return itertools.islice(itertools.chain.from_iterable(epochs), skip, None)

    def batch(self, rows: np.ndarray, part: int = 0, parts: int = 1) -> Arrays:
        """One device's part of a step. `weight` sums to 1 over all parts, and is 0 for a part with nothing to do."""
        own = rows[part::parts]
        weight = 1 / len(rows) if len(own) else 0
        own = own if len(own) else rows[:1]
        batch, windows = self.features.batch(own, self.pad_to), select(self.features.windows, own)
        token = np.where(batch["passage_mask"], batch["token"], -2)  # (rows, width)
        token[:, 0] = -1  # as `answer_start` and `answer_end` say where there is no answer
        start, end = windows["answer_start"][:, None], windows["answer_end"][:, None]
        return batch | {
            "start_target": self._target(token, windows, "start"),
            "end_target": self._target(token, windows, "end"),
            "answer_mask": (start <= token) & (token <= end),
            "weight": np.full(len(own), weight, np.float32),
        }

    def _target(self, token: np.ndarray, windows: Arrays, side: str) -> np.ndarray:
        """The label, mixed with the teacher's probabilities in windows that hold the answer."""
        target = (token == windows[f"answer_{side}"][:, None]).astype(np.float32)
        if self.teacher:
            taught = windows["role"] == ANSWER
            spans = select(self.teacher, windows["pair"][taught])
            soft = np.einsum("rws,rs->rw", token[taught, :, None] == spans[side][:, None], spans["probability"])
            share = self.settings.teacher_weight
            target[taught] = (1 - share) * target[taught] + share * soft
        return target
