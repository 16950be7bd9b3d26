"""Training batches as a `tf.data` pipeline."""

import tensorflow as tf

from qa.data.batches import TrainingBatches
from qa.data.windows import Arrays


def signature(example: Arrays) -> dict[str, tf.TensorSpec]:
    """The types of batches like `example`. Only a word table's second dimension is fixed."""
    return {
        name: tf.TensorSpec([None, *array.shape[1:]] if name.startswith("word_") else [None] * array.ndim, array.dtype)
        for name, array in example.items()
    }


def training_dataset(batches: TrainingBatches, first_step: int, parts: range, all_parts: int) -> tf.data.Dataset:
    """Padded, masked batches of like length from `first_step` on, made ahead of time.

    Each element is a tuple with one batch for each of this process's devices, which are `parts` of `all_parts`.
    """
    types = signature(batches.batch(next(batches.steps())))
    return tf.data.Dataset.from_generator(
        lambda: (tuple(batches.batch(rows, part, all_parts) for part in parts) for rows in batches.steps(first_step)),
        output_signature=(types,) * len(parts),
    ).prefetch(2)
