"""Finding the reader that a name stands for."""

import os
from pathlib import Path

from qa.checkpoints.checkpoint import Checkpoint
from qa.checkpoints.manifest import MANIFEST
from qa.checkpoints.run_files import BEST_CHECKPOINT, FLAGS, METRICS
from qa.checkpoints.saved import SavedReader
from qa.core.errors import InputError
from qa.core.files import StrPath

BUNDLED = "bundled"
HUB = "hf://"
PARTS = (  # globs for the files of a saved reader, of a run, and of a checkpoint in the Hugging Face layout
    *(MANIFEST, "tokenizer*", "*.safetensors"),
    *(FLAGS, METRICS, "log.txt", "events.out.*", "checkpoints/*"),
    *("config.json", "*.index.json", "vocab.*", "merges.txt", "*_tokens*.json", "*.model", "README.md"),
)


def open_source(name: StrPath) -> Checkpoint:
    """Open "bundled", "hf://org/name", a saved reader, a run folder, or a folder in the Hugging Face layout."""
    name = os.fspath(name)
    if name.startswith(HUB):
        return _open_hub_layout(name)
    folder = _folder(name)
    for candidate in (folder, folder / BEST_CHECKPOINT):
        if (candidate / MANIFEST).is_file():
            return SavedReader(candidate)
    if (folder / "config.json").is_file():
        return _open_hub_layout(str(folder))
    if not folder.is_dir():
        raise InputError(f"There is no folder {name}. A reader is a folder, '{BUNDLED}' or {HUB}org/name.")
    raise InputError(f"{name} holds no reader: it has no {MANIFEST}, {BEST_CHECKPOINT}/ or config.json.")


def source_files(name: StrPath) -> list[Path]:
    """The files that make up a reader on this machine, with those of the run that it belongs to."""
    folder = _folder(os.fspath(name)).absolute()
    run = folder.parent if folder.name == BEST_CHECKPOINT else folder
    return [path for each in {folder, run, run / BEST_CHECKPOINT} for part in PARTS for path in each.glob(part)]


def _folder(name: str) -> Path:
    return Path(__file__).parents[1] / BUNDLED if name == BUNDLED else Path(name).expanduser()


def _open_hub_layout(source: str) -> Checkpoint:
    from qa.checkpoints.hub import HubCheckpoint  # slow to import, and saved readers do without it

    return HubCheckpoint(source)
