"""The saved reader: a folder with `reader.json`, a tokenizer and weights. Nothing in it is code.

`reader.json` names the other two files by their checksums and is written last, so a save happens whole or not at all.
"""

import dataclasses
import json
import re
import shutil
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy

from qa.core.errors import InputError
from qa.core.files import replacing, write_text
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.data.tokenizers.words import WordTokenizer
from qa.data.windows import Arrays
from qa.decoding.answers import Scoring
from qa.models import networks
from qa.settings import ReaderSettings

FORMAT_VERSION = 1
MANIFEST = "reader.json"
CONTENT_FILE = re.compile(r"(tokenizer-[0-9a-f]{8}\.json|weights-[0-9a-f]{8}\.safetensors)")
TOKENIZERS: dict[str, type[Tokenizer]] = {"word": WordTokenizer, "transformer": SubwordTokenizer}
SCALES = ".scales"  # beside an int8 matrix
SMALLEST_QUANTIZED = 10_000  # weights


def check_format(version: int, what: Path) -> None:
    if version > FORMAT_VERSION:
        raise InputError(f"{what} has format version {version}; this SpanQA reads up to {FORMAT_VERSION}. Upgrade it.")


class SavedReader:
    """A saved reader's parts. It offers what `HubCheckpoint` does, so either can start a reader or a run."""

    has_head = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.manifest = json.loads((folder / MANIFEST).read_bytes())
            check_format(self.manifest["format_version"], folder)
            self.settings = ReaderSettings(**self.manifest["settings"])
            self.scoring = Scoring(**self.manifest["scoring"])
        except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
            raise InputError(f"{folder / MANIFEST} is damaged: {error}") from error

    def _read(self, part: str) -> bytes:
        name = self.manifest.get(part, "")
        if not CONTENT_FILE.fullmatch(name) or not (self.folder / name).is_file():
            raise InputError(f"{self.folder} lacks its {part} file {name}.")
        data = (self.folder / name).read_bytes()
        if _checksum(data) not in name:
            raise InputError(f"{self.folder / name} is damaged: its checksum is not the one in its name.")
        return data

    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.settings.kind].from_json(self._read("tokenizer").decode())

    def fill(self, network: keras.Model) -> None:
        arrays = safetensors.numpy.load(self._read("weights"))
        for name in [name for name in arrays if name + SCALES in arrays]:
            arrays[name] = arrays[name] * arrays.pop(name + SCALES)
        networks.assign(networks.by_name(network.weights), arrays)


def save_reader(
    folder: Path,
    settings: ReaderSettings,
    tokenizer: Tokenizer,
    network: keras.Model,
    scoring: Scoring,
    int8: bool = False,
    validation: dict[str, Any] | None = None,
) -> None:
    """Write a reader, or replace the one in `folder`. Other files there stay."""
    arrays = networks.values(networks.by_name(network.weights))
    vocabulary, weights = tokenizer.to_json().encode(), safetensors.numpy.save(_quantize(arrays) if int8 else arrays)
    files = {
        f"tokenizer-{_checksum(vocabulary)}.json": vocabulary,
        f"weights-{_checksum(weights)}.safetensors": weights,
    }
    manifest = {
        "format_version": FORMAT_VERSION,
        **{name.partition("-")[0]: name for name in files},
        "settings": dataclasses.asdict(settings),
        "scoring": dataclasses.asdict(scoring),
        "validation": validation,
    }
    building = folder if folder.exists() else folder.with_name(f".{folder.name}.part")  # a new folder appears whole
    try:
        for name, data in files.items():
            with replacing(building / name) as scratch:
                scratch.write_bytes(data)
        write_text(building / MANIFEST, json.dumps(manifest, indent=2) + "\n")
        if building != folder:
            building.rename(folder)
    finally:
        if building != folder:
            shutil.rmtree(building, ignore_errors=True)
    for path in folder.iterdir():
        if CONTENT_FILE.fullmatch(path.name) and path.name not in files:
            path.unlink()


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _quantize(arrays: Arrays) -> Arrays:
    """Store each large matrix as int8, with a scale for each word's vector or each output of a kernel."""
    stored = dict(arrays)
    for name, array in arrays.items():
        if array.ndim == 2 and array.size >= SMALLEST_QUANTIZED and not name.endswith("position_vectors"):
            peaks = np.abs(array).max(axis=0 if name.endswith("kernel") else 1, keepdims=True)
            scales = np.maximum(peaks, np.float32(1e-12)) / 127
            stored |= {name: np.round(array / scales).astype(np.int8), name + SCALES: scales}
    return stored
