"""What each training window teaches: where the answer is, or that it is not there."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.data.cache import cached, digest, digest_examples
from qa.data.examples import Example
from qa.data.features import Features, Pair, prepare
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.types import Tokens, Windows, columns
from qa.data.windows import select
from qa.settings import SearchSettings, TrainingSettings

logger = logging.getLogger(__name__)

ANSWER, NO_ANSWER, WRONG_PASSAGE = range(3)  # a window's `role`
VERSION = 2  # raise it when the same examples would give other tokens or windows
PAPER_LIMITS = (300, 30)  # tokens in a passage and in a question


def training_features(
    examples: Sequence[Example], tokenizer: Tokenizer, settings: SearchSettings, training: TrainingSettings, cache: Path
) -> Features:
    """Labelled windows, from the cache if they are there. Pair `i` is example `i`; wrong passages come after those.

    Each window gains a `role`, and the `answer_start` and `answer_end` tokens, which are -1 unless the role is ANSWER.
    """
    options = (training.wrong_passages > 0, training.drop_long_examples)
    window = (settings.context_len, settings.window_overlap, settings.question_len, settings.margin)
    key = digest(VERSION, digest_examples(examples), tokenizer.to_json(), window, options)

    def compute() -> Arrays:
        features = _label(examples, tokenizer, settings, *options)
        return {
            "contexts": features.contexts,
            **{f"tokens.{name}": array for name, array in columns(features.tokens).items()},
            **{f"windows.{name}": array for name, array in columns(features.windows).items()},
        }

    arrays = cached(cache, f"features-{key}", compute)
    tokens, windows = (
        {name.removeprefix(group): array for name, array in arrays.items() if name.startswith(group)}
        for group in ("tokens.", "windows.")
    )
    used = len(np.unique(windows["pair"][windows["role"] != WRONG_PASSAGE]))
    if not used:
        raise InputError("No example can be trained on: each needs a question, and an answer that its context holds.")
    if used < len(examples):
        logger.warning("Left out %d examples that are blank, too long, or lack their answer.", len(examples) - used)
    return Features(tokenizer, cast(Tokens, tokens), cast(Windows, windows), arrays["contexts"])


def _label(
    examples: Sequence[Example], tokenizer: Tokenizer, settings: SearchSettings, wrong_passages: bool, drop_long: bool
) -> Features:
    pairs = [(example.question, example.context) for example in examples]
    pairs += _wrong_pairs(examples) if wrong_passages else []
    features = prepare(pairs, tokenizer, settings)

    spans = np.full((len(pairs), 2), -1)  # first and last token of each pair's answer
    usable = np.ones(len(pairs), bool)
    for number, example in enumerate(examples):
        label = next((label for label in example.answers if label.start is not None), None)
        if label and label.start is not None and label.end is not None:
            spans[number] = features.covering_tokens(number, label.start, label.end)
        usable[number] = not example.answers or 0 <= spans[number, 0] <= spans[number, 1]

    windows = _hold_every_answer(features.windows, spans)
    pair, (start, end) = windows["pair"], spans[windows["pair"]].T
    holds = _holds(windows, start, end)
    touches = (end >= windows["first"]) & (start < windows["first"] + windows["count"])
    usable &= (spans[:, 0] < 0) | np.isin(np.arange(len(pairs)), pair[holds])
    keep = usable[pair] & (holds | ~touches)  # a part of an answer is neither right nor wrong
    if drop_long:
        passage_counts = features.tokens["text_count"][features.contexts[pair]]
        keep &= (passage_counts <= PAPER_LIMITS[0]) & (windows["question_count"] <= PAPER_LIMITS[1])
    windows |= {
        "role": np.where(holds, ANSWER, np.where(pair < len(examples), NO_ANSWER, WRONG_PASSAGE)),
        "answer_start": np.where(holds, start, -1),
        "answer_end": np.where(holds, end, -1),
    }
    return Features(tokenizer, features.tokens, select(np, windows, np.flatnonzero(keep)), features.contexts)


def _holds(windows: Windows, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return (start >= windows["first"]) & (end < windows["first"] + windows["count"])


def _hold_every_answer(windows: Windows, spans: np.ndarray) -> Windows:
    """Where an answer is longer than the overlap and crosses an edge, slide the window it starts in up to its end."""
    pair, (start, end) = windows["pair"], spans[windows["pair"]].T
    stranded = ~np.isin(pair, pair[_holds(windows, start, end)]) & _holds(windows, start, start)
    return windows | {"first": np.where(stranded, end + 1 - windows["count"], windows["first"])}


def _wrong_pairs(examples: Sequence[Example]) -> list[Pair]:
    """Put each question to a passage without its answer: mostly of the same document, which is harder to tell."""
    random = np.random.default_rng(0)
    by_document: dict[str, list[str]] = defaultdict(list)
    for example in examples:
        by_document[example.document].append(example.context)
    everywhere = [example.context for example in examples]
    pairs = []
    for example, kind, place in zip(examples, *random.random((2, len(examples))), strict=True):
        pool = by_document[example.document] if kind < 0.8 else everywhere
        context = pool[int(place * len(pool))]
        if (
            example.answers
            and context != example.context
            and not any(label.located_text(example.context) in context for label in example.answers)
        ):
            pairs.append((example.question, context))
    return pairs
