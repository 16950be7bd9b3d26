"""A checkpoint's files, with errors that name the checkpoint and the file."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from qa.core.errors import InputError

SUMMARY_LENGTH = 200  # characters


class Folder:
    def __init__(self, source: str, path: Path | None = None) -> None:
        self.source, self.path = source, path or Path(source).expanduser()

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}: {cause}")

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def fetch(self, name: str) -> bool:
        """Like `has`, for a large file that may first have to be downloaded."""
        return self.has(name)

    def remedy(self, name: str) -> str:
        """What to do about a damaged file."""
        return "Save or copy it again."

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[str]:
        """Give a file's path. Whatever goes wrong while it is parsed is reported as damage to that file."""
        if not self.has(name):
            raise self.error(f"the checkpoint has no {name}.")
        try:
            yield str(self.path / name)
        except (InputError, ImportError, MemoryError):
            raise
        except OSError as error:
            raise self.error(f"{name} cannot be read: {summary(error)}.") from error
        except Exception as error:  # `tokenizers` raises nothing narrower
            cause = f"it lacks the key {error}" if isinstance(error, KeyError) else summary(error)
            raise self.error(f"{name} is damaged: {cause}. {self.remedy(name)}") from error

    def json(self, name: str) -> dict:
        """The object in a JSON file. It is empty if there is no such file."""
        if not self.has(name):
            return {}
        with self.reading(name) as path:
            found = json.loads(Path(path).read_bytes())
            if not isinstance(found, dict):
                raise ValueError("it is not a JSON object")
            return found


def summary(error: BaseException) -> str:
    """The first line of a library's message."""
    return str(error).strip().partition("\n")[0][:SUMMARY_LENGTH].rstrip(".") or type(error).__name__
