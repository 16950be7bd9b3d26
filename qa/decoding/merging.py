"""From the spans of windows to those of each question, in characters."""

from qa.core.arrays import MASKED, Array, ArrayLibrary, indices, segment_max
from qa.data.types import Tokens
from qa.decoding.span_search import Spans


def in_characters(xp: ArrayLibrary, spans: Spans, tokens: Tokens) -> Spans:
    return spans._replace(start=xp.take(tokens["starts"], spans.start), end=xp.take(tokens["ends"], spans.end))


def merge_windows(
    xp: ArrayLibrary, spans: Spans, pair: Array, pairs: int | Array, count: int = 1, overlapping: bool = False
) -> Spans:
    """The `count` best spans of each of `pairs` questions. They share no character, unless `overlapping` allows it.

    A question has no answer only as far as the surest of its windows says so.

    Args:
        spans: of each window, in characters.
        pair: (windows,) the question that each window belongs to.
    """
    null = -xp.maximum(segment_max(xp, -spans.null, pair, pairs), 0.0)
    owner = xp.repeat(pair, xp.shape(spans.start)[1])
    starts, ends, scores = (xp.reshape(each, (-1,)) for each in (spans.start, spans.end, spans.log_probability))
    number, last = indices(xp, owner), xp.size(owner)
    padded_starts, padded_ends = xp.pad(starts, [[0, 1]]), xp.pad(ends, [[0, 1]])  # for a question without a window

    found: list[tuple[Array, Array, Array]] = []
    while True:
        best = xp.maximum(segment_max(xp, scores, owner, pairs), MASKED)
        first_best = segment_max(xp, xp.where(scores == xp.take(best, owner), -number, -last), owner, pairs)
        winner = -xp.maximum(first_best, -last)
        start, end = xp.take(padded_starts, winner), xp.take(padded_ends, winner)
        found.append((start, end, best))
        if len(found) == count:
            start, end, best = (xp.stack(list(each), axis=1) for each in zip(*found, strict=True))
            return Spans(start, end, best, null)
        start, end = xp.take(start, owner), xp.take(end, owner)
        taken = (starts == start) & (ends == end) if overlapping else (starts < end) & (ends > start)
        scores = xp.where(taken, MASKED, scores)
