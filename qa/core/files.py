"""Writing files so that a failure never damages what was there."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from qa.core.errors import InputError

StrPath = str | os.PathLike[str]
SCRATCH = f".*.{'[0-9a-f]' * 8}.part"  # a glob


def expand_home(path: StrPath) -> str:
    """A shell leaves the "~" of `--flag=~/file` as it is. Nothing else changes, so "hf://" names pass through."""
    return os.path.expanduser(path)  # noqa: PTH111


def scratch_beside(path: Path) -> Path:
    """A new hidden name, which matches `SCRATCH`."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends without an error."""
    if _is_stream(Path(path)):
        with tempfile.TemporaryDirectory() as folder:
            yield (whole := Path(folder, "output"))
            with whole.open("rb") as source, Path(path).open("ab") as stream:
                shutil.copyfileobj(source, stream)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(target)
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A device or a pipe. /dev/stdout is one even where it leads to a file, which may be a log that is appended to."""
    return path.exists() and (not path.is_file() or str(path.parent) in ("/dev", "/dev/fd", "/proc/self/fd"))


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text, all of it or nothing."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Before long work, refuse an output file that could not be written, or that is an input under any name."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder; name a file to write.")
    if Path(path).is_file() and any(os.path.isfile(each) and Path(path).samefile(each) for each in inputs):  # noqa: PTH113
        raise InputError(f"{path} is an input of this command, and would be overwritten. Name another output.")
