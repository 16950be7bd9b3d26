"""Passages as documents have them: short, under a heading, in a list, or as an entry of an FAQ."""

import bisect
import dataclasses
import random
import re
from collections.abc import Sequence

from qa.data.examples import Example, Label
from qa.decoding.answers import SENTENCE_BREAK

LONGEST_LIST = 3000  # characters


class Sentences:
    """The sentences of an example's passage. `first` to `last` are those of its answer, or else the likeliest one."""

    def __init__(self, example: Example) -> None:
        context = example.context
        self.edges = sorted({0, *(match.end() for match in SENTENCE_BREAK.finditer(context)), len(context)})
        self.texts = [context[start:end] for start, end in zip(self.edges, self.edges[1:], strict=False)]
        if span := answer_span(example):
            self.first, self.last = (bisect.bisect_right(self.edges, offset) - 1 for offset in (span[0], span[1] - 1))
        else:
            asked = _stems(example.question)
            shared = [len(asked & _stems(text)) for text in self.texts]
            self.first = self.last = shared.index(max(shared)) if shared else 0

    def around(self, before: int, after: int) -> tuple[int, int]:
        """The characters of those sentences, with some more on each side."""
        return self.edges[max(self.first - before, 0)], self.edges[min(self.last + 1 + after, len(self.texts))]


def answer_span(example: Example) -> tuple[int, int] | None:
    """Where the answer that is trained on lies."""
    spans = ((label.start, label.end) for label in example.answers if label.start is not None and label.end is not None)
    return next(spans, None)


def shortened(example: Example, dice: random.Random) -> Example:
    """The sentence that matters, with up to two before it and one after."""
    start, end = Sentences(example).around(dice.choice((0, 1, 1, 2)), dice.choice((0, 1)))
    return _rewritten(example, example.context[start:end].rstrip(), -start)


def laid_out(example: Example, dice: random.Random) -> Example:
    layout, sentences = dice.random(), Sentences(example)
    if layout < 0.15 and example.answers:  # an FAQ's entry
        start, end = sentences.around(0, dice.choice((0, 1)))
        heading = f"{example.question.strip()}\n\n"
        return _rewritten(example, heading + example.context[start:end].rstrip(), len(heading) - start)
    if layout < 0.35 and sentences.first == sentences.last and len(example.context) <= LONGEST_LIST:
        bullet = dice.choice(("- ", "• ", "* "))
        items = [bullet + text.rstrip() + "\n" for text in sentences.texts]
        shift = sum(map(len, items[: sentences.first])) + len(bullet) - sentences.edges[sentences.first]
        return _rewritten(example, "".join(items).rstrip(), shift)
    heading = f"{_heading(example, dice)}\n\n"
    return _rewritten(example, heading + example.context, len(heading))


def echo(examples: Sequence[Example], dice: random.Random) -> Example:
    """A passage that only repeats the question, alone or in a list of others, and so has no answer."""
    asked, *others = (dice.choice(examples).question.strip() for _ in range(dice.choice((1, 1, 2, 4))))
    others.insert(dice.randint(0, len(others)), asked)
    return Example("echo", asked, "\n".join(others))


def _heading(example: Example, dice: random.Random) -> str:
    """The document's title, or a word or two that the question and the passage share."""
    title = example.document.replace("_", " ")
    words = [word for word in re.findall(r"\w{5,}", example.question) if word in example.context]
    if title and not title.startswith("untitled") and (not words or dice.random() < 0.5):
        return title
    return " ".join(dice.sample(words, min(len(words), dice.choice((1, 2))))).capitalize() or "Overview"


def _rewritten(example: Example, context: str, shift: int) -> Example:
    """The example on another context, in which its answer lies `shift` characters further on."""
    span = answer_span(example)
    if span is None:
        return example if example.answers else dataclasses.replace(example, context=context)
    label = Label(example.context[span[0] : span[1]], span[0] + shift)
    return dataclasses.replace(example, context=context, answers=(label,))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())}
