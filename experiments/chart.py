"""The README's chart: F1 against questions a second."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from runs import CHARTED, PEER_F1, PEERS

OURS, THEIRS = "#1f5fa8", "#b4531a"


def draw(results: dict[str, Any], path: Path) -> None:
    speeds = results["speed"]["per_second"]
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Questions a second, from raw text", ylabel="F1 on SQuAD 1.1 dev")
    for legend, labels, colour, marker in (("SpanQA", CHARTED, OURS, "o"), ("DistilBERT-SQuAD", PEERS, THEIRS, "s")):
        points = [(speeds[name], PEER_F1 if name in PEERS else results[name]["f1"]) for name in labels]
        axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=legend, zorder=2)
        for label, point in zip(labels.values(), points, strict=True):
            shift, side = ((0, -14), "center") if labels is PEERS else ((7, -3), "left")
            axes.annotate(label, point, shift, textcoords="offset points", ha=side, color=colour)
    axes.margins(x=0.15, y=0.08)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left")
    figure.savefig(path, dpi=130)
