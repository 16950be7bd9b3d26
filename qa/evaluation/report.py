"""One self-contained HTML page on how a reader does on a data set."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2
import numpy as np

from qa.data.examples import Example
from qa.data.tokenizers.tokenizer import encodable
from qa.decoding.answers import Answer
from qa.evaluation import plots
from qa.evaluation.attention import heat_map
from qa.evaluation.breakdowns import ANSWER_TYPE_RULE, BREAKDOWNS, lengths
from qa.evaluation.marking import mark_passage
from qa.evaluation.scoring import evaluate, score_answer
from qa.reading.reader import Answerer, Reader

WORST_ERRORS, HEAT_MAPS = 20, 3


class Result(NamedTuple):
    example: Example
    answer: Answer
    exact: float
    f1: float


def render_report(
    reader: Answerer, examples: Sequence[Example], title: str, metrics: Sequence[Mapping[str, float]] = ()
) -> str:
    """Return the page. `metrics` are the rows of a run's `metrics.jsonl`, for its training curves."""
    answers = reader.answer_all([(example.question, example.context) for example in examples], progress=True)
    version_2 = any(not example.answers for example in examples)
    results = [
        Result(example, answer, *score_answer(answer.text, example, version_2))
        for example, (answer,) in zip(examples, answers, strict=True)
    ]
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
        curves=plots.curves(metrics) if metrics else None,
        breakdowns={name: _table(results, name) for name in BREAKDOWNS},
        answer_type_rule=ANSWER_TYPE_RULE,
        errors=[(result, mark_passage(result.example, result.answer)) for result in errors[:WORST_ERRORS]],
        heat_maps=[each for each in maps if each],
    )
    return encodable(page)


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
