"""A recurrence that trains quickly on a CPU, in TensorFlow.

The work is split into two lanes that share nothing, so that two cores run them at once: the two directions, or
the two halves of the batch. A lane walks through time a chunk at a time, which keeps its data in the cache:

- One gather picks the chunk's tokens. It also drops the padding, reverses, and puts time first.
- Products that do not depend on the previous step are made for the whole chunk by TensorFlow's own kernels.
- Only the steps themselves run under XLA. Chunks have one length and rows are rounded up, so XLA sees few shapes.

The products over whole chunks take the type of the input, float32 or bfloat16. The steps are always in float32.

B is the batch, T the steps, D the input's width, U the units and G the gates' width. A chunk has C steps of R rows.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from qa.layers.kernels.cpu_cells import CELLS, Tensors, Weights

CHUNK_STEPS = 16
ROW_MULTIPLE = 4


class _Plan(NamedTuple):
    """Where a lane's tokens go. A slot is one step of one row, numbered step * R + row."""

    sources: tf.Tensor  # [chunks, C * R], each slot's token; an idle slot reads a real one, as padding may hold NaN
    busy: tf.Tensor  # [chunks, C * R, 1], false for idle slots
    places: tf.Tensor  # [B, T], each token's row in a table of R rows of zeros and then the slots; 0 for padding
    steps: tf.Tensor  # the longest row's length
    rows: tf.Tensor  # R


class _Record(NamedTuple):
    """What a lane's forward pass leaves for its backward pass."""

    plan: _Plan
    inputs: tf.Tensor  # [chunks, C * R, D]
    previous: tf.Tensor  # [chunks, C * R, U], the output one step before each slot
    kept: list[tf.Tensor]  # for each tensor that the cell keeps, the flow of a TensorArray of [C * R, its width]


def run(cell: str, sequences: tf.Tensor, mask: tf.Tensor, directions: Sequence[Weights]) -> tf.Tensor:
    """Maps [B, T, D] to [B, T, U] for one direction's float32 weights, or to [B, T, 2U] for two."""
    if len(directions) == 2:
        lanes = zip(directions, [False, True], strict=True)
        return tf.concat([_run_lane(cell, sequences, mask, weights, backwards) for weights, backwards in lanes], 2)
    batch = tf.shape(sequences)[0]
    first = tf.minimum(_round_rows(batch - batch // 2), batch)
    sizes = [first, batch - first]
    halves = zip(tf.split(sequences, sizes), tf.split(mask, sizes), strict=True)
    return tf.concat([_run_lane(cell, half, half_mask, directions[0], False) for half, half_mask in halves], 0)


def _run_lane(cell: str, sequences: tf.Tensor, mask: tf.Tensor, weights: Weights, backwards: bool) -> tf.Tensor:
    forward, backward = _traced_lane(cell, weights.kernel.shape[0], weights.recurrent_kernel.shape[0], sequences.dtype)

    @tf.custom_gradient
    def recur(*arguments: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], list[tf.Tensor]]]:
        # Without stop_gradient, a tape would also derive a gradient of its own for `forward`.
        sequences, *parts = map(tf.stop_gradient, arguments)
        outputs, record = forward(sequences, mask, backwards, Weights(*parts))
        return outputs, lambda d_outputs: backward(tf.convert_to_tensor(d_outputs), record, Weights(*parts))

    return recur(sequences, *weights)


def _round_rows(rows: tf.Tensor) -> tf.Tensor:
    """Rounds up to 4, 8, ... 32, 40, 48, 56, 64, 80, ...: beyond 32, four sizes to each doubling."""
    multiples = ROW_MULTIPLE * 2 ** tf.range(20)
    multiple = tf.reduce_min(tf.where(rows <= 8 * multiples, multiples, tf.int32.max))
    return (rows + multiple - 1) // multiple * multiple


def _plan(mask: tf.Tensor, backwards: tf.Tensor) -> _Plan:
    counts = tf.cast(mask, tf.int32)  # [B, T]
    lengths = tf.reduce_sum(counts, axis=1, keepdims=True)  # [B, 1]
    seen = tf.cumsum(counts, axis=1)  # [B, T]
    rows = _round_rows(tf.shape(mask)[0])
    steps = tf.maximum(tf.reduce_max(lengths), 0)  # The maximum over no rows is negative.
    chunks = (steps + CHUNK_STEPS - 1) // CHUNK_STEPS
    slots = tf.where(backwards, lengths - seen, seen - 1) * rows + tf.range(tf.shape(mask)[0])[:, None]  # [B, T]
    places = tf.where(mask, rows + slots, 0)  # [B, T]
    # Numbering tokens from 1 leaves 0 in the idle slots.
    numbers = tf.reshape(tf.range(1, tf.size(mask) + 1), tf.shape(mask)) * counts  # [B, T]
    table = tf.math.unsorted_segment_sum(numbers, places, rows + chunks * CHUNK_STEPS * rows)
    table = tf.reshape(table[rows:], [chunks, CHUNK_STEPS * rows])
    busy = table > 0
    return _Plan(tf.where(busy, table, tf.reduce_max(numbers)) - 1, busy[:, :, None], places, steps, rows)


def _scan(
    step: Callable[[Tensors, Tensors], tuple[Tensors, Tensors]],
    state: Tensors,
    inputs: Tensors,
    steps: tf.Tensor,
    backwards: bool,
) -> tuple[Tensors, Tensors]:
    """Runs the first `steps` of a chunk. Inputs and results are [C * R, width]; results are zero beyond `steps`."""
    rows = tf.shape(state[0])[0]
    inputs = tuple(tf.reshape(tensor, [CHUNK_STEPS, rows, tensor.shape[1]]) for tensor in inputs)
    widths = [result.shape[1] for result in step(state, tuple(tensor[0] for tensor in inputs))[1]]

    def advance(count: tf.Tensor, state: Tensors, stacks: list[tf.Tensor]) -> tuple[Any, ...]:
        time = steps - 1 - count if backwards else count
        state, results = step(state, tuple(tf.gather(tensor, time) for tensor in inputs))
        return count + 1, state, [stack.write(time, result) for stack, result in zip(stacks, results, strict=True)]

    stacks = [tf.TensorArray(tf.float32, CHUNK_STEPS).unstack(tf.zeros([CHUNK_STEPS, rows, width])) for width in widths]
    _, state, stacks = tf.while_loop(lambda count, *_: count < steps, advance, (0, state, stacks))
    return state, tuple(tf.reshape(stack.stack(), [-1, width]) for stack, width in zip(stacks, widths, strict=True))


@functools.cache
def _compiled_chunks(cell: str, units: int) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A chunk's steps and their derivative. Layers with the same cell and units share what XLA compiles."""
    step, step_back = CELLS[cell].step, CELLS[cell].step_back

    @tf.function(jit_compile=True, autograph=False)
    def forward(state: Tensors, projected: tf.Tensor, steps: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> Any:
        def advance(state: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
            next_state, kept = step(state, inputs[0], kernel, bias)
            return next_state, (next_state[0], *kept)

        state, (outputs, *kept) = _scan(advance, state, (tf.cast(projected, tf.float32),), steps, backwards=False)
        return state, (tf.cast(outputs, projected.dtype), *kept)

    @tf.function(jit_compile=True, autograph=False)
    def backward(
        d_state: Tensors, d_outputs: tf.Tensor, busy: tf.Tensor, kept: Tensors, steps: tf.Tensor, transposed: tf.Tensor
    ) -> Any:
        def advance(d_state: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
            d_output, *kept = inputs
            return step_back((d_state[0] + d_output, *d_state[1:]), tuple(kept), transposed)

        d_busy = tf.where(busy, tf.cast(d_outputs, tf.float32), 0.0)
        d_state, d_gates = _scan(advance, d_state, (d_busy, *kept), steps, backwards=True)
        ones = tf.ones([1, tf.shape(busy)[0]])  # a product sums columns several times faster than `reduce_sum`
        d_bias = tf.concat([ones @ part for part in d_gates], axis=0)
        return d_state, [tf.cast(part, d_outputs.dtype) for part in d_gates], d_bias

    return forward, backward


@functools.cache
def _traced_lane(cell: str, width: int, units: int, dtype: tf.DType) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A lane's forward and backward passes, each traced once for every B and T."""
    forward_chunk, backward_chunk = _compiled_chunks(cell, units)
    kept_shapes = [[None, size * units] for size in CELLS[cell].kept]

    def zero_state(plan: _Plan) -> Tensors:
        return (tf.zeros([plan.rows, units]),) * CELLS[cell].states

    def chunk_steps(plan: _Plan, chunk: tf.Tensor) -> tf.Tensor:
        return tf.minimum(plan.steps - chunk * CHUNK_STEPS, CHUNK_STEPS)

    def to_slots(sequences: tf.Tensor, plan: _Plan) -> tf.Tensor:
        return tf.gather(tf.reshape(sequences, [-1, sequences.shape[2]]), plan.sources)  # [chunks, C * R, width]

    def new_table(plan: _Plan, columns: int) -> tf.TensorArray:
        size = tf.shape(plan.sources)[0] + 1
        table = tf.TensorArray(dtype, size, element_shape=[None, columns], infer_shape=False)
        return table.write(0, tf.zeros([plan.rows, columns], dtype))

    def forward(sequences: tf.Tensor, mask: tf.Tensor, backwards: tf.Tensor, weights: Weights) -> Any:
        plan = _plan(mask, backwards)
        chunks = tf.shape(plan.sources)[0]
        inputs = to_slots(sequences, plan)  # [chunks, C * R, D]
        kernel = tf.cast(weights.kernel, dtype)

        def advance(chunk: tf.Tensor, state: Tensors, outputs: tf.TensorArray, kept: list[tf.TensorArray]) -> Any:
            projected = inputs[chunk] @ kernel  # [C * R, G]
            state, (hidden, *parts) = forward_chunk(state, projected, chunk_steps(plan, chunk), *weights[1:])
            kept = [array.write(chunk, part) for array, part in zip(kept, parts, strict=True)]
            return chunk + 1, state, outputs.write(chunk + 1, hidden), kept

        kept = [tf.TensorArray(tf.float32, chunks, element_shape=shape) for shape in kept_shapes]
        start = (0, zero_state(plan), new_table(plan, units), kept)
        _, _, outputs, kept = tf.while_loop(lambda chunk, *_: chunk < chunks, advance, start, parallel_iterations=1)
        table = outputs.concat()  # [R + chunks * C * R, U]
        previous = tf.reshape(table[: -plan.rows], [chunks, CHUNK_STEPS * plan.rows, units])
        return tf.gather(table, plan.places), _Record(plan, inputs, previous, [array.flow for array in kept])

    def backward(d_outputs: tf.Tensor, record: _Record, weights: Weights) -> list[tf.Tensor]:
        plan = record.plan
        d_outputs = to_slots(d_outputs, plan)  # [chunks, C * R, U]
        transposed = tf.transpose(weights.recurrent_kernel)  # [G, U]
        kernel = tf.cast(weights.kernel, dtype)
        arrays = [tf.TensorArray(tf.float32, flow=flow) for flow in record.kept]

        def advance(chunk: tf.Tensor, d_state: Tensors, d_inputs: tf.TensorArray, totals: Weights) -> Any:
            kept = tuple(
                tf.ensure_shape(array.read(chunk), shape) for array, shape in zip(arrays, kept_shapes, strict=True)
            )
            d_state, d_gates, d_bias = backward_chunk(
                d_state, d_outputs[chunk], plan.busy[chunk], kept, chunk_steps(plan, chunk), transposed
            )
            d_inputs = d_inputs.write(chunk + 1, tf.matmul(d_gates[0], kernel, transpose_b=True))
            d_kernel = tf.matmul(record.inputs[chunk], d_gates[0], transpose_a=True)
            d_recurrent_kernel = tf.matmul(record.previous[chunk], d_gates[-1], transpose_a=True)
            totals = Weights(
                totals.kernel + tf.cast(d_kernel, tf.float32),
                totals.recurrent_kernel + tf.cast(d_recurrent_kernel, tf.float32),
                totals.bias + tf.reshape(d_bias, weights.bias.shape),
            )
            return chunk - 1, d_state, d_inputs, totals

        zeros = Weights(*map(tf.zeros_like, weights))
        start = (tf.shape(plan.sources)[0] - 1, zero_state(plan), new_table(plan, width), zeros)
        _, _, d_inputs, totals = tf.while_loop(lambda chunk, *_: chunk >= 0, advance, start, parallel_iterations=1)
        return [tf.gather(d_inputs.concat(), plan.places), *totals]

    gates = CELLS[cell].gates * units
    bias_shape = [2, gates] if cell == "gru" else [gates]
    weights = Weights(tf.TensorSpec([width, gates]), tf.TensorSpec([units, gates]), tf.TensorSpec(bias_shape))
    sequences = tf.TensorSpec([None, None, width], dtype)
    signature = [sequences, tf.TensorSpec([None, None], tf.bool), tf.TensorSpec([], tf.bool)]
    traced_forward = tf.function(forward, input_signature=[*signature, weights], autograph=False)
    results = traced_forward.get_concrete_function().structured_outputs
    outputs, record = tf.nest.map_structure(tf.type_spec_from_value, results)
    return traced_forward, tf.function(backward, input_signature=[outputs, record, weights], autograph=False)
