"""From the files, folders and globs that a user names to the files that are read."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from qa.core.errors import InputError
from qa.core.files import StrPath, expand_home
from qa.core.limits import MAX_DOCUMENT_BYTES
from qa.data.text_files import reading
from qa.documents.extraction import Document, extract_bytes

WILDCARD = re.compile(r"[*?[]")
HIDDEN_PREFIXES = (".", "~$", "__MACOSX")  # Office's lock files and a Mac's zip leftovers are hidden too


class Unsaved(NamedTuple):
    """A document that cannot be read again, such as pasted text or a pipe. It is never written to the cache."""

    name: str | None
    document: Document


class File(NamedTuple):
    name: str  # as answers show it
    path: str  # absolute, with links resolved
    label: str  # the path below the folder that holds it, whose words are searched too
    stamp: str  # changes whenever the file does


class Listing(NamedTuple):
    files: dict[str, File]  # by path
    skipped: dict[str, str]  # a message for each name that cannot be read


class Source(NamedTuple):
    """A file or folder, or a `pattern` below a folder."""

    shown: str  # `root` as the user wrote it
    root: Path
    pattern: str | None = None


def open_source(name: StrPath, encoding: str | None = None) -> Source | Unsaved:
    shown = expand_home(name)
    path = Path(shown)
    if shown and (path.is_file() or path.is_dir()):
        return Source(shown, path.resolve())
    if shown and path.exists():  # a pipe, such as a shell's <(...)
        with reading(shown), path.open("rb") as pipe:
            return Unsaved(shown, extract_bytes(pipe.read(MAX_DOCUMENT_BYTES + 1), shown, encoding))
    fixed = list(takewhile(lambda part: not WILDCARD.search(part), path.parts))
    if len(fixed) == len(path.parts):
        raise InputError(f"There is no file or folder {shown!r}.")
    rest = path.parts[len(fixed) :]
    if any("**" in part and part != "**" for part in rest):
        raise InputError(f"In {shown}, ** must stand alone between slashes, as in docs/**/*.pdf.")
    return Source(str(Path(*fixed)) if fixed else "", Path(*fixed).resolve(), "/".join(rest))


def list_files(sources: Sequence[Source], avoid: Path) -> Listing:
    """Every visible file of the sources, once. `avoid` is the cache, in case a folder holds it.

    The files of a single folder are named by their paths below it. Otherwise a name starts as its source does.
    """
    listing = Listing({}, {})
    for source in sources:
        if not source.pattern and not source.root.is_dir():
            _add(listing, source.shown, str(source.root), source.root.name)
            continue
        prefix = Path(source.shown).as_posix().rstrip("/") + "/"
        if prefix == "./" or (len(sources) == 1 and not source.pattern):
            prefix = ""
        for start in _matches(source) if source.pattern else [source.root]:
            _walk(listing, source.root, start, prefix, avoid)
    return listing


def _matches(source: Source) -> Iterator[Path]:
    for path in sorted(source.root.glob(source.pattern or "")):
        if not _is_hidden(path, source.root):
            yield path


def _walk(listing: Listing, root: Path, start: Path, prefix: str, avoid: Path) -> None:
    """Add `start` and all that is below it. Below `start`, only links are resolved, since that is slow."""
    has_link = os.path.realpath(start) != str(start) or start.is_symlink()
    pending = [(str(start), "/".join(start.relative_to(root).parts), has_link, start.is_dir())]
    seen = {str(avoid)}
    while pending:
        path, label, is_link, is_folder = pending.pop()
        if is_link:
            target = Path(os.path.realpath(path))
            if not target.is_relative_to(root) or _is_hidden(target, root) or not target.exists():
                listing.skipped[prefix + label] = f"{prefix}{label} is a link to no visible file of the folder."
                continue
            path, is_folder = str(target), target.is_dir()
            label = "/".join(target.relative_to(root).parts)
        if not is_folder:
            _add(listing, prefix + label, path, label)
        elif path not in seen:
            seen.add(path)
            try:
                with os.scandir(path) as entries:
                    children = sorted(filter(_is_visible, entries), key=lambda entry: entry.name, reverse=True)
            except OSError as error:
                listing.skipped[prefix + label] = f"Cannot read {path}: {error.strerror}."
                continue
            for child in children:
                below = f"{label}/{child.name}" if label else child.name
                pending.append((child.path, below, child.is_symlink(), child.is_dir(follow_symlinks=False)))


def _add(listing: Listing, name: str, path: str, label: str) -> None:
    try:
        status = os.stat(path)  # noqa: PTH116, as making a Path takes longer than the call
    except OSError as error:
        listing.skipped[name] = f"Cannot read {name}: {error.strerror}."
        return
    if stat.S_ISREG(status.st_mode):
        # The change time catches an edit that put the old modification time back, and new permissions.
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        listing.files.setdefault(path, File(name, path, label, stamp))
    else:
        listing.skipped[name] = f"{name} is not a regular file."


def _is_visible(entry: os.DirEntry[str]) -> bool:
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0) if os.name == "nt" else 0
    return not entry.name.startswith(HIDDEN_PREFIXES) and not attributes & stat.FILE_ATTRIBUTE_HIDDEN


def _is_hidden(path: Path, root: Path) -> bool:
    return any(part.startswith(HIDDEN_PREFIXES) for part in path.relative_to(root).parts)
