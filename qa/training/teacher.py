"""What a teacher thinks of the training set, computed once and kept in the cache."""

import functools
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qa.core.arrays import Arrays
from qa.core.progress import progress_bar
from qa.data.batches import TeacherSpans
from qa.data.cache import cached, digest
from qa.data.examples import Example
from qa.data.features import Features, Pair
from qa.data.tokenizers.tokenizer import chunks
from qa.reading.reader import Reader

SPANS = 20
SHARD = 1000  # examples; an interruption loses at most one shard


def teacher_spans(teacher: Reader, files: Sequence[Sequence[Example]], features: Features, cache: Path) -> TeacherSpans:
    """The teacher's spans on the student's tokens, matched by characters.

    Its probability of no answer is passed on if it can abstain, for those files that have unanswerable questions.
    Elsewhere it would mostly say that the text is unlike what the teacher was trained on.

    Args:
        files: the examples of each training file, which in this order are the first pairs of `features`.
    """
    checksums = {path: zlib.crc32(np.ascontiguousarray(array).data) for path, array in teacher.engine.arrays().items()}
    identity = digest(teacher.settings, teacher.engine.precision, sorted(checksums.items()))
    shards = [[(each.question, each.context) for each in shard] for file in files for shard in chunks(file, SHARD)]
    opinions = [
        cached(cache, f"teacher-{digest(identity, shard)}", functools.partial(_ask, teacher, shard))
        for shard in progress_bar(shards, desc="Teacher", unit="shard", delay=2)
    ]
    start, end, probability, no_answer = (
        np.concatenate([each[name] for each in opinions]) for name in TeacherSpans._fields
    )
    for pair in range(len(start)):
        start[pair], end[pair] = features.covering_tokens(pair, start[pair], end[pair])
    asks_whether = np.repeat([any(not each.answers for each in file) for file in files], list(map(len, files)))
    no_answer[~asks_whether | (teacher.scoring.threshold is None)] = np.nan
    return TeacherSpans(start, end, probability * (start <= end), no_answer)


def _ask(teacher: Reader, pairs: Sequence[Pair]) -> Arrays:
    """The fields of `TeacherSpans`, with offsets in characters."""
    offsets, probability = np.zeros((2, len(pairs), SPANS), np.int32), np.zeros((len(pairs), SPANS), np.float32)
    no_answer = np.full(len(pairs), np.nan, np.float32)
    for row, found in enumerate(teacher.candidates(pairs, SPANS, overlapping=True)):
        if count := len(found.spans):
            start, end, log_probability = np.transpose(found.spans)
            any_span = np.logaddexp.reduce(log_probability)
            offsets[:, row, :count] = start, end
            probability[row, :count] = np.exp(log_probability - any_span)
            no_answer[row] = np.exp(found.null - np.logaddexp(found.null, any_span))
    return {"start": offsets[0], "end": offsets[1], "probability": probability, "no_answer": no_answer}
