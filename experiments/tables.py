"""The tables of docs/results.md, from the recorded results. Each stands between <!-- name --> and <!-- /name -->."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from runs import ABLATION, ENSEMBLES, PAPER, PRESETS

Result = dict[str, Any]
Columns = dict[str, Callable[[Any, Result], str]]  # a heading, and its cell for a run and that run's result

SCORES: Columns = {
    "F1": lambda _, result: f"{result['f1']:.2f}",
    "EM": lambda _, result: f"{result['exact_match']:.2f}",
}
PUBLISHED: Columns = {"Published F1, EM": lambda run, _: ", ".join(map(str, run.published))}
MINUTES: Columns = {"Core-minutes": lambda _, result: f"{result['training_minutes'] * result['cores']:.1f}"}
BUDGET: Columns = {"Epochs": lambda _, result: f"{result['epochs']:.2g}", **MINUTES}
DECODINGS: Columns = {
    "Inversions": lambda _, result: f"{result['argmax']['empty_percent']:.1f}%",
    "F1, argmax": lambda _, result: f"{result['argmax']['f1']:.2f}",
    "F1, repair": lambda _, result: f"{result['repair']['f1']:.2f}",
}
FIRST_EPOCH: Columns = {"Validation F1 at one epoch": lambda _, result: f"{result['validation_f1']['1.00']:.1f}"}
FLAGS: Columns = {"Flags": lambda run, _: f"`{run.changes.format(data='data')}`" if run.changes else ""}


def effects(results: dict[str, Result]) -> Columns:
    """A row's distance from the mean of the two base rows, in bold if it is more than the gap between them."""
    bases = [results.get("ablation_base"), results.get("ablation_seed")]

    def effect(score: str, _: Any, result: Result) -> str:
        if None in bases or result in bases:
            return ""
        one, other = (base[score] for base in bases)
        change, noise = round(result[score] - (one + other) / 2, 1), round(abs(one - other), 1)
        return f"**{change:+.1f}**" if abs(change) > noise else f"{change:+.1f}"

    return {"Change in F1": partial(effect, "f1"), "Change in EM": partial(effect, "exact_match")}


def table(heading: str, runs: dict[str, Any], columns: Columns, results: dict[str, Result]) -> str:
    rows = [
        [run.label, *(cell(run, results[name]) for cell in columns.values())]
        for name, run in runs.items()
        if name in results
    ]
    lines = [f"| {' | '.join(row)} |" for row in [[heading, *columns], ["---"] * (len(columns) + 1), *rows]]
    missing = ", ".join(f"`{name}`" for name in runs if name not in results)
    return "\n".join(lines) + (f"\n\nNot run: {missing}." if missing else "")


def fill(page: str, results: dict[str, Result]) -> str:
    for name, heading, runs, columns in (
        ("paper", "Encoder, cell, decoder", PAPER, SCORES | PUBLISHED | BUDGET | DECODINGS | FIRST_EPOCH),
        ("presets", "Reader", PRESETS, SCORES | PUBLISHED | BUDGET),
        ("ensembles", "Ensemble", ENSEMBLES, SCORES | PUBLISHED),
        ("ablation", "Row", ABLATION, SCORES | effects(results) | MINUTES | FLAGS),
    ):
        text = table(heading, runs, columns, results)
        page = re.sub(f"(?s)(?<=<!-- {name} -->\n).*(?=<!-- /{name} -->)", f"{text}\n", page)
    return page
