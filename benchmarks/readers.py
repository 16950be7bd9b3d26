"""Accuracy and speed of readers beside DistilBERT-SQuAD, from raw text to answers, with each model already loaded.

    python benchmarks/readers.py data/dev-v1.1.json --sample 600 --torch_python /path/to/python

A contender is `torch`, `onnx` or `int8` for the peer, or a reader with optional settings: `bundled,keep_tokens=2`.
Ours run in float32. Prints one JSON line for each contender.
"""

import argparse
import dataclasses
import json
import random
import statistics
import sys
from collections import defaultdict

from common import megabytes, report, run_json, seconds

from qa.data import Example, load_examples
from qa.evaluation.scoring import evaluate

PEER_ENGINES = ("torch", "onnx", "int8")
LATENCY_WORDS, LATENCY_QUESTIONS = 150, 30


def measure(contender: str, pairs: list[list[str]], singles: list[list[str]]) -> None:
    if contender in PEER_ENGINES:
        from peer_distilbert import DistilBert

        answer_all = DistilBert(contender).answer_all
    else:
        import qa

        name, *changes = contender.split(",")
        reader = qa.Reader.load(
            name, **{key: json.loads(value) for key, value in (each.split("=") for each in changes)}
        )

        def answer_all(pairs: list[list[str]]) -> list[str]:
            return [best.text for (best,) in reader.answer_all(pairs)]

    answer_all(singles[:8])
    answers: list[str] = []
    rate = len(pairs) / seconds(lambda: answers.extend(answer_all(pairs)))
    latency = statistics.median(seconds(lambda pair=pair: answer_all([pair])) for pair in singles)
    report(answers=answers, per_second=rate, latency_ms=1000 * latency, peak_mb=megabytes())


def whole_articles(examples: list[Example]) -> list[Example]:
    paragraphs = defaultdict(dict)
    for example in examples:
        paragraphs[example.document][example.context] = None
    articles = {document: "\n\n".join(texts) for document, texts in paragraphs.items()}
    return [dataclasses.replace(example, context=articles[example.document]) for example in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="labelled questions; - inside a contender's own process")
    parser.add_argument("--contenders", nargs="+", default=["bundled", "torch", "int8"])
    parser.add_argument("--torch_python", default=sys.executable, help="has torch, transformers, onnx and onnxruntime")
    parser.add_argument("--sample", type=int, help="a random sample of this many questions")
    parser.add_argument("--articles", action="store_true", help="give each question its whole article")
    flags = parser.parse_args()
    if flags.data == "-":
        return measure(flags.contenders[0], *json.load(sys.stdin))

    examples = load_examples(flags.data)
    singles = sorted(examples, key=lambda example: abs(len(example.context.split()) - LATENCY_WORDS))[
        :LATENCY_QUESTIONS
    ]
    singles = [(each.question, " ".join(each.context.split()[:LATENCY_WORDS])) for each in singles]
    examples = whole_articles(examples) if flags.articles else examples
    examples = random.Random(1).sample(examples, flags.sample or len(examples))
    pairs = [(example.question, example.context) for example in examples]
    for contender in flags.contenders:
        python = flags.torch_python if contender in PEER_ENGINES else sys.executable
        row = run_json(python, __file__, "-", "--contenders", contender, given=[pairs, singles])
        scores = evaluate(examples, {one.id: text for one, text in zip(examples, row.pop("answers"), strict=True)})
        report(contender=contender, **{name: scores[name] for name in ("total", "f1", "exact_match")}, **row)
    return None


if __name__ == "__main__":
    main()
