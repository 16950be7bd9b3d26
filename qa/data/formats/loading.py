"""From a file in any layout to examples with unique ids and checked answers."""

import hashlib
import logging
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.examples import Example, Label, is_blank
from qa.data.formats.alignment import Outcome, align
from qa.data.formats.answers import GivenAnswer
from qa.data.formats.records import Record, read_records

logger = logging.getLogger(__name__)

IDS_SHOWN = 5
QUESTION_SHOWN = 80  # characters
NOTICES: dict[Outcome | str, tuple[int, str]] = {
    Outcome.REPAIRED: (logging.WARNING, "wrong answer offsets repaired"),
    Outcome.GUESSED: (logging.WARNING, "answers with no start that occur more than once, put at the first place"),
    Outcome.ABSENT: (logging.WARNING, "answers not in their context, which are scored but not trained on"),
    "blank": (logging.WARNING, "rows with a blank question or context"),
    "disputed": (logging.WARNING, 'questions with both an answer and "no answer", which keep the answer'),
    "shared id": (
        logging.WARNING,
        "questions asked again on another passage under one id, which gets -2, -3 and so on",
    ),
    "repeated": (logging.INFO, "rows that repeat a question, joined with the first"),
    "unanswerable": (logging.INFO, "unanswerable questions"),
}

Findings = defaultdict[Outcome | str, list[str]]  # the questions that each notice applies to


def load_examples(path: StrPath, *, context_optional: bool = False, encoding: str | None = None) -> list[Example]:
    """Read the questions of a file, in its order. docs/data-formats.md lists the layouts.

    Repairs and other findings are logged. An example that names a `file` has no context yet: fill it in, and then
    call `locate`.

    Args:
        context_optional: also take a file of questions alone, giving each an empty context.
        encoding: that of a text file, in place of the detected one.

    Raises:
        InputError: the file cannot be read, holds no questions or uses one id for two of them.
    """
    path = Path(path)
    collection = _Collection(path, context_optional)
    for record in read_records(path, context_optional, encoding):
        collection.add(record)
    return collection.finish()


def locate(examples: Iterable[Example], name: StrPath = "labels") -> list[Example]:
    """Place the labels of examples whose contexts were filled in after loading, with the same notices as loading gives.

    Labels that are already placed, and examples that still have no context, stay as they are. `name` opens each notice.
    """
    findings: Findings = defaultdict(list)
    located = []
    for example in examples:
        if not is_blank(example.context) and all(label.start is None for label in example.answers):
            answers = [(label.text, None, None) for label in example.answers]
            example = replace(example, answers=_place(example.context, answers, example, findings))
        located.append(example)
    _report(findings, str(name))
    return located


def _place(
    context: str, answers: Iterable[GivenAnswer], owner: Record | Example, findings: Findings
) -> tuple[Label, ...]:
    labels = []
    for text, start, end in answers:
        label, outcome = align(context, text, start, end)
        labels.append(label)
        if outcome is not Outcome.GIVEN:
            findings[outcome].append(_name(owner))
    return tuple(labels)


class _Collection:
    """The examples of a file so far. Rows that ask the same on one passage are joined, unless their ids differ."""

    def __init__(self, path: Path, context_optional: bool) -> None:
        self.path = path
        self.context_optional = context_optional
        self.findings: Findings = defaultdict(list)
        self.examples: list[Example] = []  # with the ids that the file gives, or none
        self.places: list[str] = []  # of each example
        self.passages: dict[str, tuple[str, dict[str, int]]] = {}  # the one shared string, and where each question is
        self.owners: dict[str, int] = {}  # the first example with each id
        self.repeats: dict[tuple[int, str], int] = {}  # a question asked again, by its first place and its other id
        self.made_up_ids: dict[int, str] = {}
        self.digests: dict[str, bytes] = {}
        self.unknown_id = ""

    def add(self, record: Record) -> None:
        passage = record.file or record.context
        if passage not in self.passages:
            self.passages[passage] = (passage, {})
        shared, questions = self.passages[passage]
        example = self._example(record, "" if record.file else shared)
        new = len(self.examples)
        position = questions.setdefault(record.question.strip(), new)
        if position != new and not (passage or record.id or example.labelled):
            position = new  # in a plain list of questions, each line gets an answer
        elif position != new and record.id and self.examples[position].id not in ("", record.id):
            position = self.repeats.setdefault((position, record.id), new)
        if position == new:
            self.examples.append(example)
            self.places.append(record.place)
        else:
            self._join(position, example, record)
        self._note_id(position, record)

    def finish(self) -> list[Example]:
        if not self.examples:
            raise InputError(f"{self.path} holds no questions.")
        uses: Counter[str] = Counter()
        for position, stem in self.made_up_ids.items():
            identifier = stem
            while self.owners.setdefault(identifier, position) != position:
                uses[stem] += 1
                identifier = f"{stem}-{uses[stem] + 1}"
            self.examples[position] = replace(self.examples[position], id=identifier)
        if self.unknown_id:
            logger.warning('%s: ids are made up. If %r holds your own, rename it to "id".', self.path, self.unknown_id)
        _report(self.findings, str(self.path))
        return self.examples

    def _example(self, record: Record, context: str) -> Example:
        awaits_context = bool(record.file) or (self.context_optional and is_blank(context))
        if awaits_context:
            labels = tuple(Label(text.strip(), None) for text, _, _ in record.answers or ())
        else:
            labels = _place(context, record.answers or (), record, self.findings)
        if record.answers == []:
            self.findings["unanswerable"].append(_name(record))
        if is_blank(record.question) or (is_blank(context) and not awaits_context):
            self.findings["blank"].append(_name(record))
        file = _resolve(record, self.path.parent) if record.file else ""
        return Example(record.id, record.question, context, labels, record.answers is not None, record.document, file)

    def _join(self, position: int, repeat: Example, record: Record) -> None:
        first = self.examples[position]
        self.findings["repeated"].append(record.place)
        if first.labelled and repeat.labelled and bool(first.answers) != bool(repeat.answers):
            self.findings["disputed"].append(_name(record))
        answers = tuple(dict.fromkeys(first.answers + repeat.answers))
        labelled = first.labelled or repeat.labelled
        self.examples[position] = replace(first, id=first.id or repeat.id, answers=answers, labelled=labelled)

    def _note_id(self, position: int, record: Record) -> None:
        """Check the file's own id, or plan one where it has none or has used it on another passage."""
        identifier = self.examples[position].id
        if not identifier:
            self.made_up_ids[position] = self._make_up_id(record)
            self.unknown_id = self.unknown_id or record.unknown_id
        elif (owner := self.owners.setdefault(identifier, position)) == position:
            self.made_up_ids.pop(position, None)
        elif self.examples[owner].question.strip() == record.question.strip():
            self.made_up_ids[position] = identifier
            self.findings["shared id"].append(_name(record))
        else:
            raise InputError(f"{record.place}: the id {identifier!r} is used twice, first at {self.places[owner]}.")

    def _make_up_id(self, record: Record) -> str:
        """An id that follows from a question and its passage, so that it survives a change of layout or row order."""
        passage = record.file or record.context
        if passage not in self.digests:
            self.digests[passage] = hashlib.sha256(passage.encode()).digest()
        # The letter keeps a spreadsheet from reading the id as a number.
        return "q" + hashlib.sha256(self.digests[passage] + record.question.encode()).hexdigest()[:15]


def _resolve(record: Record, folder: Path) -> str:
    try:
        return str((folder / record.file.replace("\\", "/")).resolve())  # the sheet may come from Windows
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"{record.place}: {record.file!r:.60} cannot be a file's name: {error}.") from error


def _name(question: Record | Example) -> str:
    """How a user finds the question in their file. An example's id may be made up, and so not be there."""
    if isinstance(question, Example):
        return repr(textwrap.shorten(question.question, QUESTION_SHOWN, placeholder="..."))
    return f"id {question.id!r}" if question.id else question.place


def _report(findings: Findings, source: str) -> None:
    for finding, (level, description) in NOTICES.items():
        if found := findings[finding]:
            names = [name.removeprefix(f"{source}, ") for name in dict.fromkeys(found)]
            shown = ", ".join(names[:IDS_SHOWN]) + (", ..." if len(names) > IDS_SHOWN else "")
            logger.log(level, "%s: %d %s (%s).", source, len(found), description, shown)
