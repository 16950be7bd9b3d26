"""Asking a folder: accuracy and speed beside a peer, the cost of a question and of indexing, and start-up.

    python benchmarks/documents.py accuracy data/dev-v1.1.json --torch_python peer/bin/python
    python benchmarks/documents.py cost data/dev-v1.1.json
    python benchmarks/documents.py indexing data/dev-v1.1.json
    python benchmarks/documents.py startup data/dev-v1.1.json

`all` runs the four, and builds each large index once. Folders and indexes are made in a temporary directory.
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import tantivy
from common import ROOT, environment, megabytes, report, run_json, seconds

import qa
from qa.data import Example, load_examples
from qa.documents import Documents
from qa.evaluation.documents import evaluate_documents
from qa.evaluation.scoring import evaluate

PEER_PASSAGES, PARAGRAPHS_IN_A_FILE, SINGLE_QUESTIONS = 10, 50, 50


class Benchmark:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.examples = load_examples(options.data)
        self.paragraphs = list(dict.fromkeys(example.context for example in self.examples))

    def accuracy(self) -> None:
        """Each article is a file, and every question is put to all of them."""
        articles = defaultdict(dict)
        for example in self.examples:
            articles[example.document or example.context][example.context] = None
        folder = self.write("articles", [list(paragraphs) for paragraphs in articles.values()])
        documents = Documents(folder, qa.Reader.load(self.options.reader))
        examples = self.sample(self.options.sample or len(self.examples))
        documents.ask_all([example.question for example in examples[:8]])
        scores = {}
        rate = len(examples) / seconds(lambda: scores.update(evaluate_documents(documents, examples)))
        report(benchmark="accuracy", contender="spanqa", files=len(articles), per_second=rate, **scores)
        if self.options.torch_python:
            few = examples[: self.options.peer_sample]
            peer_rate, peer_scores = self.peer(few)
            ours = {"spanqa_f1": evaluate_documents(documents, few)["f1"], "spanqa_times_as_fast": rate / peer_rate}
            report(benchmark="accuracy", contender="bm25+distilbert", per_second=peer_rate, **peer_scores, **ours)

    def peer(self, examples: list[Example]) -> tuple[float, dict[str, float]]:
        """BM25 with stemming picks ten paragraphs, and DistilBERT in ONNX int8 reads them."""
        schema = tantivy.SchemaBuilder().add_text_field("text", stored=True, tokenizer_name="en_stem").build()
        index = tantivy.Index(schema)
        with index.writer() as writer:
            for paragraph in self.paragraphs:
                writer.add_document(tantivy.Document(text=paragraph))
        index.reload()
        searcher, asked = index.searcher(), []

        def search() -> None:
            for example in examples:
                query = index.parse_query(" ".join(re.findall(r"\w+", example.question.lower())))
                hits = searcher.search(query, PEER_PASSAGES, count=False).hits
                asked.append((example.question, [searcher.doc(address)["text"][0] for _, address in hits]))

        searching = seconds(search)
        read = run_json(self.options.torch_python, ROOT / "benchmarks" / "peer_distilbert.py", given=asked)
        predictions = {example.id: answer for example, answer in zip(examples, read["answers"], strict=True)}
        return len(examples) / (searching + read["seconds"]), evaluate(examples, predictions)

    def cost(self) -> None:
        """The time of a question, in units of the time to read one paragraph: in a batch, and asked one by one."""
        reader = qa.Reader.load(self.options.reader)
        examples = self.sample(self.options.sample or 300)
        pairs = [(example.question, example.context) for example in examples]
        questions, singles = [question for question, _ in pairs], pairs[:SINGLE_QUESTIONS]
        reader.answer_all(pairs[:8])
        in_batch = seconds(lambda: reader.answer_all(pairs))
        alone = seconds(lambda: [reader.answer(*pair) for pair in singles])

        def measure(size: int) -> None:
            documents = Documents(self.collection(size), reader)
            together = seconds(lambda: documents.ask_all(questions))
            one_by_one = seconds(lambda: [documents.ask(question) for question, _ in singles])
            report(
                benchmark="cost",
                paragraphs=size,
                paragraphs_a_question=together / in_batch,
                paragraphs_a_single_question=one_by_one / alone,
                single_question_ms=1000 * one_by_one / len(singles),
            )

        measure(self.options.paragraphs // 100)
        measure(self.options.paragraphs)

    def indexing(self) -> None:
        """Each index is built by a new process, whose peak memory is reported."""
        for size in (self.options.paragraphs // 100, self.options.paragraphs // 10, self.options.paragraphs):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                took, peak = process.submit(build_index, self.collection(size)).result()
            report(benchmark="indexing", paragraphs=size, seconds=took, paragraphs_a_second=size / took, peak_mb=peak)

    def startup(self) -> None:
        """`--mode=predict` from start to exit, on one sentence and on a folder that is already indexed."""
        paragraphs = cycle(self.paragraphs)
        folder = self.write("many", [[next(paragraphs) for _ in range(5)] for _ in range(self.options.files)])

        def predict(question: str, text: str) -> float:
            flags = ["--mode=predict", f"--ckpt_load_dir={self.options.reader}", f"--question={question}", text]
            command = [sys.executable, ROOT / "main.py", *flags]
            return seconds(lambda: subprocess.run(command, env=environment(), capture_output=True, check=True))

        questions = [example.question for example in self.sample(self.options.repeats)]
        first = predict(questions[0], f"--context_path={folder}")
        times = [
            (
                predict(question, "--context=The treaty was signed by France."),
                predict(question, f"--context_path={folder}"),
            )
            for question in questions
        ]
        sentence, indexed = map(statistics.median, zip(*times, strict=True))
        figures = {"first_s": first, "indexed_s": indexed, "one_sentence_s": sentence, "more_s": indexed - sentence}
        report(benchmark="startup", files=self.options.files, **figures)

    def sample(self, count: int) -> list[Example]:
        return random.Random(0).sample(self.examples, min(count, len(self.examples)))

    def collection(self, size: int) -> Path:
        """The data's own paragraphs, and then made-up ones of their sentences in random order.

        So each word stays as common as it is in real text, and a question's own sentence has many rivals.
        """
        folder, chance = self.scratch / str(size), random.Random(0)
        if folder.exists():
            return folder
        divided = [re.split(r"(?<=[.?!]) ", paragraph) for paragraph in self.paragraphs]
        sentences = [sentence for paragraph in divided for sentence in paragraph]

        def paragraph(number: int) -> str:
            if number < len(self.paragraphs):
                return self.paragraphs[number]
            return " ".join(chance.choices(sentences, k=len(chance.choice(divided))))

        firsts = range(0, size, PARAGRAPHS_IN_A_FILE)
        return self.write(folder.name, [map(paragraph, range(size)[at : at + PARAGRAPHS_IN_A_FILE]) for at in firsts])

    def write(self, name: str, files: list[Iterable[str]]) -> Path:
        """The files are numbered, so their names give the search no help."""
        folder = self.scratch / name
        folder.mkdir()
        for number, paragraphs in enumerate(files):
            (folder / f"{number:05}.txt").write_text("\n\n".join(paragraphs), encoding="utf-8")
        return folder


def build_index(folder: Path) -> tuple[float, int]:
    return seconds(lambda: Documents(folder, reader=object())), megabytes()  # indexing uses no reader


def main() -> None:
    names = ["indexing", "accuracy", "cost", "startup"]  # indexing first: a child's peak memory starts at its parent's
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=[*names, "all"])
    parser.add_argument("data", help="questions with contexts, such as SQuAD's dev set")
    parser.add_argument("--reader", default="bundled")
    parser.add_argument("--sample", type=int, help="questions; by default all for accuracy, and 300 for cost")
    parser.add_argument("--torch_python", help="an interpreter with torch, transformers, onnx and onnxruntime")
    parser.add_argument("--peer_sample", type=int, default=150, help="questions for the peer")
    parser.add_argument("--paragraphs", type=int, default=200_000, help="of the largest collection")
    parser.add_argument("--files", type=int, default=1000, help="for startup")
    parser.add_argument("--repeats", type=int, default=7, help="for startup")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        usual_cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
        os.environ.setdefault("HF_HOME", str(usual_cache / "huggingface"))  # downloaded models stay where they are
        os.environ["XDG_CACHE_HOME"] = str(Path(scratch, "cache"))
        benchmark = Benchmark(options, Path(scratch))
        for name in names if options.benchmark == "all" else [options.benchmark]:
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
