"""Where a run folder keeps its results, and reading its metrics. This loads no framework."""

import json
from pathlib import Path
from typing import Any

BEST_CHECKPOINT = "best_checkpoint"
METRICS = "metrics.jsonl"


def read_metrics(path: Path) -> list[dict[str, Any]]:
    """The rows of a `metrics.jsonl`, without a last one that was cut off."""
    lines = path.read_text("utf-8").splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]
