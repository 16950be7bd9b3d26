"""A teacher's best spans for the training set, computed once and kept in the cache."""

import functools
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qa.core.progress import progress_bar
from qa.data.cache import cached, digest, digest_examples
from qa.data.examples import Example
from qa.data.features import Features
from qa.data.tokenizers.tokenizer import chunks
from qa.data.windows import Arrays
from qa.reading.reader import Reader

SPANS = 20
SHARD = 2000  # examples; an interruption loses at most one shard


def teacher_targets(teacher: Reader, examples: Sequence[Example], features: Features, cache: Path) -> Arrays:
    """The teacher's spans on the student's tokens, matched by characters, as `TrainingBatches` takes them."""
    identity = digest(teacher.settings, [zlib.crc32(weight.numpy().tobytes()) for weight in teacher.network.weights])
    shards = [
        cached(cache, f"teacher-{digest(identity, digest_examples(shard))}", functools.partial(_ask, teacher, shard))
        for shard in progress_bar(list(chunks(examples, SHARD)), desc="Teacher", unit="shard", delay=2)
    ]
    spans = {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}
    for pair, (start, end) in enumerate(zip(spans["start"], spans["end"], strict=True)):
        start[:], end[:] = features.covering_tokens(pair, start, end)
    spans["probability"] *= spans["start"] <= spans["end"]
    return spans


def _ask(teacher: Reader, examples: Sequence[Example]) -> Arrays:
    """(examples, SPANS) character offsets, and probabilities given that there is an answer."""
    offsets, probability = np.zeros((2, len(examples), SPANS), np.int32), np.zeros((len(examples), SPANS), np.float32)
    for row, found in enumerate(teacher.candidates([(each.question, each.context) for each in examples], SPANS)):
        if count := len(found.spans):
            start, end, log_probability = np.transpose(found.spans)
            offsets[:, row, :count] = start, end
            probability[row, :count] = np.exp(log_probability - np.logaddexp.reduce(log_probability))
    return {"start": offsets[0], "end": offsets[1], "probability": probability}
