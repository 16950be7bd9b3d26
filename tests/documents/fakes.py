"""A reader that needs no network, and folders to ask."""

import math
import re

from qa.decoding.scoring import Candidates, Scoring, Span

WORDS = re.findall(
    r"\w+", "amber birch cedar dune ember fjord grove heath inlet juniper kelp larch moss oak pine reed yew"
)


class NumberReader:
    """Finds the numbers of a passage. One followed by "!" is sure, one followed by "?" unlikely, any other even."""

    def __init__(self, threshold=None):
        self.scoring = Scoring(threshold=threshold)
        self.pairs = []

    def candidates(self, pairs, top_k=1, progress=False):
        self.pairs += pairs
        return [self._read(context, top_k) for _, context in pairs]

    def _read(self, context, top_k):
        chances = {"!": 0.999, "?": 0.01, "": 0.5}
        spans = [Span(*found.span(1), math.log(chances[found[2]])) for found in re.finditer(r"(\d+)([!?]?)", context)]
        spans.sort(key=lambda span: -span.log_probability)
        return Candidates(spans[:top_k], math.log(0.25))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def filler(count=250):
    """Enough paragraphs without numbers to make a collection too large to read whole."""
    sentences = [f"The {WORDS[n % 17]} grows near the {WORDS[n // 17 % 17]}. " for n in range(count)]
    return "\n\n".join((sentence * 12).strip() for sentence in sentences)
