"""Several readers as one."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from qa.core.errors import InputError
from qa.core.limits import MAX_TOP_K
from qa.data.features import Pair
from qa.decoding.merging import merge_windows
from qa.decoding.scoring import Candidates, Scoring
from qa.decoding.span_search import Spans
from qa.reading.inference import as_candidates, spans_to_keep
from qa.reading.reader import Answerer, Reader

VARIANTS = 10  # spans to ask for, for each answer wanted: most of the likeliest are variants of each other


class Ensemble(Answerer):
    """Averages the span probabilities of readers of any kinds, matching spans by their characters.

    Each reader gives its 20 best spans, or more if several answers are asked for; beyond those its probability counts
    as 0.
    """

    def __init__(self, readers: Sequence[Reader]) -> None:
        if not readers or not all(isinstance(reader, Answerer) for reader in readers):
            raise InputError("An ensemble needs a list of one or more readers, each from Reader.load.")
        self.readers = list(readers)
        scorings = [reader.scoring for reader in readers]
        thresholds = [each.threshold for each in scorings if each.threshold is not None]
        self.scoring = Scoring(
            slope=fmean(each.slope for each in scorings),
            shift=fmean(each.shift for each in scorings),
            threshold=fmean(thresholds) if thresholds else None,
            min_score=fmean(each.min_score for each in scorings),
        )

    def candidates(
        self, pairs: Sequence[Pair], top_k: int = 1, progress: bool = False, *, overlapping: bool = False
    ) -> list[Candidates]:
        count = min(spans_to_keep(top_k) * (1 if top_k == 1 or overlapping else VARIANTS), MAX_TOP_K)
        opinions = [reader.candidates(pairs, count, progress, overlapping=True) for reader in self.readers]
        return [_average(each, top_k, overlapping) for each in zip(*opinions, strict=True)]


def _average(opinions: Sequence[Candidates], top_k: int, overlapping: bool) -> Candidates:
    def log_mean(log_probabilities: list[float]) -> float:
        return float(np.logaddexp.reduce(log_probabilities) - math.log(len(opinions)))

    votes = defaultdict(list)
    for opinion in opinions:
        for start, end, log_probability in opinion.spans:
            votes[start, end].append(log_probability)
    null = log_mean([opinion.null for opinion in opinions])
    if not votes:
        return Candidates([], null)
    starts, ends = np.transpose(list(votes))
    spans = Spans(starts[None], ends[None], np.array([list(map(log_mean, votes.values()))]), np.array([null]))
    return as_candidates(merge_windows(np, spans, np.zeros(1, int), 1, top_k, overlapping))[0]
