"""What titles, list items and sentence ends look like, in any format."""

import re

BULLETS = "•◦▪▫■□●○‣⁃·➢➤►✓"
LIST_MARK = re.compile(rf"(?:[-*+–{BULLETS}]|\(?(?:\d{{1,3}}|[a-z])[.)])\s+(?=\S)")
MAX_TITLE_CHARACTERS = 80
MAX_TITLE_WORDS = 12
LINKING_WORDS = {"a", "an", "and", "are", "at", "by", "for", "in", "is", "of", "or", "the", "to", "was", "with"}


def ends_sentence(text: str) -> bool:
    return text.rstrip("\"'”’)]").endswith(tuple(".!?。！？"))


def looks_like_title(text: str) -> bool:
    """Short, capitalised, and neither a statement nor a `Name: value` line."""
    if len(text) > MAX_TITLE_CHARACTERS:
        return False
    words = text.split()
    first_letter = next((character for character in text if character.isalpha()), None)
    if first_letter is None or first_letter.islower() or len(words) > MAX_TITLE_WORDS:
        return False
    if text[0] in f'-*+–"“{BULLETS}' or text[-1] in '.,;!。，"”' or words[-1] in LINKING_WORDS:
        return False
    if text.endswith(":"):
        return len(words) <= 3
    return ": " not in text or text.isupper() or text.endswith("?")


def has_digit(text: str) -> bool:
    return any(character.isdigit() for character in text)
