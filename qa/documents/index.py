"""The search index, which also holds each file's text.

Everything about a file is in tantivy's entries for it, so one commit changes all of it or none. That is why a killed
process leaves a sound index, and why a `Snapshot` stays whole while another process writes.
"""

import contextlib
import functools
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs
import tantivy
from tantivy.tantivy import __version__ as tantivy_version

from qa.core.errors import InputError
from qa.core.progress import progress_bar
from qa.data.cache import digest
from qa.documents import extraction, passages, terms
from qa.documents.extraction import Document
from qa.documents.passages import Passage
from qa.documents.sources import File

logger = logging.getLogger(__name__)

VERSION = "1"  # raise it when the same document would give other passages, terms or entries
WRITER_BYTES = 64 * 1024**2
COMMIT_SECONDS = 5  # about the most work that a kill loses
PIECE_CHARACTERS = 16_384  # a file's text is stored in pieces, so that fetching a passage never fetches all of it
TEXTS_IN_MEMORY = 256
UNUSED_DAYS = 30  # after which an index is deleted


class Record(NamedTuple):
    """What the index knows of a file."""

    path: str
    stamp: str
    problem: str | None  # why it cannot be read


def cache_folder() -> Path:
    return (platformdirs.user_cache_path("spanqa") / "documents").resolve()


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name="terms", index_option="freq")
    builder.add_text_field("keys", tokenizer_name="raw", index_option="basic")  # to fetch or delete entries by
    for name in ("passage", "record", "piece"):
        builder.add_bytes_field(name, stored=True)
    return builder.build()


SCHEMA = _schema()


class Snapshot:
    """The index at one moment. Later changes, by this process or another, leave it as it is."""

    def __init__(self, searcher: tantivy.Searcher) -> None:
        self.searcher = searcher
        records = (Record(*json.loads(entry["record"][0])) for entry in _fetch(searcher, "record"))
        self.records = {record.path: record for record in records}
        self.text = functools.lru_cache(TEXTS_IN_MEMORY)(functools.partial(_text, searcher))

    def passage(self, address: tantivy.DocAddress) -> Passage:
        """The passage of an entry, with the file's path as its `file`."""
        text, path, page, section, start, blocks = json.loads(self.searcher.doc(address)["passage"][0])
        return Passage(text, path, page, section, start, tuple(map(tuple, blocks)))


class Index:
    """The index of some sources, in the user's cache under a digest of `identity`. With None, it is in memory."""

    def __init__(self, identity: object | None) -> None:
        self._folder = None if identity is None else _make_folder(identity)
        self._index: tantivy.Index | None = None

    def update(self, files: Mapping[str, File], read: Callable[[File], Document], progress: bool) -> Snapshot:
        """Bring the index in line with `files`. Only those that are new or have changed are `read`."""
        with self._lock():
            try:
                snapshot = self._snapshot()
            except ValueError as error:  # what tantivy raises for a damaged index
                logger.warning("Rebuilding the damaged index in %s: %s", self._folder, error)
                if self._folder:
                    shutil.rmtree(self._folder)
                snapshot = self._snapshot()
            stamps = {path: record.stamp for path, record in snapshot.records.items()}
            changed = [file for path, file in files.items() if stamps.get(path) != file.stamp]
            deleted = [path for path in stamps if path not in files]
            if not changed and not deleted:
                return snapshot
            try:
                self._write(changed, deleted, read, progress)
            except ValueError as error:  # as when the disk is full
                raise OSError(f"Cannot update the index in {self._folder or 'memory'}: {error}") from error
            return self._snapshot()

    def _open(self) -> tantivy.Index:
        if self._folder:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._folder.touch()  # it is in use
        if self._folder or self._index is None:
            self._index = tantivy.Index(SCHEMA, str(self._folder) if self._folder else None)
            self._index.config_reader("manual")
            self._index.register_tokenizer("terms", terms.make_analyzer())
        return self._index

    def _snapshot(self) -> Snapshot:
        index = self._open()
        index.reload()
        return Snapshot(index.searcher())

    def _write(self, changed: list[File], deleted: list[str], read: Callable[[File], Document], progress: bool) -> None:
        writer = self._open().writer(WRITER_BYTES, num_threads=1)
        try:
            for path in deleted:
                writer.delete_documents_by_term("keys", _key(path))
            committed = time.monotonic()
            with progress_bar(changed, desc="Indexing", unit="file", delay=1, disable=not progress) as files:
                for file in files:
                    writer.delete_documents_by_term("keys", _key(file.path))
                    for entry in _entries(file, read):
                        writer.add_document(entry)
                    if time.monotonic() - committed > COMMIT_SECONDS:
                        writer.commit()
                        committed = time.monotonic()
            writer.commit()
        finally:
            writer.wait_merging_threads()  # frees the writer, and drops whatever was not committed

    @contextlib.contextmanager
    def _lock(self) -> Iterator[None]:
        """One process at a time updates an index. The system frees the lock of a process that is killed."""
        with contextlib.ExitStack() as stack:
            if self._folder:
                self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the cache may have been cleared
                lock = filelock.FileLock(self._folder.with_suffix(".lock"), mode=0o600)
                try:
                    stack.enter_context(lock.acquire(timeout=2))
                except filelock.Timeout:
                    logger.info("Waiting for another process that is indexing the same documents.")
                    stack.enter_context(lock)
            yield


def _make_folder(identity: object) -> Path | None:
    cache = cache_folder()
    folder = cache / digest(VERSION, extraction.VERSION, tantivy_version, identity)
    try:
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)  # an index holds the documents' text
        cache.chmod(0o700)
        if not folder.exists():
            _delete_unused(cache)
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        logger.warning("The index is kept in memory only, because %s cannot be written: %s.", cache, error.strerror)
        return None
    return folder


def _delete_unused(cache: Path) -> None:
    for lock in cache.glob("*.lock"):
        folder = lock.with_suffix("")
        with contextlib.suppress(OSError), filelock.FileLock(lock, timeout=0):
            if time.time() - folder.stat().st_mtime > UNUSED_DAYS * 24 * 3600:
                shutil.rmtree(folder)


def _key(path: str) -> str:
    return digest(path)


def _entries(file: File, read: Callable[[File], Document]) -> Iterator[tantivy.Document]:
    """An entry for each passage. The first ones also carry the file's record and text: entries of their own would
    count as passages in the search's statistics.
    """
    try:
        document, record = read(file), Record(file.path, file.stamp, None)
    except InputError as error:
        may_pass = isinstance(error.__cause__, OSError)  # such as a network drive's fault: no stamp, so it is retried
        document, record = Document("", ()), Record(file.path, "" if may_pass else file.stamp, str(error))
    key, text = _key(file.path), document.text
    about = f"{os.path.splitext(file.label)[0]}\n{passages.title(document)}"  # noqa: PTH122, as the label may be empty
    offsets = range(0, len(text), PIECE_CHARACTERS)
    for passage, offset, own_record in zip_longest(passages.split(document), offsets, [record]):
        entry = tantivy.Document()
        entry.add_text("keys", key)
        if passage:
            fields = [passage.text, file.path, passage.page, passage.section, passage.start, passage.blocks]
            entry.add_text("keys", "passage")
            entry.add_bytes("passage", _encode(fields))
            entry.add_text("terms", terms.searchable(f"{about}\n{passage.section or ''}\n{passage.text}"))
        if offset is not None:
            entry.add_text("keys", f"text {key}")
            entry.add_bytes("piece", _encode([offset, text[offset : offset + PIECE_CHARACTERS]]))
        if own_record:
            entry.add_text("keys", "record")
            entry.add_bytes("record", _encode(own_record))
        yield entry


def _encode(value: object) -> bytes:
    """File names and extracted text can hold lone surrogates, which `json.loads` reads back."""
    return json.dumps(value, ensure_ascii=False).encode(errors="surrogatepass")


def _fetch(searcher: tantivy.Searcher, key: str) -> Iterator[tantivy.Document]:
    if count := searcher.doc_freq("keys", key):
        hits = searcher.search(tantivy.Query.term_query(SCHEMA, "keys", key, "basic"), count, count=False).hits
        for address in sorted((address for _, address in hits), key=lambda each: (each.segment_ord, each.doc)):
            yield searcher.doc(address)


def _text(searcher: tantivy.Searcher, path: str) -> str:
    pieces = sorted(json.loads(entry["piece"][0]) for entry in _fetch(searcher, f"text {_key(path)}"))
    return "".join(piece for _, piece in pieces)
