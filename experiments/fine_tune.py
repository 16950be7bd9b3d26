"""What fine-tuning the bundled reader gains, on documents that the run neither trains nor validates on.

    python experiments/fine_tune.py covid-qa.json RUN_FOLDER [flags of --mode=train]

The run folder gains `labels.json` and `test.json`, split by document. Prints the test scores before and after.
"""

import json
import sys
from pathlib import Path

import qa.cli
from qa.core.files import write_text
from qa.data import Example, load_examples
from qa.training.splits import hold_out


def write(path: Path, examples: list[Example]) -> None:
    paragraphs: dict[str, dict[str, list[object]]] = {}
    for example in examples:
        answers = [{"text": label.text, "answer_start": label.start} for label in example.answers]
        asked = paragraphs.setdefault(example.document, {}).setdefault(example.context, [])
        asked.append({"id": example.id, "question": example.question, "answers": answers})
    articles = [
        {"title": title, "paragraphs": [{"context": context, "qas": asked} for context, asked in own.items()]}
        for title, own in paragraphs.items()
    ]
    write_text(path, json.dumps({"data": articles}))


def main(data: str, folder: str, *flags: str) -> None:
    labels, test = Path(folder, "labels.json"), Path(folder, "test.json")
    for path, examples in zip((labels, test), hold_out(load_examples(data)), strict=True):
        write(path, examples)
    qa.cli.main(["--mode=train", "--init_from=bundled", f"--train_path={labels}", f"--train_dir={folder}", *flags])
    for reader in ("bundled", folder):
        qa.cli.main(["--mode=eval", f"--ckpt_load_dir={reader}", f"--json_in_path={test}", *flags])


if __name__ == "__main__":
    main(*sys.argv[1:])
