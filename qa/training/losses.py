"""The training loss, for every backend."""

from typing import Any

import keras
from keras import ops

from qa.data.windows import Arrays
from qa.decoding.span_search import IMPOSSIBLE, log_probabilities

CUT_WEIGHT = 0.25  # of each token-dropping head


def span_loss(outputs: Arrays, batch: Arrays) -> Any:
    """The start and end cross-entropies, plus those of any extra heads, weighted by `batch["weight"]`."""
    loss = _cross_entropy(outputs["start_logits"], batch["start_target"], batch)  # (rows,)
    loss += _cross_entropy(outputs["end_logits"], batch["end_target"], batch)
    inside = ops.cast(batch["answer_mask"], "float32")
    if "cut_logits" in outputs:
        loss += CUT_WEIGHT * ops.sum(_cross_entropy(outputs["cut_logits"], inside, batch), axis=0)
    if "inside_logits" in outputs:
        each = ops.binary_crossentropy(inside, outputs["inside_logits"], from_logits=True)  # (rows, width)
        loss += ops.sum(ops.where(batch["passage_mask"], each, 0.0), axis=1) / ops.maximum(ops.sum(inside, axis=1), 1.0)
    return ops.sum(loss * batch["weight"])


def _cross_entropy(logits: Any, target: Any, batch: Arrays) -> Any:
    """`target` is scaled to sum to 1 over the positions that the network could have chosen."""
    predicted = log_probabilities(logits, batch)
    target = ops.where(predicted > IMPOSSIBLE, target, 0.0)
    return -ops.sum(target * predicted, axis=-1) / ops.maximum(ops.sum(target, axis=-1), 1e-9)


def inversion_rate(outputs: Arrays, batch: Arrays) -> Any:
    """The share of windows whose best end comes before their best start."""
    start, end = (ops.argmax(outputs[name], axis=1) for name in ("start_logits", "end_logits"))
    return ops.sum(ops.cast(end < start, "float32") * batch["weight"])


def kernels(network: keras.Model) -> list[keras.Variable]:
    """The weights that L2 and weight decay apply to."""
    return [weight for weight in network.trainable_weights if weight.name == "kernel"]


def l2_penalty(network: keras.Model, weight: float) -> Any:
    return weight * sum(ops.sum(ops.square(kernel)) for kernel in kernels(network)) if weight else 0.0
