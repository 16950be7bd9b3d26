"""What the benchmarks share: each contender runs in a process of its own, and reports one line of JSON."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]


def environment() -> dict[str, str]:
    """This checkout on the path, the CPU only, and TensorFlow's defaults: `qa` sets its own when it starts Keras."""
    kept = {name: value for name, value in os.environ.items() if name != "TF_ENABLE_ONEDNN_OPTS"}
    return kept | {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": ""}


def run_json(python: str, script: str | Path, *arguments: object, given: Any = None) -> Any:
    """Run a script, with `given` as JSON on its standard input, and return the JSON of its last line."""
    command = [python, str(script), *map(str, arguments)]
    done = subprocess.run(
        command, input=json.dumps(given), env=environment(), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def megabytes(usage: resource.struct_rusage | None = None) -> int:
    """Peak resident memory, by default of this process."""
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return round(peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def report(**row: Any) -> None:
    print(
        json.dumps({name: round(value, 3) if isinstance(value, float) else value for name, value in row.items()}),
        flush=True,
    )
