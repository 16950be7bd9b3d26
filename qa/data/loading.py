"""Reading examples from a file."""

import json
from pathlib import Path

from qa.data.examples import Example, Label
from qa.files import StrPath


def load_examples(path: StrPath, *, context_optional: bool = False) -> list[Example]:
    """Read the questions of a SQuAD file."""
    return [
        Example(
            str(entry["id"]),
            entry["question"],
            paragraph["context"],
            tuple(Label(answer["text"], answer["answer_start"]) for answer in entry.get("answers", ())),
            "answers" in entry,
            article.get("title", ""),
        )
        for article in json.loads(Path(path).read_bytes())["data"]
        for paragraph in article["paragraphs"]
        for entry in paragraph["qas"]
    ]
