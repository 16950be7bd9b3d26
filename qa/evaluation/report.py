"""One self-contained HTML page on how a reader does on a data set."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from qa.data.examples import Example
from qa.data.tokenizers.tokenizer import encodable
from qa.decoding.answers import Answer
from qa.evaluation import plots
from qa.evaluation.attention import heat_map
from qa.evaluation.breakdowns import ANSWER_TYPE_RULE, BREAKDOWNS, lengths
from qa.evaluation.comparison import compare
from qa.evaluation.marking import Piece, mark_passage
from qa.evaluation.scoring import evaluate, score_answer
from qa.reading.reader import Answerer, Reader

WORST_ERRORS, HEAT_MAPS, LARGEST_CHANGES = 20, 3, 10


class Result(NamedTuple):
    example: Example
    answer: Answer
    exact: float
    f1: float


class Baseline(NamedTuple):
    name: str
    reader: Answerer
    metrics: plots.Metrics = ()


def render_report(
    reader: Answerer,
    examples: Sequence[Example],
    title: str,
    metrics: plots.Metrics = (),
    baseline: Baseline | None = None,
) -> str:
    """Return the page. `metrics` are the rows of a run's `metrics.jsonl`, for its training curves."""
    results = _results(reader, examples)
    baseline_metrics = baseline.metrics if baseline else ()
    errors = sorted(
        (result for result in results if result.f1 < 1), key=lambda result: (result.f1, -result.answer.score)
    )
    measured = [lengths(example) for example in examples]
    maps = [
        heat_map(reader, result.example.question, result.example.context, result.answer.start)
        for result in results[:: -(-len(results) // HEAT_MAPS)]
        if isinstance(reader, Reader)
    ]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("qa.evaluation", "."), autoescape=True)
    page = templates.get_template("report.html").render(
        title=title,
        scores=evaluate(examples, {result.example.id: result.answer.text for result in results}),
        histograms=plots.histograms({part: [each[part] for each in measured] for part in measured[0]}),
        curves=plots.curves(metrics, baseline_metrics) if metrics or baseline_metrics else None,
        comparison=_comparison(results, baseline) if baseline else None,
        breakdowns={name: _table(results, name) for name in BREAKDOWNS},
        answer_type_rule=ANSWER_TYPE_RULE,
        errors=[(result, mark_passage(result.example, result.answer)) for result in errors[:WORST_ERRORS]],
        heat_maps=[each for each in maps if each],
    )
    return encodable(page)


def _results(reader: Answerer, examples: Sequence[Example]) -> list[Result]:
    answers = reader.answer_all([(example.question, example.context) for example in examples], progress=True)
    version_2 = any(not example.answers for example in examples)
    return [
        Result(example, answer, *score_answer(answer.text, example, version_2))
        for example, (answer,) in zip(examples, answers, strict=True)
    ]


def _comparison(results: Sequence[Result], baseline: Baseline) -> dict[str, object]:
    """The figures of `compare`, and the questions whose F1 rose and fell the most."""

    def percent(some: Sequence[Result]) -> np.ndarray:
        return 100 * np.array([(result.exact, result.f1) for result in some])

    def largest(sign: int) -> list[tuple[Result, Result, list[Piece]]]:
        pairs = [(new, old) for new, old in zip(results, others, strict=True) if sign * (new.f1 - old.f1) > 0]
        pairs.sort(key=lambda pair: -abs(pair[0].f1 - pair[1].f1))
        return [(new, old, mark_passage(new.example, new.answer, reach=150)) for new, old in pairs[:LARGEST_CHANGES]]

    others = _results(baseline.reader, [result.example for result in results])
    questions = {"won": largest(1), "lost": largest(-1)}
    return {"name": baseline.name, "questions": questions, **compare(percent(results), percent(others))}


def _table(results: Sequence[Result], breakdown: str) -> list[dict[str, Any]]:
    """A row for each group: lengths in their order, and other groups by their size."""
    groups = defaultdict(list)
    for result in results:
        groups[BREAKDOWNS[breakdown](result.example)].append((result.exact, result.f1))
    order = sorted(groups, key=lambda name: int(low[0]) if (low := re.match(r"\d+", name)) else -len(groups[name]))
    return [
        {"name": name, "count": len(groups[name]), "share": 100 * len(groups[name]) / len(results)}
        | dict(zip(("exact", "f1"), 100 * np.mean(groups[name], axis=0), strict=True))
        for name in order
    ]
