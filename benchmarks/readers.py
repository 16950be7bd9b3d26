"""Accuracy and speed of readers beside DistilBERT-SQuAD, from raw text to answers, with each model already loaded.

    python benchmarks/readers.py data/dev-v1.1.json --sample 600 --torch_python /path/to/python

A contender is `torch`, `onnx` or `int8` for the peer, or a reader with optional settings: `bundled,keep_tokens=2`.
Ours never abstain, and have their default precision unless it is a setting too, as in `bundled,precision="float32"`.
Prints one JSON line for each contender.
"""

import argparse
import dataclasses
import random
import sys
from collections import defaultdict

import one_reader
from common import report, run_json

from qa.data import Example, load_examples
from qa.evaluation.scoring import evaluate

LATENCY_WORDS, LATENCY_QUESTIONS = 150, 30


def whole_articles(examples: list[Example]) -> list[Example]:
    paragraphs = defaultdict(dict)
    for example in examples:
        paragraphs[example.document][example.context] = None
    articles = {document: "\n\n".join(texts) for document, texts in paragraphs.items()}
    return [dataclasses.replace(example, context=articles[example.document]) for example in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="labelled questions")
    parser.add_argument("--contenders", nargs="+", default=["bundled", "torch", "int8"])
    parser.add_argument("--torch_python", default=sys.executable, help="has torch, transformers, onnx and onnxruntime")
    parser.add_argument("--sample", type=int, help="a random sample of this many questions")
    parser.add_argument("--articles", action="store_true", help="give each question its whole article")
    flags = parser.parse_args()

    examples = load_examples(flags.data)
    singles = sorted(examples, key=lambda example: abs(len(example.context.split()) - LATENCY_WORDS))[
        :LATENCY_QUESTIONS
    ]
    singles = [(each.question, " ".join(each.context.split()[:LATENCY_WORDS])) for each in singles]
    examples = whole_articles(examples) if flags.articles else examples
    examples = random.Random(1).sample(examples, flags.sample or len(examples))
    pairs = [(example.question, example.context) for example in examples]
    for contender in flags.contenders:
        python = flags.torch_python if contender in one_reader.PEER_ENGINES else sys.executable
        row = run_json(python, one_reader.__file__, contender, given=[pairs, singles])
        scores = evaluate(examples, {one.id: text for one, text in zip(examples, row.pop("answers"), strict=True)})
        report(contender=contender, **{name: scores[name] for name in ("total", "f1", "exact_match")}, **row)


if __name__ == "__main__":
    main()
