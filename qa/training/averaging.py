"""An exponential moving average of the weights. Keras's own has no warm-up, and cannot be undone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import keras
from keras import ops

from qa.layers.masking import Tensor


class MovingAverage:
    """Averages `weights`. With a `decay` of 0 it holds nothing and does nothing."""

    def __init__(self, weights: Sequence[keras.Variable], decay: float) -> None:
        self.decay, self.weights = decay, list(weights) if decay else []
        self.variables = [keras.Variable(weight.numpy(), trainable=False, name="average") for weight in self.weights]

    def update(self, step: Tensor) -> None:
        """Early steps decay faster, so that the average soon forgets the random start."""
        step = ops.cast(step, "float32")
        decay = ops.minimum(self.decay, (1 + step) / (10 + step))
        for average, weight in zip(self.variables, self.weights, strict=True):
            average.assign(decay * average + (1 - decay) * weight)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Put the averages in the weights' place for a while."""
        originals = [weight.numpy() for weight in self.weights]
        for weight, average in zip(self.weights, self.variables, strict=True):
            weight.assign(average.numpy())
        try:
            yield
        finally:
            for weight, original in zip(self.weights, originals, strict=True):
                weight.assign(original)
