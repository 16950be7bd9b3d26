"""The training loss, for every backend."""

import keras
from keras import ops

from qa.core.arrays import IMPOSSIBLE
from qa.data.types import Batch, Logits
from qa.decoding.span_search import log_probabilities
from qa.layers.masking import Tensor

CUT_WEIGHT = 0.25  # of each token-dropping head


def span_loss(outputs: Logits, batch: Batch) -> Tensor:
    """The start and end cross-entropies, plus those of any extra heads, weighted by `batch["weight"]`."""
    loss = _side_loss(outputs["start_logits"], batch["start_target"], batch)  # (rows,)
    loss += _side_loss(outputs["end_logits"], batch["end_target"], batch)
    inside = ops.cast(batch["answer_mask"] & batch["passage_mask"], "float32")  # (rows, width)
    answer_length = ops.sum(inside, axis=1)
    if "cut_logits" in outputs:
        # Even where there is no answer, the later layers need the likeliest place in order to see that.
        likeliest = ops.where(answer_length[:, None] > 0, inside, batch["start_target"] + batch["end_target"])
        predicted = log_probabilities(ops, outputs["cut_logits"], batch)  # (cuts, rows, width)
        loss += CUT_WEIGHT * ops.sum(_passage_cross_entropy(predicted, likeliest, batch), axis=0)
    if "inside_logits" in outputs:
        each = ops.binary_crossentropy(inside, outputs["inside_logits"], from_logits=True)  # (rows, width)
        loss += ops.sum(ops.where(batch["passage_mask"], each, 0.0), axis=1) / ops.maximum(answer_length, 1.0)
    return ops.sum(loss * batch["weight"])


def _side_loss(logits: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """Whether there is an answer, plus where it is if there is one. For a plain label, that is one cross-entropy."""
    predicted = log_probabilities(ops, logits, batch)
    none, some = predicted[:, 0], ops.logsumexp(predicted[:, 1:], axis=1)  # (rows,) each
    whether = -target[:, 0] * none - (1 - target[:, 0]) * some
    return whether + _passage_cross_entropy(predicted - some[:, None], target, batch)


def _passage_cross_entropy(predicted: Tensor, target: Tensor, batch: Batch) -> Tensor:
    """`target` is scaled to sum to 1 over the passage's tokens that were not dropped. A row without any costs 0."""
    target = ops.where(batch["passage_mask"] & (predicted > IMPOSSIBLE), target, 0.0)
    return -ops.sum(target * predicted, axis=-1) / ops.maximum(ops.sum(target, axis=-1), 1e-3)


def inversion_rate(outputs: Logits, batch: Batch) -> Tensor:
    """The share of windows whose best end comes before their best start."""
    start, end = ops.argmax(outputs["start_logits"], axis=1), ops.argmax(outputs["end_logits"], axis=1)
    return ops.sum(ops.cast(end < start, "float32") * batch["weight"])


def kernels(network: keras.Model) -> list[keras.Variable]:
    """The weights that L2 and weight decay apply to."""
    return [weight for weight in network.trainable_weights if weight.name == "kernel"]


def l2_penalty(network: keras.Model, weight: float) -> Tensor:
    return weight * sum(ops.sum(ops.square(kernel)) for kernel in kernels(network)) if weight else 0.0
