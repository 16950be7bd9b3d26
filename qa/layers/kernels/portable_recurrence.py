"""A recurrence made of TensorFlow's standard ops, which needs no compiler and runs wherever a SavedModel does."""

import tensorflow as tf

from qa.layers.kernels.cpu_cells import CELLS, Tensors, Weights


def run(cell: str, sequences: tf.Tensor, weights: Weights) -> tf.Tensor:
    """Maps float32 [B, T, D] to [B, T, U], from the first step to the last and with no mask."""
    if cell != "lstm":
        return run_in_a_loop(cell, sequences, weights)
    rows = tf.shape(sequences)[0]
    if weights.kernel.shape[0] % 2 or weights.recurrent_kernel.shape[0] % 2:
        # With an odd size and an odd number of rows, BlockLSTM is slower and logs a warning at every call.
        sequences = tf.pad(sequences, [[0, rows % 2], [0, 0], [0, 0]])
    return _swap(_block_lstm(_swap(sequences), _first_state(sequences, weights), weights))[:rows]


def run_in_a_loop(cell: str, sequences: tf.Tensor, weights: Weights) -> tf.Tensor:
    """The same without TensorFlow's LSTM operation, so that XLA can compile it."""
    return _swap(_loop(cell, _swap(sequences), _first_state(sequences, weights), weights))


def _swap(sequences: tf.Tensor) -> tf.Tensor:
    return tf.transpose(sequences, [1, 0, 2])  # between [B, T, D] and [T, B, D]


def _first_state(sequences: tf.Tensor, weights: Weights) -> tf.Tensor:
    return tf.zeros([tf.shape(sequences)[0], weights.recurrent_kernel.shape[0]])  # [B, U]


def _block_lstm(inputs: tf.Tensor, zeros: tf.Tensor, weights: Weights) -> tf.Tensor:
    def reorder(gates: tf.Tensor) -> tf.Tensor:
        write, keep, candidate, read = tf.split(gates, 4, axis=-1)
        return tf.concat([write, candidate, keep, read], axis=-1)

    # BlockLSTMV2 takes the gates in Keras's order, but its gradient does not, and is wrong.
    no_peephole = tf.zeros(zeros.shape[1])
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.shape(inputs, tf.int64)[0],
        x=inputs,
        cs_prev=zeros,
        h_prev=zeros,
        w=reorder(tf.concat([weights.kernel, weights.recurrent_kernel], axis=0)),
        wci=no_peephole,
        wcf=no_peephole,
        wco=no_peephole,
        b=reorder(weights.bias),
        forget_bias=0.0,
        cell_clip=-1.0,
    ).h


def _loop(cell: str, inputs: tf.Tensor, zeros: tf.Tensor, weights: Weights) -> tf.Tensor:
    def advance(state: Tensors, projected: tf.Tensor) -> Tensors:
        return CELLS[cell].step(state, projected, weights.recurrent_kernel, weights.bias)[0]

    # One step is added, because a scan fails on an input that has none.
    projected = tf.tensordot(tf.pad(inputs, [[0, 1], [0, 0], [0, 0]]), weights.kernel, 1)  # [T + 1, B, G]
    return tf.scan(advance, projected, (zeros,) * CELLS[cell].states)[0][:-1]
