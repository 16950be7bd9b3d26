"""Which windows go into each training step, and their targets. A step's batch depends on the seed alone."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qa.core.arrays import Array
from qa.data.features import Features
from qa.data.labels import ANSWER, NO_ANSWER, WRONG_PASSAGE
from qa.data.tokenizers.tokenizer import round_up
from qa.data.types import Batch, Windows
from qa.data.windows import select
from qa.settings import TrainingSettings


class TeacherSpans(NamedTuple):
    """What a teacher thinks of the first examples. Any examples after those are learned from their labels alone."""

    start: Array  # (examples, spans): the tokens of its best spans
    end: Array
    probability: Array  # of each span, given that there is an answer
    no_answer: Array  # (examples,) the probability that there is none; NaN where the label should decide


class TrainingBatches:
    """Batches of windows of like length, reshuffled each epoch.

    Args:
        pad_to: pad rows to a multiple of this, in place of the tokenizer's own.
    """

    def __init__(
        self, features: Features, settings: TrainingSettings, teacher: TeacherSpans | None = None, pad_to: int = 0
    ):
        self.features, self.settings, self.teacher = features, settings, teacher
        self.pad_to = pad_to or features.tokenizer.pad_to
        answered = features.windows["pair"][features.windows["role"] == ANSWER]
        self._is_answerable = np.bincount(answered, minlength=len(features.contexts)) > 0
        self.steps_per_epoch = len(self.epoch(0))
        questions = np.unique(features.windows["pair"][features.windows["role"] != WRONG_PASSAGE])
        self.questions_per_step = len(questions) / self.steps_per_epoch  # a question can take several windows

    def epoch(self, number: int) -> list[np.ndarray]:
        """The windows of each step of an epoch."""
        random = np.random.default_rng([self.settings.seed, number])
        rows = random.permutation(self._sample(random))
        windows = select(np, self.features.windows, rows)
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

    def batch(self, rows: np.ndarray, part: int = 0, parts: int = 1) -> Batch:
        """One device's part of a step. `weight` sums to 1 over all parts, and is 0 for a part with nothing to do."""
        own = rows[part::parts]
        weight = 1 / len(rows) if len(own) else 0
        own = own if len(own) else rows[:1]
        batch, windows = self.features.batch(own, self.pad_to), select(np, self.features.windows, own)
        token = np.where(batch["passage_mask"], batch["token"], -2)  # (rows, width)
        token[:, 0] = -1  # as `answer_start` and `answer_end` say where there is no answer
        start, end = windows["answer_start"][:, None], windows["answer_end"][:, None]
        start_target, end_target = (token == start).astype(np.float32), (token == end).astype(np.float32)
        if self.teacher:
            self._mix_in_teacher(start_target, token, windows, self.teacher, self.teacher.start)
            self._mix_in_teacher(end_target, token, windows, self.teacher, self.teacher.end)
        return batch | {
            "start_target": start_target,
            "end_target": end_target,
            "answer_mask": (start <= token) & (token <= end),
            "weight": np.full(len(own), weight, np.float32),
        }

    def _mix_in_teacher(
        self, target: Array, token: Array, windows: Windows, teacher: TeacherSpans, side: Array
    ) -> None:
        """A target has the probability of no answer at position 0, and after that where the answer is if there is one.

        An unanswerable question has no label for that second part, and so learns the teacher's likeliest places. The
        windows that miss the answer of an answerable question keep their label.
        """
        share, pair = self.settings.teacher_weight, windows["pair"]
        taught = (pair < len(side)) & ((windows["role"] == ANSWER) | ~self._is_answerable[pair])
        pair, label = pair[taught], target[taught]
        probability = _softened(teacher.probability[pair], self.settings.teacher_temperature)  # (rows, spans)
        soft = np.einsum("rws,rs->rw", token[taught, :, None] == side[pair][:, None], probability)
        soft[:, 0] = np.where(np.isnan(teacher.no_answer[pair]), label[:, 0], teacher.no_answer[pair])
        target[taught] = (1 - share) * label + share * soft


def _softened(probability: Array, temperature: float) -> Array:
    """Each row as if its logits were divided by `temperature`, with the sum that it had."""
    powers = probability ** (1 / temperature)
    total, total_of_powers = probability.sum(axis=1, keepdims=True), powers.sum(axis=1, keepdims=True)
    return powers * (total / np.where(total_of_powers > 0, total_of_powers, 1))
