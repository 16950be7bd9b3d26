"""Hard negatives: passages that are about a question, but do not hold its answer."""

import random
from collections.abc import Sequence

from qa.data.examples import Example
from qa.documents.extraction import Block, Document
from qa.documents.index import Index
from qa.documents.search import Search
from qa.documents.sources import File
from qa.training.augmentation.passages import Sentences, answer_span

SEARCHED = 0.6  # the share that a search finds; the rest are the question's own passage, less the answer's sentence


def hard_negatives(examples: Sequence[Example], share: float, dice: random.Random) -> list[Example]:
    """An unanswerable example for about `share` of the answerable ones."""
    chosen = [example for example in examples if answer_span(example) and dice.random() < share]
    if not chosen:
        return []
    search, negatives = _search_of(list(dict.fromkeys(example.context for example in examples))), []
    for example in chosen:
        found = [hit.passage.text for hit in search(example.question).hits]
        candidates = (
            [*found, _without_answer(example)] if dice.random() < SEARCHED else [_without_answer(example), *found]
        )
        answers = [label.located_text(example.context).lower() for label in example.answers]
        usable = (text for text in candidates if text.strip() and not any(each in text.lower() for each in answers))
        if context := next(usable, None):
            negatives.append(Example(f"{example.id} negative", example.question, context, document=example.document))
    return negatives


def _search_of(contexts: list[str]) -> Search:
    """The search that `Documents` uses, with each context as a file."""

    def read(file: File) -> Document:
        text = contexts[int(file.path)]
        return Document(text, (Block(0, len(text), None, None, "paragraph"),))

    files = {str(number): File(name="", path=str(number), label="", stamp="") for number in range(len(contexts))}
    return Search(Index(None).update(files, read, progress=False))


def _without_answer(example: Example) -> str:
    sentences = Sentences(example)
    (first, last), (start, end) = sentences.around(2, 2), sentences.around(0, 0)
    return (example.context[first:start] + example.context[end:last]).strip()
