"""Time and peak memory through each interface: the command line, Python and the SavedModel.

    python benchmarks/interfaces.py data --readers bundled experiments/coattention

first        one question from start to exit, beside `import keras`: the medians of five turns
commands     every mode as a whole command, start-up included
python       one loaded reader: a sentence, many questions, long documents, and 2,000 inputs of different lengths
saved_model  the same many questions and some long documents, in a process without SpanQA; and how often it agrees
start        time to the end of a one-step training run on SQuAD: cold, with cached features, and on ten times the data
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import ROOT, environment, megabytes, report, run_json, seconds

SENTENCE = ("Where is the key?", "The spare key is under the blue flowerpot.")


def run(*arguments: object) -> tuple[float, int]:
    """The seconds and megabytes of a Python process, from start to exit."""
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *map(str, arguments)], env=environment(), **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {process.args}")
    return time.perf_counter() - began, megabytes(usage)


def command(label: str, *flags: object, **extra: Any) -> None:
    took, peak = run(ROOT / "main.py", *flags)
    report(command=label, **extra, seconds=took, peak_mb=peak)


def first_answer(reader: str) -> None:
    predict = ["--mode=predict", f"--ckpt_load_dir={reader}", f"--question={SENTENCE[0]}", f"--context={SENTENCE[1]}"]
    turns = [(run(ROOT / "main.py", *predict), run("-c", "import keras")) for _ in range(5)]
    (ours, peak), (keras, _) = (sorted(each)[2] for each in zip(*turns, strict=True))
    report(command="predict, a sentence", reader=reader, seconds=ours, peak_mb=peak, import_keras_seconds=keras)


def document(pairs: list[list[str]], words: int) -> str:
    return " ".join(" ".join(dict.fromkeys(context for _, context in pairs)).split()[:words])


def commands(reader: str, pairs: list[list[str]], questions: Path, folder: Path) -> None:
    (folder / "long.txt").write_text(document(pairs, 10_000))
    asked, data = ["--mode=predict", f"--question={SENTENCE[0]}"], f"--json_in_path={questions}"
    for label, flags in {
        "predict, 10,000 words": [*asked, f"--context_path={folder / 'long.txt'}"],
        "official_eval": ["--mode=official_eval", data, f"--json_out_path={folder / 'out.json'}"],
        "show_examples": ["--mode=show_examples", data],
        "report": ["--mode=report", data, f"--report_path={folder / 'report.html'}"],
        "export": ["--mode=export", f"--export_dir={folder / 'exported'}"],
    }.items():
        command(label, *flags, f"--ckpt_load_dir={reader}", reader=reader)


def in_python(name: str, pairs: list[list[str]], corpus: str) -> None:
    import qa

    began, reader = time.perf_counter(), qa.Reader.load(name)
    row = time_answers(lambda some: [[best.start, best.end] for (best,) in reader.answer_all(some)], pairs, began)
    words = corpus.split()
    for count in (10_000, 100_000):
        row[f"seconds_{count}_words"] = seconds(lambda count=count: reader.answer(SENTENCE[0], " ".join(words[:count])))
        row[f"peak_mb_{count}_words"] = megabytes()
    for half in (0, 1):
        for number in range(1000 * half, 1000 * half + 1000):
            reader.answer(" ".join(words[: 3 + number % 13]), " ".join(words[number : number + 1 + number % 157]))
        row[f"peak_mb_{1000 * half + 1000}_lengths"] = megabytes()
    report(**row)


def in_saved_model(folder: str, pairs: list[list[str]], corpus: str) -> None:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    began = time.perf_counter()
    import tensorflow as tf
    import tensorflow_text  # noqa: F401

    model = tf.saved_model.load(folder)

    def answer_all(some: list[list[str]]) -> list[list[int]]:
        questions, contexts = map(tf.constant, zip(*some, strict=True))
        found = model.signatures["serving_default"](question=questions, context=contexts)
        return tf.stack([found["start"], found["end"]], 1).numpy().tolist()

    report(**time_answers(answer_all, pairs, began))


def time_answers(answer_all: Any, pairs: list[list[str]], began: float) -> dict[str, Any]:
    answer_all([SENTENCE])
    row: dict[str, Any] = {"first_answer_seconds": time.perf_counter() - began}
    row["sentence_ms"] = 1000 * statistics.median(seconds(lambda: answer_all([SENTENCE])) for _ in range(30))
    row["per_second"] = len(pairs) / seconds(lambda: row.update(spans=answer_all(pairs)))
    row["spans"] += answer_all([(question, document(pairs, 2000)) for question, _ in pairs[:50:5]])
    return row | {"peak_mb": megabytes()}


def start(data_dir: Path, folder: Path) -> None:
    squad = json.loads((data_dir / "train-v1.1.json").read_text())["data"]
    with (folder / "large.jsonl").open("w") as file:  # each copy's texts differ, so that nothing is shared
        for copy in range(10):
            for paragraph in (paragraph for article in squad for paragraph in article["paragraphs"]):
                asked = [
                    {"question": f"{each['question']} {copy}", "answers": each["answers"]} for each in paragraph["qas"]
                ]
                print(json.dumps({"context": f"{paragraph['context']} {copy}", "qas": asked}), file=file)
    flags = [f"--data_dir={data_dir}", f"--cache_dir={folder / 'cache'}", "--max_steps=1", "--validation_size=10"]
    large = [f"--train_path={folder / 'large.jsonl'}", f"--dev_path={data_dir / 'dev-v1.1.json'}"]
    for label, extra in {"cold": [], "cached": [], "ten times the data": large}.items():
        command(f"train, {label}", "--model=coattention", f"--train_dir={folder / label}", *flags, *extra)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("--readers", nargs="+", default=["bundled"])
    parser.add_argument("--parts", nargs="+", default=["first", "commands", "python", "saved_model", "start"])
    parser.add_argument("--questions", type=int, default=2000, help="how many are 'many', from the end of dev")
    parser.add_argument("--here", choices=["python", "saved_model"], help="measure this part in this process")
    flags = parser.parse_args()
    if flags.here:
        return {"python": in_python, "saved_model": in_saved_model}[flags.here](flags.readers[0], *json.load(sys.stdin))

    from qa.data import load_examples

    dev = load_examples(flags.data_dir / "dev-v1.1.json")
    pairs = [[example.question, example.context] for example in dev]
    given = [pairs[-flags.questions :], document(pairs, 100_000)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [{"question": each.question, "context": each.context, "answers": [each.answers[0].text]} for each in dev]
        (folder / "questions.json").write_text(json.dumps(rows[-flags.questions :]))
        if "commands" in flags.parts:
            (folder / "gold.json").write_text(json.dumps({example.id: example.answers[0].text for example in dev}))
            command("help", "--help")
            command(
                "score predictions",
                "--mode=eval",
                f"--data_dir={flags.data_dir}",
                f"--predictions_path={folder / 'gold.json'}",
            )
        for reader in flags.readers:
            if "first" in flags.parts:
                first_answer(reader)
            if "commands" in flags.parts:
                commands(reader, given[0], folder / "questions.json", folder)
            elif "saved_model" in flags.parts:
                command("export", "--mode=export", f"--export_dir={folder / 'exported'}", f"--ckpt_load_dir={reader}")
            spans = None
            for part, name in (("python", reader), ("saved_model", folder / "exported")):
                if part in flags.parts:
                    row = run_json(
                        sys.executable, __file__, flags.data_dir, "--here", part, "--readers", name, given=given
                    )
                    if spans:
                        row["agreement"] = 100 * statistics.mean(map(list.__eq__, spans, row["spans"]))
                    spans = row.pop("spans")
                    report(interface=part, reader=reader, **row)
        if "start" in flags.parts:
            start(flags.data_dir, folder)
    return None


if __name__ == "__main__":
    main()
