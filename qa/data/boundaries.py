"""Where an answer may begin and end. Like `qa.data.windows`, this runs in Python and in the exported graph."""

import numpy as np
import regex

from qa.core.arrays import Array, ArrayLibrary, indices, segment_max
from qa.data.types import Tokens

LONGEST_HEADING = 60  # characters


def _kind(pattern: str, limit: int = 0x80) -> Array:
    """Which code points below `limit` match. The last entry stands for the rest."""
    table = np.zeros(limit + 1, bool)
    table[[match.start() for match in regex.finditer(pattern, "".join(map(chr, range(limit))))]] = True
    return table


IN_SPACED_WORD = _kind(r"[\p{Latin}\p{Greek}\p{Cyrillic}0-9\u0300-\u036f]", 0x2000)  # scripts with spaces between words
UPPER = _kind(r"\p{Lu}", 0x600)
DIGIT, LOWER, BLANK = _kind("[0-9]"), _kind("[a-z]"), _kind(r"\s")
NUMBER_MARK, ADDRESS_MARK = _kind("[.,:]"), _kind("[.:/@_~%+=?&#-]")


def boundaries(xp: ArrayLibrary, starts: Array, ends: Array, text: Array) -> tuple[Array, Array]:
    """Which tokens may begin and end an answer, so that no two token spans give the same characters.

    Several tokens can share a character, as the bytes of an emoji do, and a blank token has none.
    `text` says which text each token belongs to.
    """
    visible = ends > starts

    def differs(offsets: Array, step: int) -> Array:
        other, exists = _neighbour(xp, text, step)
        return visible & ~(exists & xp.take(visible, other) & (xp.take(offsets, other) == offsets))

    return differs(starts, -1), differs(ends, 1)


class Characters:
    """The characters of some texts, end to end, and where the tokens of those texts lie among them.

    Args:
        codes: their code points.
        lengths: the characters in each text.
    """

    def __init__(self, xp: ArrayLibrary, tokens: Tokens, codes: Array, lengths: Array) -> None:
        self.xp, self.codes = xp, codes
        self.text = xp.repeat(indices(xp, lengths), lengths)
        self.token_text = xp.repeat(indices(xp, lengths), tokens["text_count"])
        offset = xp.take(xp.cumsum(lengths) - lengths, self.token_text)
        self.starts, self.ends = offset + tokens["starts"], offset + tokens["ends"]
        self._same_text_next = self.text == xp.concatenate([self.text[1:], self.text[:1] - 1])
        self._opens_text = ~self.previous_is(codes >= 0)

    def are(self, kind: Array) -> Array:
        """Which characters are of a kind, which is a table by code point."""
        return self.xp.take(kind, self.xp.minimum(self.codes, len(kind) - 1))

    def next_is(self, mask: Array) -> Array:
        return self.xp.concatenate([mask[1:], mask[:1]]) & self._same_text_next

    def previous_is(self, mask: Array) -> Array:
        mask = mask & self._same_text_next
        return self.xp.concatenate([mask[-1:], mask[:-1]])

    def at(self, values: Array, places: Array) -> Array:
        """`values` at some places, which may be just past the end."""
        return self.xp.take(self.xp.concatenate([values, self.xp.zeros((1,), values.dtype)]), places)

    def stretches(self, opens: Array) -> Array:
        """Number the stretches that begin at each text and wherever `opens` is true."""
        return self.xp.cumsum(self.xp.where(opens | self._opens_text, 1, 0)) - 1

    def most_in_stretch(self, values: Array, stretch: Array) -> Array:
        """For each character or token, the greatest of the values in its stretch."""
        return self.xp.take(segment_max(self.xp, values, stretch, self.xp.size(stretch)), stretch)


def with_limits(xp: ArrayLibrary, tokens: Tokens, codes: Array, lengths: Array, pieces: bool) -> Tokens:
    """Keep answers from parting an address or a number, and number the paragraphs that they must stay within.

    If the tokens are `pieces` of words, an answer may not part a word either.
    """
    characters = Characters(xp, tokens, codes, lengths)
    joined = _in_number(characters) | _in_address(characters)  # to the character before
    if pieces:
        in_word = characters.are(IN_SPACED_WORD)
        joined |= in_word & characters.previous_is(in_word)
    can_end, token = tokens["can_end"] & ~characters.at(joined, characters.ends), indices(xp, tokens["starts"])
    unit = xp.cumsum(xp.where(can_end, 1, 0)) - xp.where(can_end, 1, 0)  # tokens that have to end together
    return tokens | {
        "reach": characters.most_in_stretch(token, unit) - token,
        "can_start": tokens["can_start"] & ~characters.at(joined, characters.starts),
        "can_end": can_end,
        "paragraph": characters.at(_paragraphs(characters), characters.starts),
    }


def _in_number(characters: Characters) -> Array:
    """Both sides of the mark in "1,500", "2.3.1" or "10:30"."""
    digit = characters.are(DIGIT)
    mark = characters.are(NUMBER_MARK) & characters.previous_is(digit) & characters.next_is(digit)
    four_digits = digit
    for _ in range(3):
        four_digits = digit & characters.next_is(four_digits)
    mark &= ~((characters.codes == ord(",")) & characters.next_is(four_digits))  # "450,1931" is two numbers
    return mark | characters.previous_is(mark)


def _in_address(characters: Characters) -> Array:
    """All but the first character of "id.example", "it@example" or "ftp://host/a-b", less any marks around it."""
    xp, codes = characters.xp, characters.codes
    plain, slash = characters.are(IN_SPACED_WORD), codes == ord("/")
    run, place = characters.stretches(~plain & ~characters.are(ADDRESS_MARK)), indices(xp, codes)

    def dot_before(kind: Array) -> Array:
        return (codes == ord(".")) & characters.previous_is(plain) & characters.next_is(kind & characters.next_is(kind))

    # Before a capital, one dot may be a full stop that lacks its space. Two are not.
    any_dot = dot_before(plain & ~characters.are(DIGIT))
    earlier_dot = any_dot & (place < characters.most_in_stretch(xp.where(any_dot, place, 0), run))
    at_sign = (codes == ord("@")) & characters.next_is(plain)
    scheme = (codes == ord(":")) & characters.next_is(slash & characters.next_is(slash))
    telling = dot_before(characters.are(LOWER)) | earlier_dot | ((at_sign | scheme) & characters.previous_is(plain))
    is_address = characters.most_in_stretch(xp.where(telling, 1, 0), run) > 0
    first = -characters.most_in_stretch(xp.where(plain, -place, -xp.size(codes)), run)
    last = characters.most_in_stretch(xp.where(plain, place, 0), run)
    return is_address & (first < place) & (place <= last)


def _paragraphs(characters: Characters) -> Array:
    """A number for each character's paragraph. One ends at a blank line, and so does a heading at its line's end.

    A heading is a short first line of a paragraph, above a line that opens in a capital. It is a question, or else it
    has no closing mark and is far shorter than that line, which wrapped text never is.
    """
    xp, place, line_end = characters.xp, indices(characters.xp, characters.codes), characters.codes == ord("\n")
    line = characters.stretches(characters.previous_is(line_end))
    last_visible = characters.most_in_stretch(xp.where(characters.are(BLANK), -1, place), line)
    blank_line_end = line_end & (last_visible < 0)

    paragraph = characters.stretches(characters.previous_is(blank_line_end))
    is_first = line == -characters.most_in_stretch(-line, paragraph)
    length = characters.most_in_stretch(place, line) + characters.most_in_stretch(-place, line) + 1
    stops_early = 2 * length <= characters.at(length, place + 1)
    last = xp.maximum(last_visible, 0)
    is_title = characters.at(characters.codes == ord("?"), last) | (
        characters.at(characters.are(IN_SPACED_WORD), last) & stops_early
    )
    heading_end = (
        line_end & is_first & (length <= LONGEST_HEADING) & is_title & characters.next_is(characters.are(UPPER))
    )
    return characters.stretches(characters.previous_is(blank_line_end | heading_end))


def _neighbour(xp: ArrayLibrary, text: Array, step: int) -> tuple[Array, Array]:
    """The token `step` places from each, and whether there is one in the same text."""
    token = indices(xp, text)
    other = xp.minimum(xp.maximum(token + step, 0), xp.size(text) - 1)
    return other, (other != token) & (xp.take(text, other) == text)
