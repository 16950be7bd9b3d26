"""Where a run folder keeps its results, and reading its flags and metrics. This loads no framework."""

import json
from pathlib import Path

from qa.checkpoints.manifest import FORMAT_VERSION, too_new
from qa.core.errors import InputError
from qa.settings.base import Values

BEST_CHECKPOINT = "best_checkpoint"
FLAGS, METRICS = "flags.json", "metrics.jsonl"


def read_flags(run: Path) -> Values:
    """The settings of the run in a folder."""
    try:
        flags = json.loads((run / FLAGS).read_bytes())
        if flags["format_version"] > FORMAT_VERSION:
            raise too_new(flags["format_version"], run)
    except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise InputError(f"{run} holds a run, but no {FLAGS} of SpanQA's. Name another folder.") from error
    return flags


def read_metrics(path: Path) -> list[dict[str, float]]:
    """The rows of a `metrics.jsonl`, without a last one that was cut off."""
    lines = path.read_text("utf-8").splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]
