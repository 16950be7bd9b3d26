"""From start and end logits to the best spans of each window, in time linear in its length."""

from typing import NamedTuple

from qa.core.arrays import MASKED, Array, ArrayLibrary, take_from_rows
from qa.data.types import Batch, Logits
from qa.settings import ReaderSettings, WordSettings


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
        found = _best_of_band(xp, _score_band(xp, start, end, logits, batch, settings), count, overlapping)
    else:
        found = [_separate(xp, start, end, repair=settings.search.decoding == "repair")]
    return Spans(
        xp.stack([take_from_rows(xp, batch["token"], first) for first, _, _ in found], axis=1),
        xp.stack([take_from_rows(xp, batch["token"], last) for _, last, _ in found], axis=1),
        xp.stack([score for _, _, score in found], axis=1),
        null,
    )


def _score_band(
    xp: ArrayLibrary, start: Array, end: Array, logits: Logits, batch: Batch, settings: ReaderSettings
) -> Array:
    """(rows, width, cap): the score of the span that begins at each position, by its length less one."""
    cap = min(settings.search.max_answer_len, settings.search.context_len)
    band = xp.arange(xp.shape(start)[1])[:, None] + xp.arange(cap)  # (width, cap): the last position of each span

    def along_band(values: Array, padding: float) -> Array:
        return xp.take(xp.pad(values, [[0, 0], [0, cap]], constant_values=padding), band, axis=1)

    scores = start[:, :, None] + along_band(end, MASKED)
    if "inside_logits" in logits and isinstance(settings.network, WordSettings):
        inside = -xp.logaddexp(xp.zeros_like(start), -logits["inside_logits"])  # the log of the sigmoid
        mean_inside = xp.cumsum(along_band(inside, 0.0), axis=2) / xp.arange(1, cap + 1, dtype="float32")
        scores += settings.network.inside_weight * mean_inside
    return xp.where(along_band(batch["paragraph"], -1) == batch["paragraph"][:, :, None], scores, MASKED)


def _best_of_band(xp: ArrayLibrary, band: Array, count: int, overlapping: bool) -> list[tuple[Array, Array, Array]]:
    """The first position, last position and score of each row's best span; then of the best that is left; and so on."""
    rows, width, cap = xp.shape(band)
    scores, index = xp.reshape(band, (rows, -1)), xp.arange(width * cap)
    firsts, lasts = index // cap, xp.minimum(index // cap + index % cap, width - 1)
    found: list[tuple[Array, Array, Array]] = []
    while True:
        best = xp.argmax(scores, axis=1)
        first, last = xp.take(firsts, best), xp.take(lasts, best)
        found.append((first, last, xp.max(scores, axis=1)))
        if len(found) == count:
            return found
        taken = index == best[:, None] if overlapping else (firsts <= last[:, None]) & (lasts >= first[:, None])
        scores = xp.where(taken, MASKED, scores)


def _separate(xp: ArrayLibrary, start: Array, end: Array, repair: bool) -> tuple[Array, Array, Array]:
    """The best start and the best end. The paper's repair keeps the likelier of an inverted pair (its section 3.4)."""
    first, last = xp.argmax(start, axis=1), xp.argmax(end, axis=1)
    if repair:
        position = xp.arange(xp.shape(start)[1])
        trust_start = xp.max(start, axis=1) >= xp.max(end, axis=1)
        first, last = (
            xp.where(trust_start, first, xp.argmax(xp.where(position <= last[:, None], start, MASKED), axis=1)),
            xp.where(trust_start, xp.argmax(xp.where(position >= first[:, None], end, MASKED), axis=1), last),
        )
    score = take_from_rows(xp, start, first) + take_from_rows(xp, end, last)
    return first, last, xp.where(first <= last, score, MASKED)
