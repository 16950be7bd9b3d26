"""Ways to sort questions into groups, to see where a reader does well."""

import bisect
import re
from collections.abc import Callable

from qa.data.examples import Example

QUESTION_WORD = re.compile(r"\b(how (?:many|much)|what|which|who|when|where|why|how)(?:m|se)?\b", re.I)
MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
DATE = re.compile(rf"\b(?:{MONTHS}|(?:1\d|20)\d\ds?|[Cc]entur(?:y|ies)|BCE?|AD)\b")
NUMBER = re.compile(
    r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|half|hundred|thousand|[mb]illion)\b",
    re.I,
)
CONNECTING_WORDS = {"a", "an", "the", "of", "and", "de", "von", "van", "in", "for"}
ANSWER_TYPE_RULE = (
    "The first rule that fits the first known answer decides. Long phrase: over 5 words. Date: a month, a year from "
    "1000 to 2099, a century or an era. Number: a digit or a common number word. Name: every word is capitalised, "
    "apart from connecting words. Short phrase: the rest."
)


def question_word(example: Example) -> str:
    """The first English question word; "whom" and "whose" count as "who"."""
    match = QUESTION_WORD.search(example.question)
    return match[1].lower() if match else "other"


def answer_type(example: Example) -> str:
    if not example.answers:
        return "no answer"
    text = example.answers[0].text
    words = [word for word in re.findall(r"\w+(?:['’-]\w+)*", text) if word not in CONNECTING_WORDS]
    if len(text.split()) > 5:
        return "long phrase"
    if DATE.search(text):
        return "date"
    if NUMBER.search(text):
        return "number"
    return "name" if words and all(word[0].isupper() for word in words) else "short phrase"


def lengths(example: Example) -> dict[str, int]:
    """In words, split at white space."""
    answer = example.answers[0].text if example.answers else ""
    return {
        "passage": len(example.context.split()),
        "question": len(example.question.split()),
        "answer": len(answer.split()),
    }


def length_group(part: str, edges: tuple[int, ...]) -> Callable[[Example], str]:
    """Group by the length of a part; each edge begins a group."""
    names = [str(low) if high == low + 1 else f"{low}–{high - 1}" for low, high in zip(edges, edges[1:], strict=False)]
    names.append(f"{edges[-1]}+")
    return lambda example: names[bisect.bisect_right(edges, lengths(example)[part]) - 1]


BREAKDOWNS: dict[str, Callable[[Example], str]] = {
    "question word": question_word,
    "answer type": answer_type,
    "answer length": length_group("answer", (0, 1, 2, 3, 4, 6, 11)),
    "question length": length_group("question", (0, 7, 10, 13, 17)),
    "passage length": length_group("passage", (0, 100, 150, 200, 300, 1000)),
}
