"""From start and end logits to the best spans of each window, in time linear in its length."""

from typing import Any

from keras import ops

from qa.data.windows import Arrays
from qa.layers.masking import MASKED, mask_logits
from qa.layers.token_dropping import gather_tokens
from qa.settings import ReaderSettings

IMPOSSIBLE = MASKED / 2  # a log-probability below this belongs to padding, or to a dropped token


def log_probabilities(logits: Any, batch: Arrays) -> Any:
    """A softmax over the passage and position 0, which stands for "no answer here"."""
    at_start = ops.arange(ops.shape(logits)[-1]) == 0
    return ops.log_softmax(mask_logits(logits, batch["passage_mask"] | at_start))


def search_spans(outputs: Arrays, batch: Arrays, settings: ReaderSettings, top_k: int) -> Arrays:
    """Pick spans by `settings.decoding`. Only "joint" gives more than one.

    Returns:
        (windows, top_k), best first: the `start` and `end` token of each span (inclusive), and its `log_probability`,
        which is below IMPOSSIBLE where the window has no further span. (windows,): `null`, that of no answer.
    """
    start, end = (log_probabilities(outputs[name], batch) for name in ("start_logits", "end_logits"))
    null = start[:, 0] + end[:, 0]
    start, end = mask_logits(start, batch["can_start"]), mask_logits(end, batch["can_end"])
    if settings.decoding == "joint":
        first, last, score = _joint(start, end, outputs.get("inside_logits"), settings, top_k)
    else:
        first, last, score = _separate(start, end, repair=settings.decoding == "repair")
    return {
        "start": gather_tokens(batch["token"], first),
        "end": gather_tokens(batch["token"], last),
        "log_probability": score,
        "null": null,
    }


def _joint(start: Any, end: Any, inside_logits: Any, settings: ReaderSettings, top_k: int) -> tuple[Any, Any, Any]:
    """Score the band of spans of up to `max_answer_len` tokens."""
    rows, width = ops.shape(start)
    cap = min(settings.max_answer_len, settings.context_len)
    band = ops.arange(width)[:, None] + ops.arange(cap)  # (width, cap): the last token of each span

    def along_band(values: Any, padding: float) -> Any:
        return ops.take(ops.pad(values, [[0, 0], [0, cap]], constant_values=padding), band, axis=1)

    scores = start[:, :, None] + along_band(end, MASKED)  # (rows, width, cap)
    if inside_logits is not None:
        inside = ops.cumsum(along_band(ops.log_sigmoid(inside_logits), 0.0), axis=2)
        scores += settings.inside_weight * inside / ops.arange(1, cap + 1, dtype="float32")
    flat = ops.pad(ops.reshape(scores, (rows, -1)), [[0, 0], [0, top_k]], constant_values=MASKED)
    score, index = ops.top_k(flat, top_k)
    first = index // cap
    return ops.minimum(first, width - 1), ops.minimum(first + index % cap, width - 1), score


def _separate(start: Any, end: Any, repair: bool) -> tuple[Any, Any, Any]:
    """The best start and the best end. The paper's repair keeps the likelier of an inverted pair (its section 3.4)."""
    first, last = ops.argmax(start, axis=1)[:, None], ops.argmax(end, axis=1)[:, None]
    if repair:
        position = ops.arange(ops.shape(start)[1])
        trust_start = ops.max(start, axis=1, keepdims=True) >= ops.max(end, axis=1, keepdims=True)
        first, last = (
            ops.where(trust_start, first, ops.argmax(mask_logits(start, position <= last), axis=1)[:, None]),
            ops.where(trust_start, ops.argmax(mask_logits(end, position >= first), axis=1)[:, None], last),
        )
    return first, last, mask_logits(gather_tokens(start, first) + gather_tokens(end, last), first <= last)
