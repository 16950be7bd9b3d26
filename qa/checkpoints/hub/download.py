"""Fetching a checkpoint into Hugging Face's cache. `huggingface_hub` is slow to import, so folders do without it."""

import contextlib
import errno
from collections.abc import Iterator
from pathlib import Path

from qa.checkpoints.hub.files import Folder, summary
from qa.checkpoints.sources import HUB
from qa.core.errors import InputError

SMALL_FILES = [
    *("config.json", "model.safetensors.index.json"),
    *("tokenizer.json", "tokenizer_config.json", "added_tokens.json", "special_tokens_map.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "sentencepiece.bpe.model"),
]
DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR)
LOG_IN = "set HF_TOKEN to a token that may read it"


class Repository(Folder):
    """One commit of "hf://org/name@revision". Its small files come at once, and its weights when they are asked for."""

    def __init__(self, source: str) -> None:
        import huggingface_hub

        self.source = source
        self.name, at_sign, self.revision = source.removeprefix(HUB).partition("@")
        if at_sign and not self.revision:
            raise self.error("a branch, tag or commit must follow the @.")
        with self._explaining():
            path = huggingface_hub.snapshot_download(
                self.name, revision=self.revision or None, allow_patterns=SMALL_FILES
            )
        super().__init__(source, Path(path))

    def fetch(self, name: str) -> bool:
        import huggingface_hub

        if not self.has(name):
            with self._explaining():
                commit = self.path.name  # a branch may have moved on since the small files came
                huggingface_hub.hf_hub_download(self.name, name, revision=commit)
        return self.has(name)

    def remedy(self, name: str) -> str:
        return f"Delete {(self.path / name).resolve()} to download it again."

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        """Give a failed download its cause. A file that the repository lacks is no failure: `has` tells of it."""
        from huggingface_hub import errors

        try:
            yield
        except Exception as error:  # the HTTP library, and so its errors, differ between versions of `huggingface_hub`
            if isinstance(error, errors.LocalEntryNotFoundError) or not isinstance(error, errors.EntryNotFoundError):
                raise InputError(f"{self.source}: {self._cause(error)}") from error

    def _cause(self, error: Exception) -> str:
        from huggingface_hub import errors

        is_uncached = isinstance(error, errors.LocalEntryNotFoundError)  # it wraps what kept the hub from answering
        reason = error.__cause__ if is_uncached and error.__cause__ else error
        status = getattr(getattr(reason, "response", None), "status_code", None)
        if isinstance(reason, errors.HFValidationError):
            return f"this is not a repository's name. Write {HUB}org/name or {HUB}org/name@revision."
        if isinstance(reason, errors.GatedRepoError):
            return f"the repository is gated. Accept its terms on its page on the hub, and {LOG_IN}."
        if isinstance(reason, errors.RepositoryNotFoundError):
            return f"there is no such repository. Check the name; if it is private, {LOG_IN}."
        if isinstance(reason, errors.RevisionNotFoundError):
            return f"the repository has no branch, tag or commit {self.revision or 'main'!r}."
        if isinstance(reason, errors.OfflineModeIsEnabled):
            return "it is not in the cache, and HF_HUB_OFFLINE forbids downloading it."
        if status in (401, 403):
            return f"the hub refused access (HTTP {status}). Check HF_TOKEN, and any proxy."
        if status and status >= 400:
            return f"the hub could not serve it (HTTP {status}). Try again later."
        if is_uncached:
            return "it is not in the cache, and the hub cannot be reached. Check the connection, or name a folder."
        if isinstance(reason, OSError) and reason.errno in DISK_ERRORS:
            return f"it cannot be written to the cache: {reason.strerror}. Set HF_HOME to another folder."
        return f"the download broke off: {summary(error)}. Try again."
