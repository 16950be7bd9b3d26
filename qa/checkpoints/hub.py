"""BERT, DistilBERT and RoBERTa checkpoints in the Hugging Face layout, from the hub or a folder."""

import json
import re
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy, and so safetensors, the bfloat16 type)
import numpy as np
import safetensors.numpy
import tokenizers

from qa.checkpoints.sources import HUB
from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.decoding.scoring import Scoring
from qa.settings import ReaderSettings, SearchSettings, TransformerSettings
from qa.settings.transformer import ACTIVATIONS

FAMILIES = ("bert", "distilbert", "roberta")
FILES = ["config.json", "model.safetensors", "tokenizer*.json", "vocab.*", "merges.txt", "README.md"]

# DistilBERT's names for settings and weights, and BERT's for the same.
DISTILBERT_SETTINGS = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}
RENAMED_WEIGHTS = {
    r"^(bert|distilbert|roberta)\.": "",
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


class HubCheckpoint:
    """A checkpoint's architecture, tokenizer and weights. `source` is "hf://org/name" or a folder."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.folder = _download(source) if source.startswith(HUB) else Path(source)
        try:
            self._read()
        except (json.JSONDecodeError, safetensors.SafetensorError, KeyError) as error:
            raise InputError(f"{source}: the checkpoint is damaged or incomplete: {error}") from error

    def _read(self) -> None:
        config = json.loads(self._file("config.json").read_bytes())
        self.config = {DISTILBERT_SETTINGS.get(name, name): value for name, value in config.items()}
        self.family = config.get("model_type")
        for name, found, supported in (
            ("architecture", self.family, FAMILIES),
            ("activation", self.config.get("hidden_act", "gelu"), ACTIVATIONS),
            ("position embedding", config.get("position_embedding_type", "absolute"), ("absolute",)),
        ):
            if found not in supported:
                raise InputError(f"{self.source}: the {name} {found!r} is not supported, only {', '.join(supported)}.")
        self.weights = {}
        for name, array in safetensors.numpy.load_file(self._file("model.safetensors")).items():
            for old, new in RENAMED_WEIGHTS.items():
                name = re.sub(old, new, name)
            self.weights[name] = array
        self.has_head = "qa_outputs.weight" in self.weights
        skipped = config.get("pad_token_id", 1) + 1 if self.family == "roberta" else 0  # RoBERTa counts from there
        self.positions = self._weight("embeddings.position_embeddings.weight")[skipped:]
        self.settings = self._settings()
        self.scoring = Scoring(threshold=0.0 if self._abstains() else None)

    def _file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise InputError(f"{self.source}: the checkpoint has no {name}.")
        return self.folder / name

    def _weight(self, name: str) -> np.ndarray:
        if name not in self.weights:
            raise InputError(f"{self.source}: model.safetensors lacks the weight {name}.")
        return self.weights[name].astype(np.float32, copy=False)

    def _settings(self) -> ReaderSettings:
        """The architecture, with the windows that such checkpoints are commonly trained on."""
        network = TransformerSettings(
            hidden_size=self.config["hidden_size"],
            layers=self.config["num_hidden_layers"],
            heads=self.config["num_attention_heads"],
            inner_size=self.config["intermediate_size"],
            activation=self.config.get("hidden_act", "gelu"),
            epsilon=self.config.get("layer_norm_eps", 1e-12),
            positions=len(self.positions),
            vocabulary_size=len(self._weight("embeddings.word_embeddings.weight")),
        )
        search = SearchSettings(context_len=min(384, len(self.positions)), window_overlap=1 / 3, question_len=64)
        return ReaderSettings("transformer", network, search)

    def _abstains(self) -> bool:
        """Whether its name, or the data sets in its model card's header, say that it learned SQuAD 2.0."""
        card = self.folder / "README.md"
        header = (
            re.search(r"^datasets:.*(\n\s*-.*)*", card.read_text("utf-8", "replace"), re.M) if card.exists() else None
        )
        return bool(re.search(r"squad[-_ ]?v?2", f"{Path(self.source).name} {header and header[0]}", re.I))

    def tokenizer(self) -> SubwordTokenizer:
        if (self.folder / "tokenizer.json").exists():
            try:
                return SubwordTokenizer(tokenizers.Tokenizer.from_file(str(self.folder / "tokenizer.json")))
            except Exception as error:  # the library raises nothing narrower
                raise InputError(f"{self.source}: tokenizer.json cannot be used: {error}") from error
        options_file = self.folder / "tokenizer_config.json"
        options = json.loads(options_file.read_bytes()) if options_file.exists() else {}
        pieces: Any
        if self.family == "roberta":
            pieces = tokenizers.ByteLevelBPETokenizer(str(self._file("vocab.json")), str(self._file("merges.txt")))
            closing, opening = ((mark, pieces.token_to_id(mark)) for mark in ("</s>", "<s>"))
            pieces.post_processor = tokenizers.processors.RobertaProcessing(closing, opening, add_prefix_space=False)
        else:
            lowercase = options.get("do_lower_case", True)
            pieces = tokenizers.BertWordPieceTokenizer(str(self._file("vocab.txt")), lowercase=lowercase)
        return SubwordTokenizer.from_json(pieces.to_str())

    def arrays(self) -> Arrays:
        """The weights by their paths in a `TransformerNetwork`. Without a head, the decoder's are missing."""
        arrays = {
            "frozen_vectors": self._weight("embeddings.word_embeddings.weight"),
            "position_vectors": self.positions,
        }
        if self.family == "distilbert":
            arrays["segment_vectors"] = np.zeros_like(self.positions[:2])
        else:
            segments = self._weight("embeddings.token_type_embeddings.weight")
            arrays["segment_vectors"] = segments[[0, 0 if self.family == "roberta" else 1]]

        def copy(path: str, *names: str) -> None:
            ours = ("gamma", "beta") if path.endswith("norm") else ("kernel", "bias")
            for our, their in zip(ours, ("weight", "bias"), strict=True):
                joined = np.concatenate([self._weight(f"{name}.{their}") for name in names])
                arrays[f"{path}/{our}"] = np.ascontiguousarray(joined.T)

        copy("embedding_norm", "embeddings.LayerNorm")
        for n in range(self.config["num_hidden_layers"]):
            copy(f"attention{n}/query_key_value", *(f"layer.{n}.attention.self.{x}" for x in ("query", "key", "value")))
            copy(f"attention{n}/residual/dense", f"layer.{n}.attention.output.dense")
            copy(f"attention{n}/residual/norm", f"layer.{n}.attention.output.LayerNorm")
            copy(f"feed_forward{n}/expand", f"layer.{n}.intermediate.dense")
            copy(f"feed_forward{n}/residual/dense", f"layer.{n}.output.dense")
            copy(f"feed_forward{n}/residual/norm", f"layer.{n}.output.LayerNorm")
        if self.has_head:
            copy("decoder/scores", "qa_outputs")
        return {f"transformer/{path}": array for path, array in arrays.items()}


def _download(source: str) -> Path:
    import huggingface_hub  # slow to import, and saved readers do without it

    try:
        return Path(huggingface_hub.snapshot_download(source.removeprefix(HUB), allow_patterns=FILES))
    except (OSError, ValueError) as error:
        raise InputError(f"{source} could not be fetched: {str(error).strip().splitlines()[0]}") from error
