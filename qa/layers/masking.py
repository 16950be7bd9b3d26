"""Masked logits and softmax, in float32 under every precision policy."""

from typing import Any

from keras import ops

from qa.core.arrays import MASKED

Tensor = Any  # a tensor of whichever backend Keras runs on
Shape = tuple[int | None, ...]


def mask_logits(logits: Tensor, mask: Tensor | None) -> Tensor:
    """`logits` in float32, with `MASKED` wherever `mask`, which broadcasts to them, is false."""
    logits = ops.cast(logits, "float32")
    return logits if mask is None else ops.where(ops.cast(mask, "bool"), logits, MASKED)


def masked_softmax(logits: Tensor, mask: Tensor | None, axis: int = -1) -> Tensor:
    """A softmax over the unmasked positions, taken in float32 and returned in the dtype of `logits`.

    A row with nothing but padding comes out uniform.
    """
    return ops.cast(ops.softmax(mask_logits(logits, mask), axis=axis), logits.dtype)
