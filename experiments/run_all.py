"""Train and score the runs behind docs/results.md, then rebuild its table. Run it again to resume.

    python experiments/run_all.py --data_dir data [--runs_dir experiments] [NAME ...]

A run that results.json already has is skipped. Each score is on all of dev 1.1, through --mode=official_eval.
"""

import argparse
import json
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from qa.files import write_text

HERE = Path(__file__).resolve().parent
RESULTS, PAGE = HERE / "results.json", HERE.parent / "docs" / "results.md"
PAPER, RNET = f"--flagfile={HERE / 'coattention.flags'}", f"--flagfile={HERE / 'rnet.flags'}"

# Each run: its flags, and the published F1 of the model that it rebuilds.
RUNS: dict[str, tuple[list[str], float | None]] = {
    "coattention": ([PAPER], 55.88),
    "rnet_one_epoch": ([RNET, "--num_epochs=1"], None),
    "logistic": (["--model=logistic", "--embedding_size=50"], 51.0),
    "attention": ([PAPER, "--model=attention"], 36.03),
    "coattention_mixed": ([PAPER, "--decoder=linear_mixed"], 57.96),
    "coattention_gru": ([PAPER, "--cell=gru"], 54.32),
    "coattention_gru_mixed": ([PAPER, "--cell=gru", "--decoder=linear_mixed"], 53.78),
    "baseline": (["--model=baseline", "--embedding_size=50"], 43.6),
    "bidaf": (["--model=bidaf", "--embedding_size=50", "--num_epochs=2"], 77.3),
    "rnet": ([RNET], 80.8),
    "rnet_taught": ([RNET, "--teacher=bundled"], 80.8),
}


def spanqa(*flags: str) -> str:
    command = [sys.executable, str(HERE.parent / "main.py"), *flags]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def score(data: str, *flags: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        spanqa("--mode=official_eval", data, f"--json_out_path={folder}/answers.json", *flags)
        answers = json.loads(Path(folder, "answers.json").read_text())
        scores = json.loads(spanqa("--mode=eval", data, f"--predictions_path={folder}/answers.json"))
    return scores | {"empty_percent": 100 * list(answers.values()).count("") / len(answers)}


def run(name: str, data_dir: Path, folder: Path) -> dict[str, Any]:
    flags, data, where = RUNS[name][0], f"--data_dir={data_dir}", f"--train_dir={folder}"
    spanqa("--mode=train", data, where, *flags)
    rows = [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]
    device = re.findall(r"Training \S+ on (.*)\.", (folder / "log.txt").read_text())[-1]
    result = score(data, where) | {
        "epochs": rows[-1]["epoch"],
        "training_minutes": rows[-1]["training_seconds"] / 60,
        "validation_f1": {f"{row['epoch']:.2f}": row["dev_f1"] for row in rows if "dev_f1" in row},
        "hardware": f"{device}; {processor()}",
    }
    if PAPER in flags:  # under argmax, the empty answers are the inversions
        result |= {decoding: score(data, where, f"--decoding={decoding}") for decoding in ("argmax", "repair")}
    return result


def processor() -> str:
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    return f"{len(names)} cores of {names[0]}" if names else platform.processor()


def table(results: dict[str, Any]) -> str:
    lines = [
        "| Run | F1 | EM | Published F1 | Epochs | Minutes | Inversions | F1, argmax | F1, repair |",
        "|---|---|---|---|---|---|---|---|---|",
    ]
    for name, row in ((name, results[name]) for name in RUNS if name in results):
        cells = [f"`{name}`", f"{row['f1']:.2f}", f"{row['exact_match']:.2f}", RUNS[name][1] or ""]
        cells += [f"{row['epochs']:.3g}", f"{row['training_minutes']:.0f}"]
        if "argmax" in row:
            cells += [
                f"{row['argmax']['empty_percent']:.1f}%",
                f"{row['argmax']['f1']:.2f}",
                f"{row['repair']['f1']:.2f}",
            ]
        lines.append(f"| {' | '.join(map(str, cells + [''] * (9 - len(cells))))} |")
    missing = ", ".join(f"`{name}`" for name in RUNS if name not in results)
    return "\n".join(lines) + (f"\n\nNot run: {missing}." if missing else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(RUNS)}")
    parser.add_argument("--data_dir", type=Path, default=Path("data"))
    parser.add_argument("--runs_dir", type=Path, default=HERE)
    flags = parser.parse_args()
    if unknown := set(flags.names) - set(RUNS):
        parser.error(f"no such run: {', '.join(unknown)}")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in flags.names or RUNS:
        if name not in results:
            results[name] = run(name, flags.data_dir, flags.runs_dir / name)
            write_text(RESULTS, json.dumps(results, indent=2) + "\n")
        page = re.sub(r"(?s)(?<=<!-- runs -->\n).*(?=<!-- /runs -->)", f"{table(results)}\n", PAGE.read_text("utf-8"))
        write_text(PAGE, page)


if __name__ == "__main__":
    main()
