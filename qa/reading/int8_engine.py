"""A transformer in int8 on ONNX Runtime. Answering imports neither Keras nor TensorFlow."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from qa.checkpoints.quantization import restored
from qa.core.arrays import MASKED, Arrays
from qa.core.errors import InputError
from qa.core.frameworks import cores, import_onnxruntime
from qa.data.types import Batch, Logits
from qa.reading.graph import build_graph
from qa.settings import TransformerSettings

if TYPE_CHECKING:
    import keras
    import onnxruntime
else:
    onnxruntime = import_onnxruntime()

WORD_VECTORS = "transformer/frozen_vectors"
TOKENS_FOR_A_CORE = 8192  # in a batch; enough that cores seldom wait for each other at its end
# The first makes one operator that takes six times as long as the two it replaces; the others, three transposes of one.
SLOWER_REWRITES = ["SkipLayerNormFusion", "TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"]


class Int8Engine:
    """Runs each window alone and unpadded, one on each core, so an answer cannot depend on its batch.

    The runtime gets no threads of its own, which also lets a forked process go on using it.
    """

    precision = "int8"
    pad_to = 1

    def __init__(self, settings: TransformerSettings, arrays: Arrays) -> None:
        _check_shapes(settings, arrays)
        self.settings, self._arrays = settings, arrays
        self.batch_tokens = TOKENS_FOR_A_CORE * cores()
        self._session = start_session(build_graph(settings, arrays))
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __reduce__(self) -> tuple[object, ...]:
        return Int8Engine, (self.settings, self._arrays)

    def __call__(self, batch: Batch) -> Logits:
        lengths = batch["mask"].sum(axis=1)
        logits = np.full((2, *batch["mask"].shape), MASKED, np.float32)

        def read(row: int) -> None:
            window = np.s_[row : row + 1, : lengths[row]]
            inputs = {
                "words": restored(self._arrays, WORD_VECTORS, batch["token_ids"][window]),
                "segment_ids": batch["segment_ids"][window],
                "passage_mask": batch["passage_mask"][window],
                "mask": batch["mask"][window],
            }
            logits[0][window], logits[1][window] = self._session.run(
                None, {name: inputs[name] for name in self._inputs}
            )

        if len(lengths) == 1:
            read(0)
        else:
            with ThreadPoolExecutor(cores()) as pool:
                list(pool.map(read, range(len(lengths))))
        return {"start_logits": logits[0], "end_logits": logits[1]}

    @functools.cached_property
    def network(self) -> "keras.Model":
        """A float32 copy of the weights in Keras layers. Changing it does not change the answers."""
        from qa.reading.engine import start_engine

        return start_engine(self.settings, self._arrays, "float32").network

    def arrays(self) -> Arrays:
        return self._arrays


def start_session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every length of window
    options.enable_cpu_mem_arena = False  # the cores would wait for its lock, and take over each other's buffers
    options.log_severity_level = 3  # errors, for this session alone
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=SLOWER_REWRITES)


def _check_shapes(settings: TransformerSettings, arrays: Arrays) -> None:
    """The graph takes its sizes from the weights, so settings that contradict them would go unnoticed."""
    width = settings.hidden_size
    expected = {
        WORD_VECTORS: (settings.vocabulary_size, settings.embedding_width),
        "transformer/position_vectors": (settings.positions, settings.embedding_width),
        f"transformer/feed_forward{settings.layers}/expand/kernel": None,
    }
    for layer, size in enumerate(settings.layer_sizes):
        expected[f"transformer/attention{layer}/residual/dense/kernel"] = (size.heads * settings.head_size, width)
        expected[f"transformer/feed_forward{layer}/expand/kernel"] = (width, size.inner_size)
    for path, shape in expected.items():
        if (arrays[path].shape if path in arrays else None) != shape:
            raise InputError(f"The stored weights do not fit the network: {path} differs.")
