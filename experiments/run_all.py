"""Train and score the runs behind docs/results.md, then rebuild its tables and chart. Run it again to resume.

    python experiments/run_all.py --data_dir data [--runs_dir experiments] [NAME ...]

runs.py lists the runs. One that results.json already has is skipped. Each score is on all of dev 1.1, through
--mode=official_eval. Several of these commands may run at once, on different names. The last name, "speed", times the
readers and their peers for the README's chart, and needs the machine to itself.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import chart
import tables
from filelock import FileLock
from runs import CHARTED, PAPER, PEERS, RUNS, TIMED_QUESTIONS, VECTORS, Ensemble, Run

from qa.checkpoints.run_files import BEST_CHECKPOINT, METRICS, read_metrics
from qa.core.files import write_text
from qa.data.downloads import glove_path, squad_path

HERE = Path(__file__).resolve().parent
RESULTS, PAGE, CHART = HERE / "results.json", HERE.parent / "docs" / "results.md", HERE.parent / "docs" / "chart.png"
NAMES = [*RUNS, "speed"]
HALF_EPOCHS = [count / 2 for count in range(2, 21)]
WORTH_SCORING = 1.0  # how far validation F1 may be under the published one for all of dev to be tried


class Lab:
    """Does the runs, with SQuAD and GloVe in `data` and a folder for each run in `runs`."""

    def __init__(self, data: Path, runs: Path, torch_python: str) -> None:
        self.data, self.runs, self.torch_python = data, runs, torch_python

    def result(self, name: str) -> dict[str, Any]:
        if name == "speed":
            return self.speeds()
        run = RUNS[name]
        if isinstance(run, Ensemble):
            return self.score(*(f"--ckpt_load_dir={self.reader(member)}" for member in run.members))
        where = f"--train_dir={self.runs / name}"
        scores = self.train_until_published(name, run) if run.stops_there else self.score_after_training(name, run)
        if name in PAPER:  # under argmax, the empty answers are the inversions
            scores |= {decoding: self.score(where, f"--decoding={decoding}") for decoding in ("argmax", "repair")}
        return scores | budget(self.runs / name)

    def speeds(self) -> dict[str, Any]:
        """A reader whose run folder is gone keeps its recorded rate, since training it again would take hours."""
        rates = recorded().get("speed", {}).get("per_second", {})
        timed = [name for name in CHARTED if name not in rates or name == "bundled" or (self.runs / name).exists()]
        dev, contenders = squad_path(self.data, "dev", "1.1"), [*map(self.reader, timed), *PEERS]
        flags = [f"--sample={TIMED_QUESTIONS}", f"--torch_python={self.torch_python}", "--contenders", *contenders]
        lines = python(HERE.parent / "benchmarks" / "readers.py", str(dev), *flags).splitlines()
        rates |= dict(zip([*timed, *PEERS], (json.loads(line)["per_second"] for line in lines), strict=True))
        return {"per_second": rates, **processor()}

    def reader(self, name: str) -> str:
        """Where the reader of that name is. It is trained first, if need be."""
        run = RUNS.get(name)
        if not isinstance(run, Run):
            return name
        if name not in recorded() or not (self.runs / name / BEST_CHECKPOINT).exists():
            record({name: self.result(name)}, self.runs)
        return str(self.runs / name)

    def score_after_training(self, name: str, run: Run) -> dict[str, Any]:
        self.train(name, run)
        return self.score(f"--train_dir={self.runs / name}")

    def train_until_published(self, name: str, run: Run) -> dict[str, Any]:
        for epochs in HALF_EPOCHS:
            self.train(name, run, f"--num_epochs={epochs}")
            validated = max(budget(self.runs / name)["validation_f1"].values())
            if validated >= run.published[0] - WORTH_SCORING or epochs == HALF_EPOCHS[-1]:
                scores = self.score(f"--train_dir={self.runs / name}")
                if scores["f1"] >= run.published[0]:
                    break
        return scores

    def train(self, name: str, run: Run, *more: str) -> None:
        for file, command in VECTORS.items():
            if f"/{file}" in run.changes and not (self.data / file).exists():
                squad_path(self.data, "train", "1.1")
                glove_path(self.data, 50)
                script, *flags = self.flags(command)
                python(HERE / script, *flags, f"--out_path={self.data / file}")
        flags = [f"--flagfile={HERE / run.flag_file}.flags", *self.flags(run.changes), *more]
        self.spanqa("--mode=train", f"--train_dir={self.runs / name}", *flags)

    def score(self, *flags: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as folder:
            self.spanqa("--mode=official_eval", f"--json_out_path={folder}/answers.json", *flags)
            answers = json.loads(Path(folder, "answers.json").read_text())
            scores = json.loads(self.spanqa("--mode=eval", f"--predictions_path={folder}/answers.json"))
        return scores | {"empty_percent": 100 * list(answers.values()).count("") / len(answers)}

    def flags(self, text: str) -> list[str]:
        return [flag.format(data=self.data) for flag in text.split()]

    def spanqa(self, *flags: str) -> str:
        return python(HERE.parent / "main.py", f"--data_dir={self.data}", *flags)


def python(script: Path, *flags: str) -> str:
    return subprocess.run([sys.executable, script, *flags], stdout=subprocess.PIPE, text=True, check=True).stdout


def budget(folder: Path) -> dict[str, Any]:
    """How long a run trained, on what, and how it validated on the way."""
    rows = read_metrics(folder / METRICS)
    return {
        "epochs": rows[-1]["epoch"],
        "training_minutes": rows[-1]["training_seconds"] / 60,
        "validation_f1": {f"{row['epoch']:.2f}": row["dev_f1"] for row in rows if "dev_f1" in row},
        "device": re.findall(r"Training \S+ on (.*)\.", (folder / "log.txt").read_text())[-1],
        **processor(),
    }


def processor() -> dict[str, Any]:
    if platform.system() != "Linux":
        return {"processor": platform.processor(), "cores": os.cpu_count()}
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"processor": names[0] if names else platform.machine(), "cores": len(os.sched_getaffinity(0))}


def recorded() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def record(new: dict[str, Any], runs: Path) -> None:
    """Add to results.json, and bring the tables and the chart up to date."""
    with FileLock(runs / "locks" / "results"):
        results = dict(sorted((recorded() | new).items()))
        write_text(RESULTS, json.dumps(results, indent=2) + "\n")
        write_text(PAGE, tables.fill(PAGE.read_text("utf-8"), results))
        if results.keys() >= {"speed", *CHARTED}:
            chart.draw(results, CHART)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(NAMES)}")
    parser.add_argument("--data_dir", type=Path, default=Path("data"))
    parser.add_argument("--runs_dir", type=Path, default=HERE)
    parser.add_argument("--torch_python", default=sys.executable, help="has torch, transformers, onnx and onnxruntime")
    parser.add_argument("--again", action="store_true", help="measure again what is already recorded")
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(NAMES):
        parser.error(f"no such run: {', '.join(unknown)}")
    lab = Lab(flags.data_dir, flags.runs_dir, flags.torch_python)
    for name in flags.names or NAMES:
        if flags.again or name not in recorded():
            record({name: lab.result(name)}, lab.runs)
    record({}, lab.runs)  # labels may have changed, even if nothing was left to run


if __name__ == "__main__":
    main()
