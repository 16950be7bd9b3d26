"""An LSTM or GRU over padded sequences."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import keras
from keras import ops

from qa.errors import InputError

CELLS = {"lstm": keras.layers.LSTM, "gru": keras.layers.GRU}

_portable = contextvars.ContextVar("portable", default=False)


@contextlib.contextmanager
def portable() -> Iterator[None]:
    """Within this block, `Recurrent` layers are traced with neither XLA nor cuDNN."""
    token = _portable.set(True)
    try:
        yield
    finally:
        _portable.reset(token)


@keras.saving.register_keras_serializable(package="spanqa")
class Recurrent(keras.layers.Layer):
    """An LSTM or GRU that returns its state at every step, and zeros at padded steps."""

    def __init__(self, units: int, cell: str = "lstm", bidirectional: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if cell not in CELLS:
            raise InputError(f"cell must be one of {', '.join(CELLS)}, not {cell!r}")
        self.units = units
        self.cell = cell
        self.bidirectional = bidirectional
        self.supports_masking = True
        self.forward_layer = self._direction("forward")
        self.backward_layer = self._direction("backward") if bidirectional else None

    def _direction(self, name: str) -> keras.layers.RNN:
        return CELLS[self.cell](
            self.units, return_sequences=True, go_backwards=name == "backward", dtype=self.dtype_policy, name=name
        )

    def build(self, sequences_shape: tuple[int | None, ...]) -> None:
        self.forward_layer.build(sequences_shape)
        if self.backward_layer is not None:
            self.backward_layer.build(sequences_shape)

    def call(self, sequences: Any, mask: Any = None) -> Any:
        outputs = self.forward_layer(sequences, mask=mask)
        if self.backward_layer is not None:
            outputs = ops.concatenate([outputs, ops.flip(self.backward_layer(sequences, mask=mask), 1)], -1)
        return outputs if mask is None else ops.where(mask[:, :, None], outputs, ops.zeros_like(outputs))

    def compute_output_shape(self, sequences_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*sequences_shape[:2], self.units * (2 if self.bidirectional else 1))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "cell": self.cell, "bidirectional": self.bidirectional}
