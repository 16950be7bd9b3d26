"""--mode=predict."""

import json
import sys

from absl.flags import FlagValues

from qa.cli.readers import load_reader
from qa.cli.terminal import marked, printable
from qa.core.errors import InputError
from qa.core.limits import MAX_DOCUMENT_BYTES
from qa.data import Example
from qa.data.examples import is_blank
from qa.data.text_files import extension
from qa.decoding.answers import Answer, Answers
from qa.documents import Documents
from qa.documents.extraction import extract_bytes, plain
from qa.documents.labels import load_labels
from qa.documents.sources import Unsaved

# In these, offsets count in the extracted text, and would only mislead someone who opens the file.
MARKED_UP = {".pdf", ".docx", ".rtf", ".html", ".htm", ".xhtml", ".md", ".markdown", ".mdx"}


def predict(flags: FlagValues) -> None:
    """Answer --question, or each question of --json_in_path, from the documents or from the question's own context."""
    if (flags.question is None) == (flags.json_in_path is None):
        raise InputError("--mode=predict needs either --question or --json_in_path.")
    if flags.question is not None and is_blank(flags.question):
        raise InputError("--question is empty.")
    sources = _sources(flags)
    if flags.json_in_path:
        examples = load_labels(flags.json_in_path, encoding=flags.encoding, context_optional=bool(sources))
        if sources and any(example.context and not example.file for example in examples):
            raise InputError(f"{flags.json_in_path} has its own contexts; leave out --context and --context_path.")
    else:
        examples = [Example("", flags.question, "")]

    found = _answer(examples, sources, flags)
    if flags.output == "json":
        results = [
            {"id": example.id, "question": example.question, "answers": [answer.to_dict() for answer in answers]}
            for example, answers in zip(examples, found, strict=True)
        ]
        print(json.dumps(results if flags.json_in_path else results[0]["answers"], indent=2))
        return
    for example, answers in zip(examples, found, strict=True):
        if flags.json_in_path:
            print(f"\n{printable(example.id)}: {printable(example.question)}")
        print(_as_text(answers))


def _sources(flags: FlagValues) -> list[str | Unsaved]:
    paths = list(dict.fromkeys(flags.context_path or []))
    if flags.context is None and not paths and flags.question:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Give the text with --context or --context_path, or on standard input.")
        paths = ["-"]
    pasted = [] if flags.context is None else [Unsaved(None, plain.read(flags.context))]
    return [*pasted, *(_standard_input(flags.encoding) if path == "-" else path for path in paths)]


def _standard_input(encoding: str | None) -> Unsaved:
    data = sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1)
    return Unsaved(None, extract_bytes(data, "standard input", encoding) if data.strip() else plain.read(""))


def _answer(examples: list[Example], sources: list[str | Unsaved], flags: FlagValues) -> list[Answers]:
    passage = _single_passage(sources)
    if sources and passage is None:
        documents = Documents(sources, load_reader(flags), encoding=flags.encoding, progress=True)
        return documents.ask_all([example.question for example in examples], flags.top_k, min_score=flags.min_score)
    pairs = [(example.question, passage or example.context) for example in examples]
    return load_reader(flags).answer_all(pairs, flags.top_k, min_score=flags.min_score, progress=True)


def _single_passage(sources: list[str | Unsaved]) -> str | None:
    """Pasted or piped text on its own is read whole, as by `Reader.answer`, unless it has pages to report."""
    if len(sources) != 1 or not isinstance(sources[0], Unsaved):
        return None
    document = sources[0].document
    if is_blank(document.text):
        raise InputError("The context is empty: give --context, --context_path or standard input.")
    return None if any(block.page for block in document.blocks) else document.text


def _as_text(answers: Answers) -> str:
    if answers[0].text:
        return "\n".join(map(_describe, answers))
    closest = [f"Closest: {_describe(answers.closest)}"] if answers.closest else []
    others = [_describe(answer) for answer in answers[1:] if answer != answers.closest]
    return "\n".join(["No answer.", *closest, *others])


def _describe(answer: Answer) -> str:
    place = [answer.file, answer.page and f"page {answer.page}", answer.section and f'"{answer.section}"']
    if not answer.page and extension(answer.file or "") not in MARKED_UP:
        place.append(f"characters {answer.start}-{answer.end}")
    score = f"{answer.score:.2f}" if answer.file else f"score {answer.score:.2f}"
    before, after = map(printable, answer.sentence())
    return (
        f"{printable(answer.text)}  ({score}; {printable(', '.join(str(each) for each in place if each))})\n"
        f"    {before}{marked(answer.text, 'green')}{after}"
    )
