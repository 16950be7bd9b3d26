"""From start and end logits to the best spans of each window, in time linear in its length."""

from typing import NamedTuple

from qa.core.arrays import MASKED, Array, ArrayLibrary, take_from_rows
from qa.data.types import Batch, Logits
from qa.settings import ReaderSettings, WordSettings

Found = tuple[Array, Array, Array]  # the first position, last position and score of some spans, each (rows, spans)


class Spans(NamedTuple):
    """The best spans of each row, (rows, count), best first; and for each row, the log-probability of no answer.

    Where a row has no further span, `log_probability` is below IMPOSSIBLE.
    """

    start: Array
    end: Array
    log_probability: Array
    null: Array


def log_probabilities(xp: ArrayLibrary, logits: Array, batch: Batch) -> Array:
    """A softmax over the passage and position 0, which stands for "no answer here"."""
    at_start = xp.arange(xp.shape(logits)[-1]) == 0
    logits = xp.where(batch["passage_mask"] | at_start, logits, MASKED)
    logits = logits - xp.max(logits, axis=-1, keepdims=True)
    return logits - xp.log(xp.sum(xp.exp(logits), axis=-1, keepdims=True))


def search_spans(
    xp: ArrayLibrary, logits: Logits, batch: Batch, settings: ReaderSettings, count: int = 1, overlapping: bool = False
) -> Spans:
    """Pick spans by `settings.search.decoding`, as numbers of their first and last token.

    Only "joint" gives more than one. They share no token, unless `overlapping` allows it.
    """
    start, end = (
        log_probabilities(xp, logits["start_logits"], batch),
        log_probabilities(xp, logits["end_logits"], batch),
    )
    null = start[:, 0] + end[:, 0]
    start, end = xp.where(batch["can_start"], start, MASKED), xp.where(batch["can_end"], end, MASKED)
    if settings.search.decoding == "joint":
        first, last, score = _best(xp, _all_spans(xp, start, end, logits, batch, settings), count, overlapping)
    else:
        first, last, score = _separate(xp, start, end, repair=settings.search.decoding == "repair")
    return Spans(take_from_rows(xp, batch["token"], first), take_from_rows(xp, batch["token"], last), score, null)


def _all_spans(
    xp: ArrayLibrary, start: Array, end: Array, logits: Logits, batch: Batch, settings: ReaderSettings
) -> Found:
    """Each span of up to `max_answer_len` tokens in one paragraph, and each single word or address that is longer."""
    (rows, width), cap = xp.shape(start), min(settings.search.max_answer_len, settings.search.context_len)
    position, reach = xp.arange(width, dtype="int32"), batch["reach"][:, :, None]
    short = xp.zeros_like(reach) + xp.arange(cap, dtype="int32")
    beyond_first = xp.concatenate([short, xp.where(reach >= cap, reach, width)], axis=2)  # (rows, width, cap + 1)
    first = xp.reshape(xp.zeros_like(beyond_first) + position[:, None], (rows, -1))
    last = first + xp.reshape(beyond_first, (rows, -1))
    fits, last = last < width, xp.minimum(last, width - 1)

    def at_first(values: Array) -> Array:
        return xp.repeat(values, cap + 1, axis=1)

    score = at_first(start) + take_from_rows(xp, end, last)
    if "inside_logits" in logits and isinstance(settings.network, WordSettings):
        inside = -xp.logaddexp(xp.zeros_like(start), -logits["inside_logits"])  # the log of the sigmoid
        inside = xp.where(batch["passage_mask"], inside, 0.0)
        up_to = xp.cumsum(inside, axis=1)
        total = take_from_rows(xp, up_to, last) - at_first(up_to - inside)
        score += settings.network.inside_weight * total / xp.array(last - first + 1, "float32")
    fits &= take_from_rows(xp, batch["paragraph"], last) == at_first(batch["paragraph"])
    return first, last, xp.where(fits, score, MASKED)


def _best(xp: ArrayLibrary, spans: Found, count: int, overlapping: bool) -> Found:
    """Each row's best span; then the best of those that share no token with it, unless they may; and so on."""
    firsts, lasts, scores = spans
    if overlapping:
        order = xp.argsort(-scores, axis=1)[:, :count]
        first, last, score = (take_from_rows(xp, each, order) for each in spans)
        spare = [[0, 0], [0, count - xp.shape(order)[1]]]  # a short row has fewer spans than are asked for
        return xp.pad(first, spare), xp.pad(last, spare), xp.pad(score, spare, constant_values=MASKED)
    found: list[Found] = []
    while True:
        best = xp.argmax(scores, axis=1)[:, None]
        first, last, score = (take_from_rows(xp, each, best) for each in (firsts, lasts, scores))
        found.append((first, last, score))
        if len(found) == count:
            first, last, score = (xp.concatenate(list(each), axis=1) for each in zip(*found, strict=True))
            return first, last, score
        scores = xp.where((firsts <= last) & (lasts >= first), MASKED, scores)


def _separate(xp: ArrayLibrary, start: Array, end: Array, repair: bool) -> Found:
    """The best start and the best end. The paper's repair keeps the likelier of an inverted pair (its section 3.4)."""
    first, last = xp.argmax(start, axis=1)[:, None], xp.argmax(end, axis=1)[:, None]
    if repair:
        position = xp.arange(xp.shape(start)[1])
        trust_start = xp.max(start, axis=1, keepdims=True) >= xp.max(end, axis=1, keepdims=True)
        first, last = (
            xp.where(trust_start, first, xp.argmax(xp.where(position <= last, start, MASKED), axis=1)[:, None]),
            xp.where(trust_start, xp.argmax(xp.where(position >= first, end, MASKED), axis=1)[:, None], last),
        )
    score = take_from_rows(xp, start, first) + take_from_rows(xp, end, last)
    return first, last, xp.where(first <= last, score, MASKED)
