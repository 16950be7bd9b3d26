"""The report's figures, each as a `data:` address of an SVG image. No text of a user's goes into them."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Metrics = Sequence[Mapping[str, float]]  # the rows of a run's metrics.jsonl
CURVES = {
    "Loss": ["loss"],
    "F1 and EM": ["dev_f1", "dev_em", "train_f1", "train_em"],
    "Gradient norm": ["gradient_norm"],
    "Inversion rate": ["inversion_rate"],
}


def histograms(lengths: Mapping[str, Sequence[int]]) -> str:
    figure, panels = _panels(len(lengths))
    for panel, (part, values) in zip(panels, lengths.items(), strict=True):
        low, high = min(values), max(values) + 1
        panel.hist(values, np.arange(low, high + (step := -(-(high - low) // 40)), step) - 0.5, color="#3b6ea5")
        panel.set(title=f"{part.capitalize()} length", xlabel="words", ylabel="questions")
        panel.locator_params(integer=True)
    return _address(figure)


def curves(metrics: Metrics, baseline: Metrics = ()) -> str:
    """A run's curves. With a `baseline` run, each panel has the main curve of both."""
    figure, panels = _panels(len(CURVES))
    for panel, (title, names) in zip(panels, CURVES.items(), strict=True):
        if baseline:
            _curve(panel, metrics, names[0], "reader")
            _curve(panel, baseline, names[0], "baseline")
        else:
            for name in names:
                _curve(panel, metrics, name, name.replace("_", " "))
        panel.set(title="Validation F1" if baseline and names[0] == "dev_f1" else title, xlabel="step")
        if len(panel.lines) > 1:
            panel.legend(fontsize="small", frameon=False)
    return _address(figure)


def _curve(panel: Axes, metrics: Metrics, name: str, label: str) -> None:
    rows = [row for row in metrics if name in row]
    style = ("." if len(rows) < 30 else "") + ("--" if name.startswith("train") else "-")
    panel.plot([row["step"] for row in rows], [row[name] for row in rows], style, label=label)


def _panels(count: int) -> tuple[Figure, Any]:
    figure = Figure(figsize=(11, 2.6), layout="constrained")
    panels = figure.subplots(1, count)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
