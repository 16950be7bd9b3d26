"""The element-wise parts of a transformer layer, which a long training run on a CPU compiles with XLA.

Outside XLA, TensorFlow makes a pass over memory for each small operation, and those passes cost as much as the matrix
products. Inside it, the products themselves are slower than oneDNN's. So only these parts are compiled. That takes a
fraction of a second for each new shape, which a short run would not earn back.
"""

import contextvars
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor

_fusing = contextvars.ContextVar("fusing", default=False)


@contextmanager
def fusing(enabled: bool = True) -> Iterator[None]:
    """Graphs that TensorFlow traces within this block use the compiled parts."""
    token = _fusing.set(enabled)
    try:
        yield
    finally:
        _fusing.reset(token)


def dense_then(function: Callable[..., Tensor], dense: keras.layers.Dense, inputs: Tensor, *others: Any) -> Tensor:
    """`function(dense(inputs), *others)`. When fusing, the bias is added in the same pass."""
    if not _fusing.get():
        return function(dense(inputs), *others)
    return _compiled(function)(ops.matmul(inputs, dense.kernel), *map(ops.convert_to_tensor, (dense.bias, *others)))


def gelu(inputs: Tensor) -> Tensor:
    """Exact GELU, written with `erf`. Keras's own uses `erfc`, which is several times slower on a CPU."""
    return 0.5 * inputs * (1.0 + ops.erf(inputs * 0.7071067811865476))


def normalize(inputs: Tensor, gamma: Tensor, beta: Tensor, epsilon: Tensor) -> Tensor:
    """Layer normalisation of float32 inputs."""
    centred = inputs - ops.mean(inputs, axis=-1, keepdims=True)
    return centred * ops.rsqrt(ops.mean(ops.square(centred), axis=-1, keepdims=True) + epsilon) * gamma + beta


def add_and_normalize(update: Tensor, residual: Tensor, gamma: Tensor, beta: Tensor, epsilon: Tensor) -> Tensor:
    """Layer normalisation of a sum, in float32."""
    total = ops.cast(update, "float32") + ops.cast(residual, "float32")
    return ops.cast(normalize(total, gamma, beta, epsilon), update.dtype)


@functools.cache
def _compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """The backward pass computes the forward one again, which is cheaper than storing its steps."""
    import tensorflow as tf

    def forward(products: Tensor, bias: Tensor, *others: Tensor) -> Tensor:
        biased = tf.cast(products, tf.float32) + tf.cast(bias, tf.float32)
        return tf.cast(function(biased, *others), products.dtype)

    def backward(upstream: Tensor, *inputs: Tensor) -> list[Tensor]:
        return tf.gradients(forward(*inputs), inputs, upstream, unconnected_gradients="zero")

    fast_forward, fast_backward = (tf.function(each, jit_compile=True, autograph=False) for each in (forward, backward))
    return tf.custom_gradient(
        lambda *inputs: (fast_forward(*inputs), lambda upstream: fast_backward(upstream, *inputs))
    )
