"""From text to the terms that the search compares."""

import string
import unicodedata

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

LONGEST_TERM = 64  # in bytes; anything longer is not a word
WITHOUT_SPACES = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]+")
MAY_LACK_SPACES = regex.compile("[\u0e00-\u1fff\u2e80-\U0003ffff]")  # a quicker test, which most text fails
WORD = regex.compile(r"[\p{Alphabetic}\p{N}]+")

# Words that shape a question and say nothing of its subject. Some are rare in documents, so they would count heavily.
QUESTION_WORDS = """
    what whats which who whom whose when where why how many much do does did done is are was were be been being am
    has have had can could should would will a an the of in on at to for from by with as and or that this these those
    it its there i me my we our you your s t
"""
IGNORED = frozenset(QUESTION_WORDS.split())


def make_analyzer() -> TextAnalyzer:
    """Splits `searchable` text into words, drops their accents, and stems them as English."""
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (Filter.remove_long(LONGEST_TERM), Filter.ascii_fold(), Filter.stemmer("english")):
        builder = builder.filter(step)
    return builder.build()


def searchable(text: str) -> str:
    """`text` in lower case and one Unicode form. Scripts that join their words become characters and pairs of them."""
    if text.isascii():
        return text.lower()
    text = text.encode(errors="replace").decode().replace("\N{SOFT HYPHEN}", "")
    text = unicodedata.normalize("NFKC", text).casefold()
    return WITHOUT_SPACES.sub(_characters_and_pairs, text) if MAY_LACK_SPACES.search(text) else text


def words(text: str) -> list[str]:
    return WORD.findall(searchable(text))


def respellings(word: str) -> set[str]:
    """Whatever is one slip away: a letter left out, added, wrong, or swapped with the next."""
    letters = set(string.ascii_lowercase + word)
    found = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        found |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        found |= {head + letter + rest for letter in letters for rest in (tail, tail[1:])}
    return found


def _characters_and_pairs(run: regex.Match[str]) -> str:
    pieces = (run[0][start : start + size] for start in range(len(run[0])) for size in (1, 2))
    return f" {' '.join(list(pieces)[:-1])} "  # the last character begins no pair
