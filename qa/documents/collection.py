"""`Documents`: ask questions of files and folders."""

import functools
import logging
import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.core.progress import progress_bar
from qa.data.examples import is_blank
from qa.decoding.answers import Answers
from qa.documents import ranking
from qa.documents.extraction import Document, extract
from qa.documents.index import Index, Snapshot, cache_folder
from qa.documents.passages import Passage
from qa.documents.ranking import Reading
from qa.documents.search import Results, Search
from qa.documents.sources import File, Listing, Source, Unsaved, list_files, open_source
from qa.reading.reader import Answerer, Reader, require_top_k

logger = logging.getLogger(__name__)
QUESTIONS_AT_ONCE = 128
REMINDERS = 5  # how many bad files are named again, of those that an earlier run named
REST_FACTOR = 50  # asking looks for changed files again after this many times as long as the last look took


class _State(NamedTuple):
    """The documents at one moment. A question uses one state from start to end, whatever other threads do."""

    listing: Listing
    snapshot: Snapshot
    search: Search
    names: dict[str, str | None]  # of the files that could be read, by path
    skipped: dict[str, str]  # the reason, by name
    just_read: set[str]  # the names of the files that the index did not have


class Documents:
    """PDF, Word, HTML, Markdown and text files that answer questions together. Several threads can share them.

    Args:
        source: a file, a folder or a glob, or a list of them.
        reader: a `Reader` or an `Ensemble`; by default the bundled reader.
        encoding: that of the text files, where it should not be detected.
        progress: show progress bars for long work.
        auto_refresh: let asking look for added, changed and deleted files. If False, only `refresh` does.

    Example:
        documents = Documents("handbook/")
        best = documents.ask("how many vacation days do i get")[0]
        print(best.text, best.score, best.file, best.page, best.section)
    """

    def __init__(
        self,
        source: StrPath | Iterable[StrPath | Unsaved],
        reader: Answerer | None = None,
        *,
        encoding: str | None = None,
        progress: bool = False,
        auto_refresh: bool = True,
    ) -> None:
        given = [source] if isinstance(source, str | os.PathLike) else list(source)
        opened = [each if isinstance(each, Unsaved) else open_source(each, encoding) for each in given]
        self._sources = list(dict.fromkeys(each for each in opened if isinstance(each, Source)))
        self._unsaved = {f"unsaved {number}": each for number, each in enumerate(opened) if isinstance(each, Unsaved)}
        self._encoding, self._progress, self._auto_refresh = encoding, progress, auto_refresh
        identity = sorted((str(each.root), each.pattern or "") for each in self._sources), encoding
        self._index = Index(None if self._unsaved or not given else identity)
        self._refreshing = threading.Lock()
        self._state = self._load(self._list())
        self._require_text(", ".join(str(each) for each in given if not isinstance(each, Unsaved)))
        _report(self._state, {})
        self.reader = reader or Reader.load()

    @property
    def files(self) -> list[str]:
        """The names of the files that are searched, as answers give them."""
        return [name for name in self._state.names.values() if name is not None]

    @property
    def skipped(self) -> dict[str, str]:
        """The files that could not be read, each with the reason."""
        return dict(self._state.skipped)

    def text(self, file: StrPath) -> str:
        """The text of one of `files`, which its answers' offsets count in."""
        state, name = self._state, os.fspath(file)
        path = next((path for path, own in state.names.items() if own == name), os.path.realpath(name))
        if path not in state.names:
            raise InputError(state.skipped.get(name, f"{name} is not one of the documents."))
        return state.snapshot.text(path)

    def ask(self, question: str, top_k: int = 1, *, min_score: float | None = None) -> Answers:
        """Up to `top_k` answers, best first. If the documents do not say, the first has `text=""`.

        Args:
            min_score: leave out answers that score lower. By default, the reader's own setting.
        """
        _require_question(question)
        return self.ask_all([question], top_k, min_score=min_score)[0]

    def ask_all(self, questions: Iterable[str], top_k: int = 1, *, min_score: float | None = None) -> list[Answers]:
        """One list of answers for each question. This is faster than asking one by one. A blank one gets no answer."""
        require_top_k(top_k)
        scoring = self.reader.scoring.overridden(min_score=min_score)
        state = self._current()
        text = functools.cache(state.snapshot.text)  # answers from one file share one copy of its text

        def source(passage: Passage) -> tuple[str | None, str]:
            return state.names[passage.file or ""], text(passage.file)

        return [ranking.answers(reading, scoring, top_k, source) for reading in self._read(state, questions, top_k)]

    def search(self, question: str) -> Results:
        """The passages that `ask` would choose from, without reading them."""
        return self._current().search(question)

    def readings(self, questions: Iterable[str]) -> Iterator[Reading]:
        """For each question, the passages that the search found and the spans that the reader found in them."""
        return self._read(self._current(), questions, 1)

    def refresh(self) -> None:
        """Follow added, changed and deleted files now. Asking does so too, in at most a fiftieth of its time."""
        with self._refreshing:
            self._refresh()

    def _current(self) -> _State:
        if self._auto_refresh and time.monotonic() >= self._next_look and self._refreshing.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._refreshing.release()
        return self._state

    def _refresh(self) -> None:
        listing, before = self._list(), self._state
        if listing != before.listing:
            self._state = self._load(listing)
            _report(self._state, before.skipped)

    def _list(self) -> Listing:
        began = time.monotonic()
        listing = list_files(self._sources, avoid=cache_folder())
        self._next_look = began + REST_FACTOR * (time.monotonic() - began)
        listing.files.update({path: File(each.name or "", path, "", "") for path, each in self._unsaved.items()})
        return listing

    def _load(self, listing: Listing) -> _State:
        just_read = set()

        def read(file: File) -> Document:
            just_read.add(file.name)
            unsaved = self._unsaved.get(file.path)
            return unsaved.document if unsaved else extract(file.path, self._encoding)

        snapshot = self._index.update(listing.files, read, self._progress)
        names, skipped = {}, dict(listing.skipped)
        for path, file in listing.files.items():
            if problem := snapshot.records[path].problem:
                skipped[file.name] = problem.replace(path, file.name)
            else:
                names[path] = file.name or None
        return _State(listing, snapshot, Search(snapshot), names, skipped, just_read)

    def _require_text(self, given: str) -> None:
        state = self._state
        if state.search.has_passages:
            return
        if len(state.skipped) == 1 and not state.names:
            raise InputError(*state.skipped.values())
        _report(state, {})
        if state.names:
            raise InputError(f"The context is empty: there is no text in {given or 'it'}.")
        raise InputError(f"There is no document that can be read in {given or 'an empty list'}.")

    def _read(self, state: _State, questions: Iterable[str], top_k: int) -> Iterator[Reading]:
        questions = _checked_questions(questions)
        quiet = not self._progress or len(questions) <= QUESTIONS_AT_ONCE
        with progress_bar(desc="Answering", total=len(questions), unit="question", leave=False, disable=quiet) as bar:
            for first in range(0, len(questions), QUESTIONS_AT_ONCE):
                readings = [
                    Reading(question, Results([]) if is_blank(question) else state.search(question))
                    for question in questions[first : first + QUESTIONS_AT_ONCE]
                ]
                ranking.read(readings, self.reader, top_k)
                bar.update(len(readings))
                yield from readings


def ask_passages(
    question: str,
    passages: Sequence[str | Passage],
    reader: Answerer,
    top_k: int = 1,
    *,
    min_score: float | None = None,
) -> Answers:
    """Answer from the passages that your own retriever found, best first. Offsets count in the answer's passage."""
    _require_question(question)
    require_top_k(top_k)
    scoring = reader.scoring.overridden(min_score=min_score)
    own = [Passage(each) if isinstance(each, str) else each for each in passages]
    if isinstance(passages, str) or not all(isinstance(each, Passage) for each in own):
        raise InputError("passages must be a list of strings or of Passage objects.")
    reading = Reading(question, ranking.in_given_order([each for each in own if not is_blank(each.text)]))
    ranking.read([reading], reader, top_k)
    return ranking.answers(reading, scoring, top_k, lambda passage: (passage.file, passage.text))


def _report(state: _State, reported: dict[str, str]) -> None:
    """Name each skipped file, unless it is `reported`. A folder full of pictures gets its long list only once."""
    unreported = [name for name, problem in state.skipped.items() if reported.get(name) != problem]
    new = [name for name in unreported if name in state.just_read]
    old = [name for name in unreported if name not in state.just_read]
    for name in new + old[:REMINDERS]:
        logger.warning("Skipped: %s", state.skipped[name])
    if old[REMINDERS:]:
        logger.warning("Skipped %d more files that cannot be read.", len(old[REMINDERS:]))


def _require_question(question: str) -> None:
    if not isinstance(question, str):
        raise InputError(f"The question must be a string, not {type(question).__name__}.")
    if is_blank(question):
        raise InputError("The question is empty.")


def _checked_questions(questions: Iterable[str]) -> list[str]:
    listed = list(questions)
    if isinstance(questions, str) or not all(isinstance(question, str) for question in listed):
        raise InputError("questions must be a list of strings.")
    if blank := sum(map(is_blank, listed)):
        logger.warning("%d question(s) are blank, and get an empty answer.", blank)
    return listed
