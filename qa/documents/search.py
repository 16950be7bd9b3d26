"""Finding the passages that are worth reading, with tantivy's BM25."""

import math
from typing import NamedTuple

from tantivy import Occur, Query, Searcher, TextAnalyzer

from qa.documents import terms
from qa.documents.index import SCHEMA, Snapshot
from qa.documents.passages import Passage

MOST_PASSAGES = 5  # read for one question
FETCHED = 12  # more than that, since copies of a passage count once
WHOLE_PASSAGES, WHOLE_CHARACTERS = 200, 25_000  # a collection within both, about ten pages, is read whole
MOST_WORDS = 64  # of a question
TYPO_LENGTHS = range(4, 21)  # a shorter word is one slip away from too many others


class Hit(NamedTuple):
    passage: Passage
    score: float


class Results(NamedTuple):
    """What a search found for one question."""

    hits: list[Hit]  # best first
    match: float = 1.0  # the best hit's score, as a share of that of a plain passage with every word of the question
    among: int = 1  # the number of passages that were searched
    whole: bool = True  # whether to read every hit, however sure an earlier answer is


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
        found = question_terms(question, self._searcher, terms.make_analyzer())
        query = Query.boolean_query([(Occur.Should, Query.term_query(SCHEMA, "terms", term, "freq")) for term in found])
        hits = self._hits(query, WHOLE_PASSAGES if self._everything else FETCHED)
        hits += [Hit(passage, 0.0) for passage in self._everything]
        distinct: dict[str, Hit] = {}
        for hit in hits:
            distinct.setdefault(hit.passage.for_reader(), hit)
        hits = list(distinct.values())
        match = hits[0].score / sum(found.values()) if hits and found else 0.0
        whole = bool(self._everything)
        return Results(hits if whole else hits[:MOST_PASSAGES], match, self._searcher.num_docs, whole)

    def _hits(self, query: Query, limit: int) -> list[Hit]:
        scored = self._searcher.search(query, limit, count=False).hits
        hits = [Hit(self._snapshot.passage(address), score) for score, address in scored]
        return sorted(hits, key=lambda hit: (-hit.score, hit.passage.file, hit.passage.start))


def question_terms(question: str, searcher: Searcher, analyzer: TextAnalyzer) -> dict[str, float]:
    """The terms to search for, with BM25's weight of each. A word that no passage has is taken for a typo."""

    def frequency(term: str) -> int:
        return searcher.doc_freq("terms", term)

    weights = {}
    for word in terms.key_words(question)[:MOST_WORDS]:
        for term in analyzer.analyze(word):
            if not frequency(term) and word.isalpha() and len(word) in TYPO_LENGTHS:
                guesses = sorted(set(analyzer.analyze(" ".join(terms.respellings(word)))))
                term = max([term, *guesses], key=frequency)
            count = min(frequency(term), searcher.num_docs)  # deleted passages count until tantivy merges them away
            weights[term] = math.log(1 + (searcher.num_docs - count + 0.5) / (count + 0.5))
    return weights
