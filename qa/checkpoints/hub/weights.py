"""A checkpoint's safetensors files, and the paths that their weights have in a `TransformerNetwork`."""

import importlib
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors

from qa.checkpoints.hub.config import Config
from qa.checkpoints.hub.files import Folder
from qa.core.arrays import Array, Arrays

SINGLE_FILE, INDEX = "model.safetensors", "model.safetensors.index.json"
WORDS, POSITIONS, SEGMENTS = (f"embeddings.{table}_embeddings.weight" for table in ("word", "position", "token_type"))
FLOATS = ("F16", "BF16", "F32", "F64")
RENAMED = {  # to BERT's names, without the prefixes
    r"^(bert|distilbert|electra|roberta)\.": "",
    r"^(encoder|transformer)\.": "",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "gamma$": "weight",
    "beta$": "bias",
}


class Stored(NamedTuple):
    file: str
    name: str
    shape: tuple[int, ...]
    dtype: str


class Weights:
    """Only the files' headers are read until an array is asked for, and no array is kept.

    Args:
        gives_segments: whether the tokenizer tells the network which tokens are the passage's.
    """

    def __init__(self, folder: Folder, config: Config, gives_segments: bool) -> None:
        self._folder, self._config, self._gives_segments = folder, config, gives_segments
        self._stored = {_renamed(each.name): each for file in _fetch_files(folder) for each in _header(folder, file)}
        self.has_head = "qa_outputs.weight" in self._stored
        self.network = config.network.replace(
            positions=self._find(POSITIONS).shape[0] - config.first_position,
            vocabulary_size=self._find(WORDS).shape[0],
        )

    def word_vectors(self) -> Array:
        return self._table(WORDS)

    def arrays(self) -> Arrays:
        width, inner = self.network.hidden_size, self.network.inner_size
        arrays = {
            "frozen_vectors": self.word_vectors(),
            "position_vectors": self._table(POSITIONS)[self._config.first_position :],
            "segment_vectors": self._segment_vectors(),
        }

        def norm(path: str, name: str, size: int = width) -> None:
            arrays[f"{path}/gamma"] = self._read(f"{name}.weight", size)
            arrays[f"{path}/beta"] = self._read(f"{name}.bias", size)

        def dense(path: str, inputs: int, outputs: int, *names: str) -> None:
            """Several `names` become one layer, with their outputs side by side."""
            kernels = [self._read(f"{name}.weight", outputs, inputs).T for name in names]
            joined = np.empty((inputs, outputs * len(names)), np.float32)
            arrays[f"{path}/kernel"] = np.concatenate(kernels, axis=1, out=joined)
            arrays[f"{path}/bias"] = np.concatenate([self._read(f"{name}.bias", outputs) for name in names])

        norm("embedding_norm", "embeddings.LayerNorm", self.network.embedding_width)
        if self.network.narrow_embedding:
            dense("widening0", self.network.narrow_embedding, width, "embeddings_project")
        for n in range(self.network.layers):
            projections = (f"layer.{n}.attention.self.{part}" for part in ("query", "key", "value"))
            dense(f"attention{n}/query_key_value", width, width, *projections)
            dense(f"attention{n}/residual/dense", width, width, f"layer.{n}.attention.output.dense")
            norm(f"attention{n}/residual/norm", f"layer.{n}.attention.output.LayerNorm")
            dense(f"feed_forward{n}/expand", width, inner, f"layer.{n}.intermediate.dense")
            dense(f"feed_forward{n}/residual/dense", inner, width, f"layer.{n}.output.dense")
            norm(f"feed_forward{n}/residual/norm", f"layer.{n}.output.LayerNorm")
        if self.has_head:
            dense("decoder/scores", width, 2, "qa_outputs")
        return {f"transformer/{path}": array for path, array in arrays.items()}

    def _segment_vectors(self) -> Array:
        """The question's vector and the passage's. A network that cannot tell them apart gets the first for both."""
        if not self._config.has_segments:
            return np.zeros((2, self.network.hidden_size), np.float32)
        table = self._table(SEGMENTS)
        return table[[0, 1 if self._gives_segments and len(table) > 1 else 0]]

    def _table(self, name: str) -> Array:
        return self._read(name, self._find(name).shape[0], self.network.embedding_width)

    def _find(self, name: str) -> Stored:
        if name not in self._stored:
            raise self._folder.error(f"the checkpoint lacks the weight {name}.")
        return self._stored[name]

    def _read(self, name: str, *shape: int) -> Array:
        stored = self._find(name)
        if stored.shape != shape:
            raise self._folder.error(f"{stored.name} has the shape {stored.shape}, and config.json implies {shape}.")
        if stored.dtype not in FLOATS:
            raise self._folder.error(f"{stored.name} is {stored.dtype}; only {', '.join(FLOATS)} are supported.")
        if stored.dtype == "BF16":
            importlib.import_module("ml_dtypes")  # teaches NumPy that type, but is slow to import
        # The file is opened for each weight: while it is open, what was read of it counts as memory a second time.
        with self._folder.reading(stored.file) as path, safetensors.safe_open(path, "numpy") as opened:
            return opened.get_tensor(stored.name).astype(np.float32, copy=False)


def _fetch_files(folder: Folder) -> list[str]:
    if folder.has(INDEX) and not folder.has(SINGLE_FILE):
        with folder.reading(INDEX):
            shards = sorted(set(folder.json(INDEX)["weight_map"].values()))
            if any(Path(shard).name != shard for shard in shards):
                raise ValueError("it names a file in another folder")
        for shard in shards:
            if not folder.fetch(shard):
                raise folder.error(f"the checkpoint has no {shard}, which {INDEX} names.")
        return shards
    if not folder.fetch(SINGLE_FILE):
        raise folder.error(
            f"the checkpoint has no {SINGLE_FILE}, and other formats, such as pytorch_model.bin, are not read. "
            "Transformers' save_pretrained writes one."
        )
    return [SINGLE_FILE]


def _header(folder: Folder, file: str) -> list[Stored]:
    with folder.reading(file) as path, safetensors.safe_open(path, "numpy") as opened:
        views = {name: opened.get_slice(name) for name in opened.keys()}  # noqa: SIM118  (it is no dict)
        return [Stored(file, name, tuple(view.get_shape()), view.get_dtype()) for name, view in views.items()]


def _renamed(name: str) -> str:
    for old, new in RENAMED.items():
        name = re.sub(old, new, name)
    return name
