"""Running a network over prepared windows, and merging their spans for each question."""

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np

from qa.core.limits import MAX_TOP_K
from qa.core.progress import progress_bar
from qa.data.features import Features
from qa.data.windows import Arrays
from qa.decoding.answers import Candidates, Span
from qa.decoding.span_search import IMPOSSIBLE, search_spans
from qa.layers.recurrent import portable
from qa.settings import ReaderSettings

BATCH_TOKENS = {"transformer": 1536, "word": 12288}  # small enough to stay in a CPU's cache


class Inference:
    """Finds spans with graphs that take any shape, so that new lengths never trace again. Safe to share by threads."""

    def __init__(self, network: keras.Model, settings: ReaderSettings) -> None:
        self.network, self.settings = network, settings
        self._functions: dict[int, Callable[[Arrays], Arrays]] = {}
        self._lock = threading.Lock()

    def candidates(self, features: Features, top_k: int, progress: bool = False) -> list[Candidates]:
        """The best spans of each pair, over all its windows."""
        size = search_size(top_k)
        spans: list[dict[tuple[int, int], float]] = [{} for _ in features.contexts]
        nulls = np.zeros(len(spans))
        batches = list(self._batches(features))
        quiet = not progress or len(batches) < 2
        with progress_bar(total=len(features), unit="window", delay=2, leave=False, disable=quiet) as bar:
            for rows in batches:
                batch = features.batch(rows, pad_to=64 if keras.backend.backend() == "jax" else 0)
                found = {name: np.asarray(array) for name, array in self._function(batch, size)(batch).items()}
                pairs = features.windows["pair"][rows]
                np.minimum.at(nulls, pairs, found["null"])
                row, rank = np.nonzero(found["log_probability"][:, :top_k] > IMPOSSIBLE)
                for pair, start, end, log_probability in zip(
                    pairs[row].tolist(),
                    features.tokens["starts"][found["start"][row, rank]].tolist(),
                    features.tokens["ends"][found["end"][row, rank]].tolist(),
                    found["log_probability"][row, rank].tolist(),
                    strict=True,
                ):
                    spans[pair][start, end] = max(log_probability, spans[pair].get((start, end), -np.inf))
                bar.update(len(rows))
        return [Candidates(best_spans(each, top_k), null) for each, null in zip(spans, nulls.tolist(), strict=True)]

    def _batches(self, features: Features) -> Iterator[np.ndarray]:
        """Windows of like length together, longest first, and a passage's windows side by side."""
        lengths = features.tokenizer.row_lengths(features.windows)
        order = np.lexsort([features.windows["first"], -lengths])
        first = 0
        while first < len(order):
            rows = max(BATCH_TOKENS[self.settings.kind] // lengths[order[first]], 1)
            yield order[first : first + rows]
            first += rows

    def _function(self, example: Arrays, size: int) -> Callable[[Arrays], Arrays]:
        with self._lock:
            if size not in self._functions:
                search = functools.partial(search_spans, settings=self.settings, top_k=size)
                compile_search = _for_jax if keras.backend.backend() == "jax" else _for_tensorflow
                self._functions[size] = compile_search(self.network, search, example)
            return self._functions[size]


def search_size(top_k: int) -> int:
    """Spans kept for each window. Each size is a graph of its own, so there are only two."""
    return 20 if top_k <= 20 else MAX_TOP_K


def best_spans(spans: dict[tuple[int, int], float], top_k: int) -> list[Span]:
    ranked = sorted(spans.items(), key=lambda item: -item[1])
    return [Span(start, end, log_probability) for (start, end), log_probability in itertools.islice(ranked, top_k)]


def _for_tensorflow(network: keras.Model, search: Callable[..., Arrays], example: Arrays) -> Any:
    import tensorflow as tf

    from qa.data.pipeline import signature

    function = tf.function(lambda batch: search(network(batch, training=False), batch), autograph=False)
    # On a CPU, the recurrence that training uses would compile first and then answer no faster.
    with contextlib.nullcontext() if tf.config.list_logical_devices("GPU") else portable():
        concrete = function.get_concrete_function(signature(example))
    return lambda batch: concrete({name: tf.constant(array) for name, array in batch.items()})


def _for_jax(network: keras.Model, search: Callable[..., Arrays], example: Arrays) -> Any:
    import jax

    @jax.jit
    def function(trainable: Any, others: Any, batch: Arrays) -> Arrays:
        return search(network.stateless_call(trainable, others, batch, training=False)[0], batch)

    groups = (network.trainable_variables, network.non_trainable_variables)
    return lambda batch: function(*([variable.value for variable in group] for group in groups), batch)
