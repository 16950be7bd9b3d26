"""Finding the passages that are worth reading, with tantivy's BM25."""

import math
from itertools import pairwise
from typing import NamedTuple

from tantivy import Occur, Query, Searcher

from qa.decoding.answers import SENTENCE_BREAK
from qa.documents import terms
from qa.documents.index import SCHEMA, Snapshot
from qa.documents.passages import Passage

MOST_PASSAGES = 5  # read for one question
FETCHED = 10  # by BM25 alone, before `closeness` reorders them and copies of a passage are dropped
SENTENCE_WEIGHT, PAIR_WEIGHT = 0.75, 0.8  # beside BM25's 1
WHOLE_PASSAGES, WHOLE_CHARACTERS = 200, 25_000  # a collection within both, about ten pages, is read whole
MOST_WORDS = 100  # of a question
TYPO_LENGTHS = range(4, 21)  # a shorter word is one slip away from too many others


class Hit(NamedTuple):
    passage: Passage
    score: float


class Results(NamedTuple):
    """What a search found for one question."""

    hits: list[Hit]  # best first
    among: int = 1  # the number of passages that were searched
    whole: bool = True  # whether to read every hit, however sure an earlier answer is

    @property
    def lead(self) -> float:
        """How far the best hit is ahead of the next, on a log scale. A clear winner is seldom a chance match."""
        first, second = [*(hit.score for hit in self.hits[:2]), 0.0, 0.0][:2]
        return math.log1p(first - second)


class Search:
    """Searches one snapshot of an index. Several threads can share it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._searcher = snapshot, snapshot.searcher
        every_passage = Query.const_score_query(Query.term_query(SCHEMA, "keys", "passage", "basic"), 1)
        first = [hit.passage for hit in self._hits(every_passage, WHOLE_PASSAGES + 1)]
        is_small = len(first) <= WHOLE_PASSAGES and sum(len(passage.text) for passage in first) <= WHOLE_CHARACTERS
        self._everything = first if is_small else []
        self.has_passages = bool(first)

    def __call__(self, question: str) -> Results:
        """The query is built term by term, so nothing in a question is taken for query syntax."""
        asked = _analyse(question, self._searcher)
        clauses = [(Occur.Should, Query.term_query(SCHEMA, "terms", term, "freq")) for term in asked.weights]
        found = self._hits(Query.boolean_query(clauses), WHOLE_PASSAGES if self._everything else FETCHED)
        distinct: dict[str, Hit] = {}
        for hit in [*found, *(Hit(passage, 0.0) for passage in self._everything)]:
            distinct.setdefault(hit.passage.for_reader(), hit)
        hits = [Hit(passage, score + asked.closeness(passage)) for passage, score in distinct.values()]
        hits.sort(key=lambda hit: -hit.score)
        whole = bool(self._everything)
        return Results(hits if whole else hits[:MOST_PASSAGES], self._searcher.num_docs, whole)

    def _hits(self, query: Query, limit: int) -> list[Hit]:
        scored = self._searcher.search(query, limit, count=False).hits
        hits = [Hit(self._snapshot.passage(address), score) for score, address in scored]
        return sorted(hits, key=lambda hit: (-hit.score, hit.passage.file, hit.passage.start))


class _Question(NamedTuple):
    weights: dict[str, float]  # of each term to search for: BM25's inverse document frequency
    pairs: dict[str, float]  # of each two terms that stand side by side: the lesser of their weights

    def closeness(self, passage: Passage) -> float:
        """What BM25 misses: whether the terms meet in one sentence, and whether they stand as in the question."""
        sentences = _sentences(passage.text, passage.section or "")
        together = max(_weight_in(sentence, self.weights) for sentence in sentences)
        return SENTENCE_WEIGHT * together + PAIR_WEIGHT * _weight_in("".join(sentences), self.pairs)


def _analyse(question: str, searcher: Searcher) -> _Question:
    def frequency(term: str) -> int:
        return min(searcher.doc_freq("terms", term), searcher.num_docs)  # deleted passages count for a while

    analyzer = terms.make_analyzer()
    words = terms.words(question)[:MOST_WORDS]
    ignored = terms.IGNORED if set(words) - terms.IGNORED else frozenset()
    sequence, weights = [], {}
    for word in words:
        for term in analyzer.analyze(word):
            if word not in ignored:
                if not frequency(term) and word.isalpha() and len(word) in TYPO_LENGTHS:
                    guesses = sorted(set(analyzer.analyze(" ".join(terms.respellings(word)))))
                    term = max([term, *guesses], key=frequency)
                weights[term] = math.log((searcher.num_docs + 1) / (frequency(term) + 0.5))
            sequence.append(term)
    pairs = {
        f"{first} {second}": min(weights.get(first, 1.0), weights.get(second, 1.0))
        for first, second in pairwise(sequence)
        if first in weights or second in weights
    }
    return _Question(weights, pairs)


def _sentences(text: str, heading: str) -> list[str]:
    """The terms of each sentence and of the heading, which counts for them all, with a space around every term."""
    analyzer = terms.make_analyzer()
    return [
        f" {' '.join(analyzer.analyze(terms.searchable(f'{heading} {sentence}')))} "
        for sentence in SENTENCE_BREAK.split(text)
    ]


def _weight_in(text: str, weights: dict[str, float]) -> float:
    return sum(weight for term, weight in weights.items() if f" {term} " in text)
