"""An LSTM or GRU over padded sequences, which picks the fastest way to run on the backend and device at hand."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
from keras import ops

from qa.core.errors import InputError
from qa.layers.masking import Tensor

CELLS = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU}

_portable = contextvars.ContextVar("portable", default=False)


@contextlib.contextmanager
def portable() -> Iterator[None]:
    """Makes `Recurrent` layers called or traced in this block, by this thread, use neither XLA nor cuDNN.

    Such a graph compiles nothing before its first answer, and a SavedModel of it runs on any device. A
    `tf.function` keeps the choice it was traced with, so tracing has to happen inside the block.
    """
    token = _portable.set(True)
    try:
        yield
    finally:
        _portable.reset(token)


@keras.saving.register_keras_serializable(package="spanqa")
class Recurrent(keras.layers.Layer):
    """An LSTM or GRU that returns its output at every step.

    It has the weights of `keras.layers.LSTM` or `keras.layers.GRU`, forward direction first, and computes the same
    function. TensorFlow runs it with `kernels.cpu_recurrence` on a CPU, where the state is always float32, and
    with cuDNN on a GPU. Other backends use Keras's own recurrence. See also `portable`.

    Args:
        units: The size of each direction's state.
        cell: `"lstm"` or `"gru"`.
        bidirectional: Whether to read backwards too, and join the two outputs.

    Call arguments:
        sequences: `[batch, steps, width]`.
        mask: `[batch, steps]`, false at padding. Padded steps are skipped, whatever they hold, and their output is
            zero. A row may be all padding.

    Output shape:
        `[batch, steps, units]`, or `[batch, steps, 2 * units]` if bidirectional.

    Example:
        >>> Recurrent(8, bidirectional=True)(keras.ops.ones((2, 5, 3))).shape[-1]
        16

    References:
        Hochreiter and Schmidhuber, 1997 (LSTM); Cho et al., 2014 (GRU).
    """

    def __init__(self, units: int, cell: str = "lstm", bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if cell not in CELLS:
            raise InputError(f"cell must be one of {', '.join(CELLS)}, not {cell!r}")
        if units < 1:
            raise InputError(f"units must be at least 1, not {units}")
        self.units = units
        self.cell = cell
        self.bidirectional = bidirectional
        self.supports_masking = True
        self.input_spec = keras.InputSpec(ndim=3)
        self.forward_layer = self._new_direction("forward")
        self.backward_layer = self._new_direction("backward") if bidirectional else None

    def _new_direction(self, name: str) -> keras.layers.RNN:
        return CELLS[self.cell](
            self.units, return_sequences=True, dtype=self.dtype_policy, trainable=self.trainable, name=name
        )

    def _directions(self) -> list[keras.layers.RNN]:
        return [self.forward_layer, self.backward_layer] if self.bidirectional else [self.forward_layer]

    def build(self, sequences_shape: tuple[int | None, ...]) -> None:
        self.input_spec = keras.InputSpec(ndim=3, axes={-1: sequences_shape[-1]})
        for direction in self._directions():
            direction.build(sequences_shape)

    def call(self, sequences: Tensor, mask: Tensor | None = None) -> Tensor:
        mask = ops.ones(ops.shape(sequences)[:2], "bool") if mask is None else ops.cast(mask, "bool")  # [B, T]
        if keras.backend.backend() == "tensorflow" and self.compute_dtype != "float64":
            return self._call_in_tensorflow(sequences, mask)
        return _read_real_steps(self._directions(), sequences, mask)

    def _call_in_tensorflow(self, sequences: Tensor, mask: Tensor) -> Tensor:
        import tensorflow as tf

        from qa.layers.kernels import cpu_cells, cpu_recurrence, portable_recurrence

        # XLA can compile neither cuDNN nor the fast CPU recurrence as part of a whole model.
        inside_xla = tf.__internal__.get_enclosing_xla_context() is not None
        if tf.config.list_logical_devices("GPU") and not inside_xla and not _portable.get():
            return _read_real_steps(self._directions(), sequences, mask)

        weights = [
            cpu_cells.Weights(*(ops.cast(ops.convert_to_tensor(weight), "float32") for weight in direction.weights))
            for direction in self._directions()
        ]
        if inside_xla or _portable.get():
            run = portable_recurrence.run_in_a_loop if inside_xla else portable_recurrence.run
            directions = [functools.partial(run, self.cell, weights=each) for each in weights]
            outputs = _read_real_steps(directions, ops.cast(sequences, "float32"), mask)
        else:
            products = "bfloat16" if self.compute_dtype == "bfloat16" else "float32"  # CPUs are slow in float16
            outputs = cpu_recurrence.run(self.cell, ops.cast(sequences, products), mask, weights)
        return ops.cast(tf.ensure_shape(outputs, self.compute_output_shape(sequences.shape)), self.compute_dtype)

    def compute_output_shape(self, sequences_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*sequences_shape[:2], self.units * len(self._directions()))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell": self.cell, "bidirectional": self.bidirectional}


def _read_real_steps(directions: Sequence[Callable[[Tensor], Tensor]], sequences: Tensor, mask: Tensor) -> Tensor:
    """Runs recurrences that know no mask: the first over each row's real steps, and the second over them reversed.

    The real steps are moved to the front, where what follows cannot affect them. cuDNN thus never meets the masks
    that it rejects, such as a row that is all padding.
    """
    real = ops.cast(mask, "int32")  # [B, T]
    lengths = ops.sum(real, axis=1, keepdims=True)  # [B, 1]
    seen = ops.cumsum(real, axis=1)  # [B, T]
    padding_places = lengths + ops.cumsum(1 - real, axis=1) - 1  # [B, T]
    sequences = ops.where(mask[:, :, None], sequences, ops.zeros((), sequences.dtype))  # [B, T, D]
    outputs = []
    for direction, real_places in zip(directions, [seen - 1, lengths - seen], strict=False):
        places = ops.where(mask, real_places, padding_places)  # [B, T], a permutation of each row
        outputs.append(_take_steps(direction(_take_steps(sequences, ops.argsort(places, axis=1))), places))
    joined = ops.concatenate(outputs, axis=-1)  # [B, T, U or 2U]
    return ops.where(mask[:, :, None], joined, ops.zeros((), joined.dtype))


def _take_steps(sequences: Tensor, steps: Tensor) -> Tensor:
    """Reorders [B, T, D] by [B, T], copying whole vectors where `take_along_axis` would index every number."""
    batch, length, width = ops.shape(sequences)
    row_starts = ops.arange(batch, dtype="int32")[:, None] * length  # [B, 1]
    return ops.take(ops.reshape(sequences, (-1, width)), row_starts + steps, axis=0)
