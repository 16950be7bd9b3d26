"""A passage cut into pieces, by what is in the known answer and what is in the predicted one."""

import itertools
from typing import NamedTuple

from qa.data.examples import Example
from qa.decoding.answers import Answer


class Piece(NamedTuple):
    text: str
    gold: bool
    predicted: bool


def mark_passage(example: Example, answer: Answer, reach: int = 600) -> list[Piece]:
    """Plain text further than `reach` characters from a mark is left out, with "…" in its place."""
    golds = [range(label.start, label.end) for label in example.answers if label.start is not None and label.end]
    gold, predicted = golds[0] if golds else range(0), range(answer.start, answer.end)
    pieces = []
    for start, end in itertools.pairwise(
        sorted({0, len(example.context), gold.start, gold.stop, predicted.start, predicted.stop})
    ):
        text = example.context[start:end]
        if len(text) > 2 * reach and start not in gold and start not in predicted:
            text = f"{text[:reach]} … {text[-reach:]}"
        pieces.append(Piece(text, start in gold, start in predicted))
    return pieces
