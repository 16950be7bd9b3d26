"""Running an engine over prepared windows, and gathering the spans of each question."""

from collections.abc import Iterator

import numpy as np

from qa.core.arrays import IMPOSSIBLE, Array
from qa.core.progress import progress_bar
from qa.data.features import Features
from qa.data.windows import next_rows, reading_order
from qa.decoding.merging import in_characters, merge_windows
from qa.decoding.scoring import Candidates, Span
from qa.decoding.span_search import Spans, search_spans
from qa.reading.engine import Engine
from qa.settings import ReaderSettings

USUAL_SPANS = 20


def spans_to_keep(top_k: int) -> int:
    """For each window or reader. The same for every usual `top_k`, so that fewer answers are a prefix of more."""
    return max(top_k, USUAL_SPANS)


def find_candidates(
    engine: Engine, settings: ReaderSettings, features: Features, top_k: int, overlapping: bool, progress: bool
) -> list[Candidates]:
    """The best spans of each pair, over all its windows."""
    if not len(features):
        return [Candidates([], 0.0) for _ in features.contexts]
    is_exact = top_k == 1 or overlapping or len(np.unique(features.windows["pair"])) == len(features)
    count = min(top_k if is_exact else spans_to_keep(top_k), np.inf if overlapping else features.windows["count"].max())
    batches, found = list(_batches(features, engine.batch_tokens)), []
    with progress_bar(
        desc="Reading", total=len(features), unit="window", delay=2, leave=False, disable=not progress
    ) as bar:
        for rows in batches:
            batch = features.batch(rows, engine.pad_to)
            found.append(search_spans(np, engine(batch), batch, settings, int(count), overlapping))
            bar.update(len(rows))
    spans = in_characters(np, Spans(*map(np.concatenate, zip(*found, strict=True))), features.tokens)
    pair = features.windows["pair"][np.concatenate(batches)]
    return as_candidates(merge_windows(np, spans, pair, len(features.contexts), top_k, overlapping))


def as_candidates(spans: Spans) -> list[Candidates]:
    """One for each row of `spans`."""
    rows = zip(*(each.tolist() for each in spans), strict=True)
    return [
        Candidates([Span(*span) for span in zip(starts, ends, scores, strict=True) if span[2] > IMPOSSIBLE], null)
        for starts, ends, scores, null in rows
    ]


def _batches(features: Features, batch_tokens: int) -> Iterator[Array]:
    lengths = features.tokenizer.row_lengths(features.windows)
    order, done = reading_order(np, features.windows, lengths), 0
    while done < len(order):
        yield (rows := next_rows(np, order, lengths, done, batch_tokens))
        done += len(rows)
