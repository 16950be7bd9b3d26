"""Reading the passages that a search found, and weighing what the reader and the search say.

A span's *value* is the reader's calibrated log odds that it is right, less a penalty for how far its passage scored
below the search's best. Values order the spans, and decide when to stop reading. A span's *score* also counts how
clearly the search preferred its best passage, and is calibrated with questions that the documents do not cover.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qa.core.limits import MAX_TOP_K
from qa.decoding.answers import Answer, Answers
from qa.decoding.scoring import Candidates, Scoring, Span
from qa.documents.passages import Passage
from qa.documents.search import Hit, Results

if TYPE_CHECKING:
    from qa.reading.reader import Answerer

SPARE_SPANS = 2  # asked of the reader beyond top_k, since those in a heading are dropped
LARGE = 200  # passages; in fewer, chance matches are rarer, and the score stays nearer to the reader's own


@dataclass(frozen=True)
class Weights:
    """The constants of the ranking. `experiments/fit_ranking.py` fits them to the bundled reader."""

    search: float = 0.15  # the value that a span loses for each point of search score below the best passage
    rank: float = 1.0  # the same for each unit of log(rank), where a retriever gives only an order
    hope: float = 1.0  # a passage is read if a span of these log odds in it would come first
    slope: float = 1.07  # the score's log odds are slope * value + lead * Results.lead + shift
    lead: float = 0.47
    shift: float = -1.36
    least_score: float = 0.24  # below it, a reader that can abstain gives no answer


WEIGHTS = Weights()


class Finding(NamedTuple):
    span: Span  # in the file's text
    passage: Passage
    value: float
    doubt: float  # the reader's, about the whole passage

    @property
    def text(self) -> str:
        return self.passage.text[self.span.start - self.passage.start : self.span.end - self.passage.start]


@dataclass
class Reading:
    """One question's way through its hits."""

    question: str
    results: Results
    weights: Weights = WEIGHTS
    findings: list[Finding] = field(default_factory=list)  # best first
    read: int = 0
    settled: bool = False  # whether the first answer is final

    def due(self, top_k: int) -> list[Hit]:
        """The passages to read next. Once the first answer is settled, reading goes on only to find further ones."""
        unread = self.results.hits[self.read :]
        if self.results.whole or not unread:
            return unread
        if self.findings:
            self.settled |= self.findings[0].value >= self.weights.hope - self._penalty()
        return [] if self.settled and top_k == 1 else unread[:1]

    def add(self, found: Candidates, scoring: Scoring) -> None:
        """Take in what the reader found in the next passage."""
        passage = self.results.hits[self.read].passage
        spans = [located for span in found.spans if (located := passage.locate(span))]
        ceiling = self.findings[0].value if self.settled else math.inf  # so that top_k never changes the first answer
        for span in spans:
            value = _logit(float(scoring.score(np, np.float64(span.log_probability)))) - self._penalty()
            self.findings.append(Finding(span, passage, min(value, ceiling), Candidates(spans, found.null).doubt))
        self.findings.sort(key=lambda finding: -finding.value)
        self.read += 1

    def score(self, finding: Finding) -> float:
        """The chance that a finding is right."""
        weights = self.weights
        searched = weights.slope * finding.value + weights.lead * self.results.lead + weights.shift
        log_odds = self.largeness * searched + (1 - self.largeness) * finding.value
        return (1 + math.tanh(log_odds / 2)) / 2

    def abstains(self, scoring: Scoring) -> bool:
        """There is no answer if the reader doubts the best passage, or if the best score is too low."""
        if not self.findings or self.score(self.findings[0]) < scoring.min_score:
            return True
        if scoring.threshold is None or scoring.threshold == math.inf:
            return False
        best = self.findings[0]
        return best.doubt > scoring.threshold or self.score(best) < self.largeness * self.weights.least_score

    @property
    def largeness(self) -> float:
        """From 0 for one passage to 1 for a large collection."""
        return min(math.log(max(self.results.among, 1), LARGE), 1)

    def _penalty(self) -> float:
        hits = self.results.hits
        return self.weights.search * (hits[0].score - hits[self.read].score)


def in_given_order(passages: Sequence[Passage], weights: Weights = WEIGHTS) -> Results:
    """Another retriever's passages as results. Its scores could be on any scale, so only their order counts."""
    points = weights.rank / weights.search
    return Results([Hit(passage, -points * math.log(rank)) for rank, passage in enumerate(passages, 1)])


def read(readings: Sequence[Reading], reader: "Answerer", top_k: int) -> None:
    """Read in rounds: each question's best passage, then the next for those that are not settled, and so on."""
    while batch := [(reading, hit) for reading in readings for hit in reading.due(top_k)]:
        pairs = [(reading.question, hit.passage.for_reader()) for reading, hit in batch]
        for (reading, _), found in zip(batch, reader.candidates(pairs, spans_to_ask(top_k)), strict=True):
            reading.add(found, reader.scoring)


def spans_to_ask(top_k: int) -> int:
    return min(top_k + SPARE_SPANS, MAX_TOP_K)


def answers(
    reading: Reading, scoring: Scoring, top_k: int, source: Callable[[Passage], tuple[str | None, str]]
) -> Answers:
    """The answers of a finished reading. `source` gives the name and the text of a passage's file."""
    spans = []
    for finding in _distinct(reading.findings, top_k):
        (start, end, _), passage = finding.span, finding.passage
        file, text = source(passage)
        score = reading.score(finding)
        spans.append(Answer(text[start:end], start, end, score, text, file, passage.page, passage.section))
    kept = [answer for answer in spans if answer.score >= scoring.min_score]
    if not reading.abstains(scoring):
        return Answers(kept)
    score = max(spans[0].score, 1 - spans[0].score) if spans else 1.0
    abstained = Answers([Answer("", 0, 0, score), *kept][:top_k])
    abstained.closest = spans[0] if spans else None
    return abstained


def _distinct(findings: list[Finding], top_k: int) -> list[Finding]:
    """The pieces of a long paragraph overlap, so two of them can give the same span."""
    kept: list[Finding] = []
    for finding in findings:
        if len(kept) < top_k and not any(_overlap(finding, other) for other in kept):
            kept.append(finding)
    return kept


def _overlap(one: Finding, other: Finding) -> bool:
    pieces_of_one_file = one.passage.file == other.passage.file and one.passage.start != other.passage.start
    same_text = one.passage is other.passage or pieces_of_one_file
    return same_text and one.span.start < other.span.end and other.span.start < one.span.end


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-15), 1 - 1e-15)
    return math.log(probability / (1 - probability))
