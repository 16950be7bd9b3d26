"""Finding the reader that a name stands for."""

import os
from pathlib import Path

from qa.checkpoints import hub
from qa.checkpoints.run_files import BEST_CHECKPOINT
from qa.checkpoints.saved import MANIFEST, SavedReader
from qa.core.errors import InputError
from qa.core.files import StrPath

BUNDLED = "bundled"
Source = SavedReader | hub.HubCheckpoint


def open_source(name: StrPath) -> Source:
    """Open "bundled", "hf://org/name", a saved reader, a run folder, or a folder in the Hugging Face layout."""
    name = os.fspath(name)
    if name.startswith(hub.PREFIX):
        return hub.HubCheckpoint(name)
    folder = Path(__file__).parents[1] / BUNDLED if name == BUNDLED else Path(name).expanduser()
    for candidate in (folder, folder / BEST_CHECKPOINT):
        if (candidate / MANIFEST).is_file():
            return SavedReader(candidate)
    if (folder / "config.json").is_file():
        return hub.HubCheckpoint(str(folder))
    if not folder.is_dir():
        raise InputError(f"There is no folder {name}. A reader is a folder, '{BUNDLED}' or {hub.PREFIX}org/name.")
    raise InputError(f"{name} holds no reader: it has no {MANIFEST}, {BEST_CHECKPOINT}/ or config.json.")
