"""Where an answer may begin and end. Like `qa.data.windows`, this runs in Python and in the exported graph."""

from typing import Any

import numpy as np
import regex

from qa.data.windows import Array, Arrays

# By code point: the letters and digits of scripts that put spaces between words. The last entry stands for the rest.
_SPACED = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9\u0300-\u036f]")
IN_SPACED_WORD = np.array([bool(_SPACED.match(chr(code))) for code in range(0x2000)] + [False])


def boundaries(xp: Any, starts: Array, ends: Array, text: Array) -> Arrays:
    """Which tokens may begin and end an answer, so that no two token spans give the same characters.

    Several tokens can share a character, as the bytes of an emoji do, and a blank token has none.
    `text` says which text each token belongs to.
    """
    visible = ends > starts

    def differs(offsets: Array, step: int) -> Array:
        other, exists = _neighbour(xp, text, step)
        return visible & ~(exists & xp.take(visible, other) & (xp.take(offsets, other) == offsets))

    return {"can_start": differs(starts, -1), "can_end": differs(ends, 1)}


def keep_words_whole(xp: Any, tokens: Arrays, codes: Array, lengths: Array) -> Arrays:
    """Rule out answers that begin or end between two pieces of a word.

    Args:
        codes: the code points of all texts, end to end.
        lengths: the characters in each text.
    """
    starts, ends = tokens["starts"], tokens["ends"]
    text = xp.repeat(xp.cumsum(xp.ones_like(lengths)) - 1, tokens["text_count"])
    offset = xp.take(xp.cumsum(lengths) - lengths, text)

    def in_word(places: Array) -> Array:
        code = xp.take(codes, xp.where(ends > starts, offset + places, 0))
        return (ends > starts) & xp.take(IN_SPACED_WORD, xp.minimum(code, len(IN_SPACED_WORD) - 1))

    opens, closes = in_word(starts), in_word(ends - 1)
    (before, has_before), (after, has_after) = _neighbour(xp, text, -1), _neighbour(xp, text, 1)
    continues = opens & has_before & xp.take(closes, before) & (xp.take(ends, before) >= starts)
    goes_on = closes & has_after & xp.take(opens, after) & (xp.take(starts, after) <= ends)
    return tokens | {"can_start": tokens["can_start"] & ~continues, "can_end": tokens["can_end"] & ~goes_on}


def _neighbour(xp: Any, text: Array, step: int) -> tuple[Array, Array]:
    """The token `step` places from each, and whether there is one in the same text."""
    token = xp.cumsum(xp.ones_like(text)) - 1
    other = xp.minimum(xp.maximum(token + step, 0), xp.size(text) - 1)
    return other, (other != token) & (xp.take(text, other) == text)
