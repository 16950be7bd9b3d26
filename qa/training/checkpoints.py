"""Checkpoints to resume from. Each is one file, written whole or not at all, with a checksum of its arrays."""

import logging
import zlib
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.core.files import replacing
from qa.models import networks

logger = logging.getLogger(__name__)
OPTIONAL = ("loss_scale/", "seed_generator")  # these come and go when a resumed run changes its precision or dropout


class Checkpoints:
    def __init__(self, folder: Path, keep: int = 0) -> None:
        self.folder, self.keep = folder, keep

    def paths(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("step-*.safetensors"))

    def save(self, variables: Mapping[str, keras.Variable], step: int, seconds: float) -> None:
        arrays = networks.values(variables) | {"step": np.array(step), "seconds": np.array(seconds)}
        arrays["checksum"] = np.array(_checksum(arrays))
        with replacing(self.folder / f"step-{step:09d}.safetensors") as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays))
        for path in self.paths()[: -self.keep] if self.keep else []:
            path.unlink()

    def restore(self, variables: Mapping[str, keras.Variable]) -> tuple[int, float]:
        """Load the newest sound checkpoint. Return its step and the seconds trained so far; zeros if there is none."""
        for path in reversed(self.paths()):
            try:
                arrays = safetensors.numpy.load_file(path)
                sound = arrays.pop("checksum", None) == _checksum(arrays)
            except safetensors.SafetensorError:
                sound = False
            if sound:
                step, seconds = int(arrays.pop("step")), float(arrays.pop("seconds"))
                unmatched = {
                    name for name in variables.keys() ^ arrays.keys() if any(part in name for part in OPTIONAL)
                }
                networks.assign(
                    *({name: each[name] for name in each.keys() - unmatched} for each in (variables, arrays))
                )
                return step, seconds
            logger.warning("The checkpoint %s is damaged; falling back to the one before.", path.name)
        if self.paths():
            raise InputError(
                f"Every checkpoint in {self.folder} is damaged. Start a new run with --init_from this one."
            )
        return 0, 0.0

    def set_aside_after(self, step: int) -> None:
        """Rename the damaged checkpoints that `restore` passed over, so that they do not count towards `keep`."""
        for path in self.paths():
            if int(path.stem.removeprefix("step-")) > step:
                path.replace(path.with_suffix(".damaged"))


def _checksum(arrays: Arrays) -> int:
    checksum = 0
    for name in sorted(arrays):
        checksum = zlib.crc32(np.ascontiguousarray(arrays[name]).data, zlib.crc32(name.encode(), checksum))
    return checksum
