"""--mode=predict."""

import json
import sys
from typing import Any

from absl.flags import FlagValues

from qa.cli.readers import load_reader
from qa.cli.terminal import marked, printable
from qa.core.errors import InputError
from qa.core.limits import MAX_FILE_BYTES
from qa.data import Example, load_examples
from qa.data.text_files import decode, read_text
from qa.decoding.answers import Answer

Document = tuple[str | None, str]  # its file, if it has one, and its text
Found = tuple[str | None, Answer]


def predict(flags: FlagValues) -> None:
    """Answer --question, or each question of --json_in_path, from the documents or from the question's own context."""
    if (flags.question is None) == (flags.json_in_path is None):
        raise InputError("--mode=predict needs either --question or --json_in_path.")
    if flags.question is not None and not flags.question.strip():
        raise InputError("--question is empty.")
    documents = _documents(flags)
    if flags.json_in_path:
        examples = load_examples(flags.json_in_path, context_optional=bool(documents))
        if documents and any(example.context for example in examples):
            raise InputError(f"{flags.json_in_path} has its own contexts; leave out --context and --context_path.")
    else:
        examples = [Example("", flags.question, "")]

    sources = [documents or [(None, example.context)] for example in examples]
    pairs = [(example.question, text) for example, own in zip(examples, sources, strict=True) for _, text in own]
    answers = iter(load_reader(flags).answer_all(pairs, flags.top_k, min_score=flags.min_score, progress=True))
    ranked = [_rank([(file, next(answers)) for file, _ in own], flags.top_k) for own in sources]

    if flags.output == "json":
        results = [
            {"id": example.id, "question": example.question, "answers": list(map(_as_json, found))}
            for example, found in zip(examples, ranked, strict=True)
        ]
        print(json.dumps(results if flags.json_in_path else results[0]["answers"], indent=2))
        return
    for example, found in zip(examples, ranked, strict=True):
        if flags.json_in_path:
            print(f"\n{printable(example.id)}: {printable(example.question)}")
        print(*map(_as_text, found), sep="\n")


def _documents(flags: FlagValues) -> list[Document]:
    paths = list(dict.fromkeys(flags.context_path or []))
    if flags.context is None and not paths and flags.question:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Give the text with --context or --context_path, or on standard input.")
        paths = ["-"]
    documents: list[Document] = [] if flags.context is None else [(None, flags.context)]
    for path in paths:
        text = decode(sys.stdin.buffer.read(MAX_FILE_BYTES + 1), "standard input") if path == "-" else read_text(path)
        documents.append((None if path == "-" else path, text))
    if documents and not any(text.strip() for _, text in documents):
        raise InputError(
            f"The context is empty: {documents[0][0] or 'give --context, --context_path or standard input'}."
        )
    return documents


def _rank(answers: list[tuple[str | None, list[Answer]]], top_k: int) -> list[Found]:
    """Merge the documents' answers, with those where the reader abstained last. No answer leads only if all did."""
    ranked = [(not own[0].text, -answer.score, file, answer) for file, own in answers for answer in own if answer.text]
    spans = [(file, answer) for *_, file, answer in sorted(ranked, key=lambda each: each[:2])]
    if any(own[0].text for _, own in answers):
        return spans[:top_k]
    return [(None, min((own[0] for _, own in answers), key=lambda answer: answer.score)), *spans][:top_k]


def _as_json(found: Found) -> dict[str, Any]:
    file, answer = found
    sentence = answer.text.join(answer.sentence()) if answer.text else ""
    return {
        "text": answer.text,
        "start": answer.start,
        "end": answer.end,
        "score": answer.score,
        "sentence": sentence,
        "file": file,
    }


def _as_text(found: Found) -> str:
    file, answer = found
    if not answer.text:
        return "No answer."
    before, after = map(printable, answer.sentence())
    place = f"{printable(file)}, " if file else ""
    return (
        f"{printable(answer.text)}  (score {answer.score:.2f}; {place}characters {answer.start}-{answer.end})\n"
        f"    {before}{marked(answer.text, 'green')}{after}"
    )
