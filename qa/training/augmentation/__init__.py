"""Making a training set more like what users bring. Whatever is made here is model-labelled, and only trained on."""

import dataclasses
import random
from collections.abc import Sequence
from typing import NamedTuple

from qa.data.examples import Example
from qa.settings import TrainingSettings
from qa.training.augmentation import negatives, passages, questions, tables

TABLES, ECHOES = 0.12, 0.04  # made-up examples, for each one that `document_text` lays out


class Lessons(NamedTuple):
    examples: list[Example]  # those of the files, in order, and then the made-up ones
    for_teacher: list[list[Example]]  # those of each file, with their questions as the file has them


def augment(files: Sequence[Sequence[Example]], settings: TrainingSettings) -> Lessons:
    """Vary the examples and add new ones, in the shares that `settings` ask for. The seed fixes the result."""

    def chance(purpose: str, example: Example) -> random.Random:
        return random.Random(f"{settings.seed} {purpose} {example.id} {example.question}")

    def with_passage_varied(example: Example) -> Example:
        if settings.short_passages and (dice := chance("short", example)).random() < settings.short_passages:
            example = passages.shortened(example, dice)
        if settings.document_text and (dice := chance("layout", example)).random() < settings.document_text:
            example = passages.laid_out(example, dice)
        return example

    def with_question_varied(example: Example) -> Example:
        if settings.typed_questions and (dice := chance("typed", example)).random() < settings.typed_questions:
            return dataclasses.replace(example, question=questions.as_typed(example.question, dice))
        return example

    originals = [example for file in files for example in file]
    dice = random.Random(settings.seed)
    made_up = list(map(with_passage_varied, negatives.hard_negatives(originals, settings.hard_negatives, dice)))
    laid_out = settings.document_text * len(originals)
    made_up += [passages.echo(originals, dice) for _ in range(round(ECHOES * laid_out))]
    made_up += [tables.table_example(dice) for _ in range(round(TABLES * laid_out))]

    for_teacher = [list(map(with_passage_varied, file)) for file in files]
    examples = [example for part in (*for_teacher, made_up) for example in part]
    return Lessons(list(map(with_question_varied, examples)), for_teacher)
