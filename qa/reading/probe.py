"""Finding out whether a checkpoint was trained to say "no answer", by asking it a few questions."""

import logging
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qa.checkpoints.checkpoint import Checkpoint
from qa.data.features import Pair, prepare
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.decoding.scoring import Scoring
from qa.reading.engine import Engine, start_engine
from qa.reading.inference import find_candidates

logger = logging.getLogger(__name__)
ABSTAINING = Scoring(threshold=0.0)  # wherever no answer is likelier than the best span
LANGUAGES_TO_TRY = 3
SLACK = 8  # characters that an answer may have around the right one, as in "in 1931"


class Probe(NamedTuple):
    """Questions in one language. Those without an answer are about the same passages as those with one."""

    language: str
    answerable: list[Pair]
    answers: list[str]
    unanswerable: list[Pair]


def scoring_of(checkpoint: Checkpoint, engine: Engine | None = None) -> Scoring:
    """A checkpoint's scoring. If its files do not tell whether it abstains, it is run, on `engine` if that is given.

    It abstains if it finds an answer where there is one, and declines at least half of the questions that have none.
    """
    if checkpoint.knows_scoring or not checkpoint.has_head:
        return checkpoint.scoring
    running = engine or start_engine(checkpoint.settings.network, checkpoint.arrays(), "int8")
    tokenizer = checkpoint.tokenizer()

    def ask(pairs: list[Pair]) -> list[str]:
        features = prepare(pairs, tokenizer, checkpoint.settings.search)
        found = find_candidates(running, checkpoint.settings, features, top_k=1, overlapping=False, progress=False)
        return [ABSTAINING.answers(each, context)[0].text for each, (_, context) in zip(found, pairs, strict=True)]

    for probe in sorted(read_probes(), key=lambda probe: _strangeness(probe, tokenizer))[:LANGUAGES_TO_TRY]:
        if any(map(_is_right, ask(probe.answerable), probe.answers)):
            declined, asked = ask(probe.unanswerable).count(""), len(probe.unanswerable)
            abstains = 2 * declined >= asked
            logger.info(
                "%s %s: it declined %d of %d test questions in %s that have no answer. "
                "no_answer_threshold overrides this.",
                *(checkpoint, "may abstain" if abstains else "will always answer", declined, asked, probe.language),
            )
            return ABSTAINING if abstains else checkpoint.scoring
    logger.warning(
        "%s will always answer: it failed the test questions that show whether a reader can abstain. "
        "If it was trained to, set no_answer_threshold to 0.",
        checkpoint,
    )
    return checkpoint.scoring


def read_probes() -> list[Probe]:
    languages = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return [
        Probe(
            language,
            answerable=[(each["question"], each["text"]) for each in passages],
            answers=[each["answer"] for each in passages],
            unanswerable=[(question, each["text"]) for each in passages for question in each["unanswerable"]],
        )
        for language, passages in languages.items()
    ]


def _is_right(given: str, right: str) -> bool:
    return right in given and len(given) <= len(right) + SLACK


def _strangeness(probe: Probe, tokenizer: Tokenizer) -> float:
    """How badly a vocabulary suits a language. Every probe says the same, so the best suited takes the fewest tokens.

    Counting the tokens for each distinct one also tells against a language whose words are all "unknown".
    """
    ids = tokenizer.tokenize([context for _, context in probe.answerable])["ids"]
    return len(ids) ** 2 / len(np.unique(ids)) if len(ids) else np.inf
