"""Writing files so that a failure never damages what was there."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qa.core.errors import InputError

StrPath = str | os.PathLike[str]


def expand_home(path: StrPath) -> str:
    """A shell leaves the "~" of `--flag=~/file` as it is. Nothing else changes, so "hf://" names pass through."""
    return os.path.expanduser(path)  # noqa: PTH111


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe, such as /dev/stdout
        yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, all of it or nothing."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_output(path: StrPath, *inputs: StrPath | None) -> None:
    """Before long work, refuse an output file that could not be written or that is one of the inputs."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if Path(path).exists() and any(each and Path(each).exists() and Path(path).samefile(each) for each in inputs):
        raise InputError(f"{path} is an input of this command, and would be overwritten.")
