"""Fit the constants of qa/documents/ranking.py to a reader, and print them.

    python experiments/fit_ranking.py data/train-v1.1.json more.json [--reader bundled] [--questions 800]

Each data file becomes a collection of about 2,000 paragraphs, one document for each article. A fifth of the articles
are left out, so that their questions have no answer. Never give it the questions that you report results on.

The reader reads each question's five best passages once. What it finds is kept in --cache, so a second run is quick.
"""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

import qa
from qa.core.files import write_text
from qa.data import Example, load_examples
from qa.data.cache import digest
from qa.decoding.scoring import Candidates, Scoring, Span
from qa.documents import Documents, ranking
from qa.documents.extraction import plain
from qa.documents.ranking import Reading, Weights
from qa.documents.search import Results
from qa.documents.sources import Unsaved
from qa.evaluation.scoring import score_answer
from qa.training.tuning import logistic_regression

CHARACTERS, LEFT_OUT = 2_000_000, 0.2
F1_FOR_SPEED = 0.3  # the points of F1 that stopping early may cost
NO_ANSWER_SHARE = 0.8  # of the left-out questions; the least score is the lowest that gives this
PROBE = ("Where is the key?", "The key is under the mat, and the lock is on the door.")


class Case(NamedTuple):
    data: str
    example: Example  # with no answers if its article was left out
    results: Results
    found: list[Candidates]  # in each hit


def collect(path: str, reader: "qa.Reader", count: int) -> list[tuple[Example, Results]]:
    """Questions of one file, each with what the search finds for it."""
    articles = defaultdict(list)
    for example in load_examples(path):
        if example.answers:
            articles[example.document or example.context].append(example)
    chance, texts, examples, size = random.Random(0), [], [], 0
    for number, article in enumerate(chance.sample(list(articles.values()), len(articles))):
        text = "\n\n".join(dict.fromkeys(example.context for example in article))
        if number % round(1 / LEFT_OUT) == 1:
            examples += [replace(example, answers=()) for example in article]
        else:
            texts.append(Unsaved(str(number), plain.read(text)))
            examples += article
        if (size := size + len(text)) > CHARACTERS:
            break
    documents = Documents(texts, reader)
    chosen = chance.sample(examples, len(examples))[:count]
    return [(example, documents.search(example.question)) for example in chosen]


def read_all(name: str, asked: list[tuple[Example, Results]], reader: "qa.Reader", cache: Path) -> list[Case]:
    """The cache is named after what the reader says of one passage, so a new reader gets a new one."""
    fingerprint = [round(span.log_probability, 2) for span in reader.candidates([PROBE], 3)[0].spans]
    path = cache / f"{digest(fingerprint)}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    pairs = [[(example.question, hit.passage.for_reader()) for hit in results.hits] for example, results in asked]
    new = list({pair: None for own in pairs for pair in own if digest(pair) not in known})
    if new:
        known |= zip(map(digest, new), reader.candidates(new, ranking.spans_to_ask(1), progress=True), strict=True)
        write_text(path, json.dumps(known))

    def candidates(pair: tuple[str, str]) -> Candidates:
        spans, null = known[digest(pair)]
        return Candidates([Span(*span) for span in spans], null)

    return [Case(name, *each, list(map(candidates, own))) for each, own in zip(asked, pairs, strict=True)]


def replay(cases: Sequence[Case], scoring: Scoring, weights: Weights, order_only: bool = False) -> list[Reading]:
    """What the product would have done with these weights."""
    readings = []
    for case in cases:
        passages = [hit.passage for hit in case.results.hits]
        results = ranking.in_given_order(passages, weights) if order_only else case.results
        reading = Reading(case.example.question, results, weights)
        while reading.due(top_k=1):
            reading.add(case.found[reading.read], scoring)
        readings.append(reading)
    return readings


def marks(cases: Sequence[Case], readings: Sequence[Reading]) -> np.ndarray:
    """The exact match and F1 of each best span. Any span is wrong for a question without an answer."""
    return np.array(
        [
            score_answer(reading.findings[0].text, case.example)
            if reading.findings and case.example.answers
            else (0, 0)
            for case, reading in zip(cases, readings, strict=True)
        ]
    )


def fit(cases: list[Case], scoring: Scoring) -> Weights:
    answerable = [case for case in cases if case.example.answers]

    def f1(weights: Weights, order_only: bool = False) -> float:
        return 100 * marks(answerable, replay(answerable, scoring, weights, order_only))[:, 1].mean()

    weights = Weights(hope=np.inf)
    weights = max((replace(weights, search=each) for each in (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7)), key=f1)
    weights = max((replace(weights, rank=each) for each in (0.5, 1, 1.5, 2, 3, 4)), key=lambda each: f1(each, True))
    enough = f1(weights) - F1_FOR_SPEED
    hopes = (replace(weights, hope=each) for each in np.arange(0, 10, 0.5).tolist())
    weights = next((each for each in hopes if f1(each) >= enough), weights)

    readings = replay(cases, scoring, weights)
    with_span = [bool(reading.findings) for reading in readings]
    exact = marks(cases, readings)[with_span, 0]
    readings = [reading for reading in readings if reading.findings]
    inputs = np.array([(each.findings[0].value, each.results.lead, 1) for each in readings])
    slope, lead, shift = logistic_regression(inputs, exact, np.zeros(3), strength=1, steps=500).round(2).tolist()
    weights = replace(weights, slope=slope, lead=lead, shift=shift, least_score=0)

    left_out = [case for case in cases if not case.example.answers]

    def abstains_enough(weights: Weights) -> bool:
        return np.mean([each.abstains(scoring) for each in replay(left_out, scoring, weights)]) >= NO_ANSWER_SHARE

    return next(filter(abstains_enough, (replace(weights, least_score=hundredths / 100) for hundredths in range(101))))


def summary(cases: list[Case], scoring: Scoring, weights: Weights) -> dict[str, float]:
    readings = replay(cases, scoring, weights)
    exact, f1 = marks(cases, readings).T
    answerable = np.array([bool(case.example.answers) for case in cases])
    abstains = np.array([reading.abstains(scoring) for reading in readings])
    scores = np.array([reading.score(reading.findings[0]) if reading.findings else 0 for reading in readings])
    gaps = np.bincount(np.minimum(scores * 10, 9).astype(int), scores - exact)
    figures = {
        "f1_never_abstaining": 100 * f1[answerable].mean(),
        "f1": 100 * (f1 * ~abstains)[answerable].mean(),
        "abstains_on_answerable": abstains[answerable].mean(),
        "abstains_on_left_out": abstains[~answerable].sum() / max((~answerable).sum(), 1),
        "passages_read": np.mean([reading.read for reading in readings]),
        "calibration_error": abs(gaps).sum() / len(cases),
    }
    return {"questions": len(cases)} | {name: round(float(value), 3) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--reader", default="bundled")
    parser.add_argument("--questions", type=int, default=800, help="of each data file")
    parser.add_argument("--cache", type=Path, default=platformdirs.user_cache_path("spanqa") / "fit_ranking")
    options = parser.parse_args()
    reader = qa.Reader.load(options.reader)
    cases = []
    for path in options.data:
        cases += read_all(path, collect(path, reader, options.questions), reader, options.cache)
    weights = fit(cases, reader.scoring)
    for path in options.data:
        print(path, json.dumps(summary([case for case in cases if case.data == path], reader.scoring, weights)))
    print("all, as committed", json.dumps(summary(cases, reader.scoring, ranking.WEIGHTS)))
    print("all, as fitted", json.dumps(summary(cases, reader.scoring, weights)))
    print(weights)


if __name__ == "__main__":
    main()
