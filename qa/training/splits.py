"""The examples to train on and to validate on."""

import logging
import math
import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qa.core.errors import InputError
from qa.data.downloads import squad_path
from qa.data.examples import Example
from qa.documents.labels import load_labels
from qa.evaluation.scoring import labelled
from qa.settings import TrainingSettings

logger = logging.getLogger(__name__)
HELD_OUT = 0.15  # of the questions
MOST_HELD_OUT = 5000


class Splits(NamedTuple):
    train: list[list[Example]]  # for each file
    dev: dict[str, list[Example]]  # by each file's name


def load_splits(settings: TrainingSettings) -> Splits:
    """Labelled examples, sampled to `train_size` and `validation_size`."""

    def load(paths: tuple[str, ...], split: str) -> list[tuple[str, list[Example]]]:
        paths = paths or (str(squad_path(settings.data_dir, split, settings.squad_version)),)
        return [(path, _labelled(path, settings.encoding)) for path in paths]

    train = load(settings.train_path, "train")
    if settings.train_path and not settings.dev_path:
        dev, total = (
            [(path, _held_out_of(path, examples)) for path, examples in train],
            sum(len(each) for _, each in train),
        )
        held = {example.context for _, examples in dev for example in examples}  # files may share passages
        train = [(path, [example for example in examples if example.context not in held]) for path, examples in train]
        logger.info("Held out %d of %d questions for validation.", sum(len(each) for _, each in dev), total)
    else:
        dev = load(settings.dev_path, "dev")
    stems = [Path(path).stem for path, _ in dev]
    names = stems if len(set(stems)) == len(stems) else [path for path, _ in dev]
    return Splits(
        sample_files([examples for _, examples in train], settings.train_size),
        {name: sample(examples, settings.validation_size) for name, (_, examples) in zip(names, dev, strict=True)},
    )


def sample(examples: Sequence[Example], size: int) -> list[Example]:
    """The same `size` examples every time; all of them if `size` is 0."""
    return random.Random(0).sample(examples, size) if 0 < size < len(examples) else list(examples)


def sample_files(files: list[list[Example]], size: int) -> list[list[Example]]:
    """`size` examples in all, or every one if that is 0.

    A file's answerable and its unanswerable questions each get a share by the square root of their number, so that a
    small set is not drowned. A smaller sample is the start of a larger one, so they share a teacher's cached work.
    """
    if not size:
        return files
    queue = []
    for number, examples in enumerate(files):
        for answerable in (True, False):
            kind = [example for example in examples if bool(example.answers) == answerable]
            random.Random(0).shuffle(kind)
            queue += [((rank + 0.5) / math.sqrt(len(kind)), number, example) for rank, example in enumerate(kind)]
    chosen = sorted(queue, key=lambda entry: entry[0])[:size]
    return [[example for _, file, example in chosen if file == number] for number in range(len(files))]


def _labelled(path: str, encoding: str) -> list[Example]:
    examples = load_labels(path, encoding=encoding or None)
    if not any(example.labelled for example in examples):
        raise InputError(f"{path} has no answers, and training needs them.")
    return labelled(examples)


def _held_out_of(path: str, examples: list[Example]) -> list[Example]:
    try:
        return hold_out(examples)[1]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def hold_out(examples: Sequence[Example], share: float = HELD_OUT) -> tuple[list[Example], list[Example]]:
    """Split off about `share` of the questions, in whole documents. In a file of one document, passages stand in."""
    document_of = {example.context: example.document or example.context for example in examples}
    if len(set(document_of.values())) == 1:
        document_of = {context: context for context in document_of}
    sizes: dict[str, int] = defaultdict(int)
    for example in examples:
        sizes[document_of[example.context]] += 1
    if len(sizes) == 1:
        raise InputError("All questions are on one passage, so none can be held out. Give --dev_path.")
    room, held = min(share * len(examples), MOST_HELD_OUT), set()
    for document in random.Random(0).sample(list(sizes), len(sizes)):
        if sizes[document] <= room:
            held.add(document)
            room -= sizes[document]
    if sum(sizes[document] for document in held) < room and len(held) < len(sizes) - 1 or not held:
        held.add(min((document for document in sizes if document not in held), key=sizes.__getitem__))  # too few so far
    train = [example for example in examples if document_of[example.context] not in held]
    return train, [example for example in examples if document_of[example.context] in held]
