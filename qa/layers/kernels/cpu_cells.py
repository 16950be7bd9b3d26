"""One LSTM or GRU step and its derivative, in TensorFlow, with the gates in Keras's order.

A step is given its input already multiplied by the kernel. Its derivative stops at the gates, which leaves the
gradients of the weights to products over many steps at once. B is the batch, U the units and G all the gates' width.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

Tensors = tuple[tf.Tensor, ...]


class Weights(NamedTuple):
    """One direction's weights, as Keras lays them out."""

    kernel: tf.Tensor  # [D, G]
    recurrent_kernel: tf.Tensor  # [U, G]
    bias: tf.Tensor  # [G], or [2, G] for a GRU


class Cell(NamedTuple):
    """How to run one kind of cell.

    Attributes:
        gates: G / U.
        states: How many [B, U] tensors the state has. The first is the output.
        kept: The width, in multiples of U, of each tensor that `step` keeps for `step_back`.
        step: (state, projected input, recurrent kernel, bias) -> (next state, what `step_back` needs).
        step_back: (gradient of the next state, what `step` kept, transposed recurrent kernel) -> (gradient of the
            state, gradients of the gates). The latter has one [B, G] tensor per row of the bias: the first belongs
            to the input's product and the last to the state's.
    """

    gates: int
    states: int
    kept: tuple[int, ...]
    step: Callable[[Tensors, tf.Tensor, tf.Tensor, tf.Tensor], tuple[Tensors, Tensors]]
    step_back: Callable[[Tensors, Tensors, tf.Tensor], tuple[Tensors, Tensors]]


def _sigmoid(values: tf.Tensor) -> tf.Tensor:
    return 0.5 * tf.tanh(0.5 * values) + 0.5


def _lstm_step(state: Tensors, projected: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[Tensors, Tensors]:
    hidden, memory = state  # [B, U] each
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2, so one pass of tanh activates all four gates.
    scale = np.repeat(np.array([0.5, 0.5, 1.0, 0.5], "float32"), kernel.shape[0])  # [G]
    gates = tf.tanh((projected + hidden @ kernel + bias) * scale) * scale + (1 - scale)  # [B, G]
    write, keep, candidate, read = tf.split(gates, 4, axis=1)  # [B, U] each
    next_memory = keep * memory + write * candidate
    squashed = tf.tanh(next_memory)
    return (read * squashed, next_memory), (gates, memory, squashed)


def _lstm_step_back(gradient: Tensors, kept: Tensors, transposed: tf.Tensor) -> tuple[Tensors, Tensors]:
    d_hidden, d_memory = gradient  # [B, U] each
    gates, memory, squashed = kept
    write, keep, candidate, read = tf.split(gates, 4, axis=1)  # [B, U] each
    d_memory += d_hidden * read * (1 - squashed * squashed)
    d_write = d_memory * candidate * write * (1 - write)
    d_keep = d_memory * memory * keep * (1 - keep)
    d_candidate = d_memory * write * (1 - candidate * candidate)
    d_read = d_hidden * squashed * read * (1 - read)
    d_gates = tf.concat([d_write, d_keep, d_candidate, d_read], axis=1)  # [B, G]
    return (d_gates @ transposed, d_memory * keep), (d_gates,)


def _gru_step(state: Tensors, projected: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[Tensors, Tensors]:
    (hidden,) = state  # [B, U]
    units = kernel.shape[0]
    from_input, input_candidate = tf.split(projected + bias[0], [2 * units, units], axis=1)  # [B, 2U], [B, U]
    from_state, recalled = tf.split(hidden @ kernel + bias[1], [2 * units, units], axis=1)  # [B, 2U], [B, U]
    gates = _sigmoid(from_input + from_state)  # [B, 2U]
    keep, reset = tf.split(gates, 2, axis=1)  # [B, U] each
    candidate = tf.tanh(input_candidate + reset * recalled)
    change = hidden - candidate
    return (candidate + keep * change,), (gates, candidate, recalled, change)


def _gru_step_back(gradient: Tensors, kept: Tensors, transposed: tf.Tensor) -> tuple[Tensors, Tensors]:
    (d_hidden,) = gradient  # [B, U]
    gates, candidate, recalled, change = kept
    keep, reset = tf.split(gates, 2, axis=1)  # [B, U] each
    d_keep = d_hidden * change * keep * (1 - keep)
    d_candidate = d_hidden * (1 - keep) * (1 - candidate * candidate)
    d_reset = d_candidate * recalled * reset * (1 - reset)
    d_from_input = tf.concat([d_keep, d_reset, d_candidate], axis=1)  # [B, G]
    d_from_state = tf.concat([d_keep, d_reset, d_candidate * reset], axis=1)  # [B, G]
    return (d_hidden * keep + d_from_state @ transposed,), (d_from_input, d_from_state)


CELLS = {
    "lstm": Cell(4, 2, (4, 1, 1), _lstm_step, _lstm_step_back),
    "gru": Cell(3, 1, (2, 1, 1, 1), _gru_step, _gru_step_back),
}
