"""Any network on Keras's own backend: word readers, GPUs, float precisions, and validation during training."""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from typing import Self

import keras
import numpy as np

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.data.types import Batch, Logits, columns, with_columns
from qa.layers.masking import Tensor
from qa.layers.recurrent import portable
from qa.models import networks
from qa.settings import NetworkSettings, TransformerSettings

GPU_BATCH_TOKENS = 24_576  # 64 full windows; BERT-large's attention scores for them take 600 MB
_started_in: list[int] = []  # the process that first ran an engine


class KerasEngine:
    """Runs one graph that takes any shape, so that new lengths never trace again."""

    def __init__(self, network: keras.Model) -> None:
        _refuse_fork()
        self.network, self.precision = network, network.dtype_policy.name
        self.batch_tokens = GPU_BATCH_TOKENS if has_gpu() else cpu_batch_tokens(network.settings)
        self.pad_to = 64 if keras.backend.backend() == "jax" else 0  # JAX compiles each shape
        self._function: Callable[[Batch], Logits] | None = None
        self._lock = threading.Lock()

    @classmethod
    def from_arrays(cls, settings: NetworkSettings, arrays: Arrays, precision: str) -> Self:
        _refuse_fork()
        share_gpu_memory()
        network = networks.build_network(settings, precision)
        networks.fill(network, arrays)
        return cls(network)

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_arrays, (self.network.settings, self.arrays(), self.precision)

    def __call__(self, batch: Batch) -> Logits:
        _refuse_fork()
        with self._lock:
            if self._function is None:
                compile_network = _for_jax if keras.backend.backend() == "jax" else _for_tensorflow
                self._function = compile_network(self.network, batch)
        logits = self._function(batch)
        return with_columns(logits, {name: np.asarray(tensor) for name, tensor in columns(logits).items()})

    def arrays(self) -> Arrays:
        _refuse_fork()
        return networks.values(networks.by_name(self.network.weights))


def cpu_batch_tokens(settings: NetworkSettings) -> int:
    """Small enough to stay in a CPU's cache."""
    return 1536 if isinstance(settings, TransformerSettings) else 12288


def has_gpu() -> bool:
    if keras.backend.backend() == "jax":
        import jax

        return jax.default_backend() == "gpu"
    import tensorflow as tf

    return bool(tf.config.get_visible_devices("GPU"))


def share_gpu_memory() -> None:
    """Have TensorFlow take GPU memory as it needs it, and not all at once, if it has not started yet."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        # TensorFlow refuses once it has started the GPUs, or where they were split into logical devices.
        with contextlib.suppress(RuntimeError, ValueError):
            for gpu in tf.config.list_physical_devices("GPU"):
                tf.config.experimental.set_memory_growth(gpu, True)


def _refuse_fork() -> None:
    if not _started_in:
        _started_in.append(os.getpid())
    if os.getpid() != _started_in[0]:
        raise InputError(
            f"This process was forked after {keras.backend.backend()} had started, and would hang in it. Start workers "
            "with multiprocessing's 'spawn' method, or use a transformer in the precision int8."
        )


def _for_tensorflow(network: keras.Model, example: Batch) -> Callable[[Batch], Logits]:
    import tensorflow as tf

    from qa.data.pipeline import signature

    function = tf.function(lambda batch: network(batch, training=False), autograph=False)
    # On a CPU, the recurrence that training uses would compile first and then answer no faster.
    with contextlib.nullcontext() if has_gpu() else portable():
        concrete = function.get_concrete_function(signature(example))
    return lambda batch: concrete({name: tf.constant(array) for name, array in batch.items()})


def _for_jax(network: keras.Model, example: Batch) -> Callable[[Batch], Logits]:
    import jax

    @jax.jit
    def function(trainable: Sequence[Tensor], others: Sequence[Tensor], batch: Batch) -> Logits:
        return network.stateless_call(trainable, others, batch, training=False)[0]

    groups = (network.trainable_variables, network.non_trainable_variables)
    return lambda batch: function(*([variable.value for variable in group] for group in groups), batch)
