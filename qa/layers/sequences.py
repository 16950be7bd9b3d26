"""Small operations on padded sequences that several layers share."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor


def zero_padding(sequences: Tensor, mask: Tensor | None) -> Tensor:
    """`sequences` [..., D] with zeros wherever `mask` [...] is false."""
    return sequences if mask is None else sequences * ops.cast(mask, sequences.dtype)[..., None]


def shift(sequences: Tensor, steps: int) -> Tensor:
    """What lies `steps` positions ahead in `sequences` [B, T, D], or behind if negative; zeros past either end."""
    if steps >= 0:
        return ops.pad(sequences, [(0, 0), (0, steps), (0, 0)])[:, steps:]
    return ops.pad(sequences, [(0, 0), (-steps, 0), (0, 0)])[:, :steps]


def sequence_dropout(rate: float, variational: bool, **kwargs: Any) -> keras.layers.Dropout:
    """Dropout for [B, T, D]. The variational kind drops the same units at every position of a row."""
    return keras.layers.Dropout(rate, noise_shape=(None, 1, None) if variational else None, **kwargs)
