"""The saved reader: a folder with `reader.json`, a tokenizer and weights. Nothing in it is code.

`reader.json` names the other two files by their checksums and is written last, so a save happens whole or not at all.
"""

import contextlib
import json
import re
import shutil
import zlib
from pathlib import Path

import safetensors.numpy

from qa.checkpoints.manifest import MANIFEST, Manifest, ValidationNote
from qa.checkpoints.quantization import SCALES
from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.core.files import replacing, scratch_beside, write_text
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.data.tokenizers.words import WordTokenizer
from qa.decoding.scoring import Scoring
from qa.settings import ReaderSettings

CONTENT_FILE = re.compile(r"(tokenizer-[0-9a-f]{8}\.json|weights-[0-9a-f]{8}\.safetensors)")
TOKENIZERS: dict[str, type[Tokenizer]] = {"word": WordTokenizer, "transformer": SubwordTokenizer}


class SavedReader:
    """The `Checkpoint` in a folder that `save_reader` wrote."""

    has_head = True
    knows_scoring = True

    def __init__(self, folder: Path) -> None:
        self.folder, self.manifest = folder, Manifest.read(folder / MANIFEST)
        self.settings, self.scoring = self.manifest.settings, self.manifest.scoring

    def _read(self, part: str, name: str) -> bytes:
        if not CONTENT_FILE.fullmatch(name) or not (self.folder / name).is_file():
            raise InputError(f"{self.folder} lacks its {part} file {name}.")
        data = (self.folder / name).read_bytes()
        if _checksum(data) not in name:
            raise InputError(f"{self.folder / name} is damaged: its checksum is not the one in its name.")
        return data

    def tokenizer(self) -> Tokenizer:
        return TOKENIZERS[self.settings.kind].from_json(self._read("tokenizer", self.manifest.tokenizer).decode())

    def arrays(self) -> Arrays:
        arrays = safetensors.numpy.load(self._read("weights", self.manifest.weights))
        if self.manifest.weight_paths not in (None, _shapes(arrays)):
            raise InputError(
                f"{self.folder / MANIFEST} is damaged: it lists other weights than {self.manifest.weights}."
            )
        return arrays


def save_reader(
    folder: Path,
    settings: ReaderSettings,
    tokenizer: Tokenizer,
    arrays: Arrays,
    scoring: Scoring,
    validation: ValidationNote | None = None,
) -> None:
    """Write a reader, or replace the one in `folder`. Other files there stay."""
    replaced = _files_of_reader_in(folder)
    vocabulary, weights = tokenizer.to_json().encode(), safetensors.numpy.save(arrays)
    names = f"tokenizer-{_checksum(vocabulary)}.json", f"weights-{_checksum(weights)}.safetensors"
    manifest = Manifest(*names, settings, scoring, validation, _shapes(arrays))
    building = folder if folder.exists() else scratch_beside(folder)  # a new folder appears whole
    try:
        for name, data in zip(names, (vocabulary, weights), strict=True):
            with replacing(building / name) as scratch:
                scratch.write_bytes(data)
        write_text(building / MANIFEST, manifest.to_json())
        if building != folder:
            building.rename(folder)
    finally:
        if building != folder:
            shutil.rmtree(building, ignore_errors=True)
    for name in replaced.difference(names):
        (folder / name).unlink(missing_ok=True)


def _files_of_reader_in(folder: Path) -> set[str]:
    """The tokenizer and the weights of the reader that a save would replace. Anything else in its place is refused."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and a reader is a folder. Name another.")
    if not (folder / MANIFEST).exists():
        return set()
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((folder / MANIFEST).read_bytes())
        names = {stored["tokenizer"], stored["weights"]}
        if all(map(CONTENT_FILE.fullmatch, names)):
            return names
    raise InputError(f"{folder / MANIFEST} was not written by SpanQA, and would be overwritten. Name another folder.")


def _shapes(arrays: Arrays) -> dict[str, list[int]]:
    return {path: list(arrays[path].shape) for path in sorted(arrays) if not path.endswith(SCALES)}


def _checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"
