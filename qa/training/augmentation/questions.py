"""Questions as people type them into a search box."""

import random
import re

# Negations and prepositions of time or place are not here: without them, it would be another question.
FILLER_WORDS = "a an the is are was were be been do does did has have had of that it its there this"
FILLERS = frozenset(FILLER_WORDS.split())
ASKING_WORDS = frozenset(("what", "which"))  # the others, such as "when", say what kind of answer is wanted
SHORTEST_MISTYPED = 5


def as_typed(question: str, dice: random.Random) -> str:
    """In lower case and without its question mark; often also without apostrophes, in keywords, or with a typo."""
    words = question.lower().strip().rstrip("?").split()
    if dice.random() < 0.5:
        words = [re.sub("['’,]", "", word) for word in words]
    if dice.random() < 0.4:
        words = [word for word in words if word not in FILLERS | ASKING_WORDS] or words
    long_words = [n for n, word in enumerate(words) if len(word) >= SHORTEST_MISTYPED and word.isalpha()]
    if long_words and dice.random() < 0.4:
        chosen = dice.choice(long_words)
        words[chosen] = _mistyped(words[chosen], dice)
    return " ".join(words) or question


def _mistyped(word: str, dice: random.Random) -> str:
    """With a letter left out, doubled, or swapped with the next."""
    place = dice.randrange(1, len(word) - 1)
    before, letter, following, rest = word[:place], word[place], word[place + 1], word[place + 2 :]
    return before + dice.choice([following, 2 * letter + following, following + letter]) + rest
