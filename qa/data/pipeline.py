"""Training batches as a `tf.data` pipeline."""

import collections
import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import tensorflow as tf

from qa.data.batches import TrainingBatches
from qa.data.types import Batch, columns


def signature(example: Batch) -> dict[str, tf.TensorSpec]:
    """The types of batches like `example`. Only a word table's second dimension is fixed."""
    return {
        name: tf.TensorSpec([None, *array.shape[1:]] if name.startswith("word_") else [None] * array.ndim, array.dtype)
        for name, array in columns(example).items()
    }


@contextmanager
def training_pipeline(
    batches: TrainingBatches, first_step: int, parts: range, all_parts: int
) -> Iterator[tf.data.Iterator]:
    """Padded, masked batches of like length from `first_step` on, made ahead of time.

    Each element is a tuple with one batch for each of this process's devices, which are `parts` of `all_parts`.
    """
    closed = threading.Event()

    def generate() -> Iterator[tuple[Batch, ...]]:
        for rows in itertools.takewhile(lambda _: not closed.is_set(), batches.steps(first_step)):
            yield tuple(batches.batch(rows, part, all_parts) for part in parts)

    types = (signature(batches.batch(next(batches.steps()))),) * len(parts)
    iterator = iter(tf.data.Dataset.from_generator(generate, output_signature=types).prefetch(2))
    try:
        yield iterator
    finally:
        # Deleting a live iterator can deadlock: it holds Python's lock while it waits for a thread that needs it.
        closed.set()
        collections.deque(iterator, maxlen=0)
