"""From a file in any layout to examples with unique ids and checked answers."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.examples import Example, is_blank
from qa.data.formats.alignment import Outcome, align
from qa.data.formats.layouts import read_records
from qa.data.formats.records import Record

logger = logging.getLogger(__name__)

IDS_SHOWN = 5
NOTICES: dict[Outcome | str, tuple[int, str]] = {
    Outcome.REPAIRED: (logging.WARNING, "wrong answer offsets repaired"),
    Outcome.GUESSED: (logging.WARNING, "answers with no start that occur more than once, put at the first place"),
    Outcome.ABSENT: (logging.WARNING, "answers not in their context, which are scored but not trained on"),
    "blank": (logging.WARNING, "rows with a blank question or context"),
    "unanswerable": (logging.INFO, "unanswerable questions"),
}


def load_examples(path: StrPath, *, context_optional: bool = False, encoding: str | None = None) -> list[Example]:
    """Read the questions of a file, in its order. docs/data-formats.md lists the layouts.

    Every located answer is a slice of its context. Repairs and other findings are logged.

    Args:
        context_optional: also take a file of questions alone, giving each an empty context.

    Raises:
        InputError: the file cannot be read, holds no questions or uses an id twice.
    """
    examples = []
    contexts: dict[str, str] = {}
    places: dict[str, str] = {}  # of each id
    made_up_ids = _MadeUpIds()
    findings: dict[Outcome | str, list[str]] = defaultdict(list)  # the ids that each applies to
    for record in read_records(Path(path), context_optional, encoding):
        context = contexts.setdefault(record.context, record.context)
        identifier = record.id or made_up_ids.next(record)
        if identifier in places:
            raise InputError(f"{record.place}: the id {identifier!r} is used twice, first at {places[identifier]}.")
        places[identifier] = record.place

        labels = []
        for text, start in record.answers or ():
            label, outcome = align(context, text, start)
            labels.append(label)
            if outcome is not Outcome.GIVEN and (context or not context_optional):
                findings[outcome].append(_name(record))
        if record.answers == []:
            findings["unanswerable"].append(_name(record))
        if is_blank(record.question) or (is_blank(context) and not context_optional):
            findings["blank"].append(_name(record))
        labelled = record.answers is not None
        examples.append(Example(identifier, record.question, context, tuple(labels), labelled, record.document))

    if not examples:
        raise InputError(f"{path} holds no questions.")
    for finding, (level, description) in NOTICES.items():
        if found := findings[finding]:
            names = [name.removeprefix(f"{Path(path)}, ") for name in dict.fromkeys(found)]
            shown = ", ".join(names[:IDS_SHOWN]) + (", ..." if len(names) > IDS_SHOWN else "")
            logger.log(level, "%s: %d %s (%s).", path, len(found), description, shown)
    return examples


def locate(examples: Iterable[Example]) -> list[Example]:
    """Place the labels of examples whose contexts were filled in after loading."""
    return [
        replace(each, answers=tuple(align(each.context, label.text, label.start)[0] for label in each.answers))
        for each in examples
    ]


class _MadeUpIds:
    """Ids that follow from a question and its context, so that they survive a change of layout or of row order."""

    def __init__(self) -> None:
        self.digests: dict[str, bytes] = {}
        self.uses: Counter[str] = Counter()

    def next(self, record: Record) -> str:
        if record.context not in self.digests:
            self.digests[record.context] = hashlib.sha256(record.context.encode()).digest()
        # The letter keeps a spreadsheet from reading the id as a number.
        name = "q" + hashlib.sha256(self.digests[record.context] + record.question.encode()).hexdigest()[:15]
        self.uses[name] += 1
        return name if self.uses[name] == 1 else f"{name}-{self.uses[name]}"


def _name(record: Record) -> str:
    return f"id {record.id!r}" if record.id else record.place
