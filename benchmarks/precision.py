"""What int8 costs in accuracy: the F1 of readers in int8 and in float32, never abstaining.

    python benchmarks/precision.py data/dev-v1.1.json FOLDER bundled hf://deepset/roberta-base-squad2

The answers come from --mode=official_eval. They are kept in FOLDER, and those that are there are not computed again.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from common import ROOT, environment, report

from qa.data import load_examples
from qa.evaluation.predictions import read_predictions
from qa.evaluation.scoring import evaluate


def answers(data: Path, folder: Path, reader: str, precision: str) -> dict[str, str]:
    path = folder / f"{Path(reader).name}.{precision}.json"
    if not path.exists():
        flags = [f"--ckpt_load_dir={reader}", f"--precision={precision}", "--no_answer_threshold=inf"]
        command = [
            sys.executable,
            ROOT / "main.py",
            "--mode=official_eval",
            f"--json_in_path={data}",
            f"--json_out_path={path}",
        ]
        subprocess.run([*command, *flags], env=environment(), check=True)
    return read_predictions(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("readers", nargs="+")
    flags = parser.parse_args()
    examples = load_examples(flags.data)
    for reader in flags.readers:
        int8, exact = (answers(flags.data, flags.folder, reader, precision) for precision in ("int8", "float32"))
        same = 100 * sum(int8[key] == text for key, text in exact.items()) / len(exact)
        f1 = {"f1_int8": evaluate(examples, int8)["f1"], "f1_float32": evaluate(examples, exact)["f1"]}
        report(reader=reader, total=len(examples), **f1, same_answers=same)


if __name__ == "__main__":
    main()
