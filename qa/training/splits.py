"""The examples to train on and to validate on."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence

from qa.core.errors import InputError
from qa.data import load_examples
from qa.data.downloads import squad_path
from qa.data.examples import Example
from qa.settings import TrainingSettings

logger = logging.getLogger(__name__)
HELD_OUT = 0.15  # of the questions
MOST_HELD_OUT = 5000


def load_splits(settings: TrainingSettings) -> tuple[list[Example], list[Example]]:
    train = _labelled(settings.train_path or str(squad_path(settings.data_dir, "train", settings.squad_version)))
    if settings.train_path and not settings.dev_path:
        train, dev = hold_out(train)
        logger.info("Held out %d of %d questions for validation.", len(dev), len(train) + len(dev))
        return train, dev
    return train, _labelled(settings.dev_path or str(squad_path(settings.data_dir, "dev", settings.squad_version)))


def _labelled(path: str) -> list[Example]:
    examples = load_examples(path)
    labelled = [example for example in examples if example.labelled]
    if not labelled:
        raise InputError(f"{path} has no answers, and training needs them.")
    if len(labelled) < len(examples):
        logger.warning("%s: left out %d questions that come without answers.", path, len(examples) - len(labelled))
    return labelled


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
