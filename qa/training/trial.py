"""Running a user's encoder eagerly on one small batch, where a mistake shows at its own line."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
from keras import ops

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.layers.masking import Tensor
from qa.layers.recurrent import portable
from qa.models.encoders.own_code import failed_line
from qa.models.networks import build_network
from qa.models.word_network import WordNetwork
from qa.settings import WordSettings

logger = logging.getLogger(__name__)
PASSAGES, QUESTIONS, PASSAGE_WORDS, QUESTION_WORDS = 2, 3, 13, 7  # all different, so that no two axes fit by chance
WORDS, WORD_BYTES, PADDING = 20, 16, 10
TOLERANCE = 1e-3  # of the largest output
KERAS_BOLD = re.compile(r".*\x1b\[1m(.*?)\x1b\[0m", re.S)  # how Keras marks the cause, within its notes on each layer


def try_encoder(settings: WordSettings, precision: str, keep_traceback: bool = False) -> None:
    """Raise an error that names the line at which the encoder fails, or warn if padding changes its output."""
    settings = settings.replace(vocabulary_size=WORDS, tuned_words=min(settings.tuned_words, WORDS))
    with nullcontext() if keep_traceback else _naming_the_line(settings.encoder), portable():
        network = _network(settings, "float32")
        _check_shapes(network.encode(_batch()), settings.encoder)
        _check_padding(network, settings.encoder)
        as_trained = network if precision == "float32" else _network(settings, precision)
        as_trained(_batch(), training=True)


@contextmanager
def _naming_the_line(encoder: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        line = failed_line(error, encoder)
        if line is None:
            raise
        cause = marked[1] if (marked := KERAS_BOLD.match(str(error))) else f"{type(error).__name__}: {error}"
        cause = re.sub(r"\{\{.*?\}\} |(?s:.*Error encountered:\s+)| name: ?$", "", cause)
        raise InputError(
            f'The encoder {encoder} fails at "{line.filename}", line {line.lineno}, in {line.name}: `{line.line}`. '
            f"{cause.strip().rstrip('.')}. The trial batch has B={QUESTIONS} questions of J={QUESTION_WORDS} words, on "
            f"P={PASSAGES} passages of T={PASSAGE_WORDS}. --eager shows the whole traceback."
        ) from error


def _network(settings: WordSettings, precision: str) -> WordNetwork:
    """A network to throw away. Noise on its weights keeps those that start at zero from hiding a term."""
    network, random = build_network(settings, precision), np.random.default_rng(0)
    network.set_word_vectors(random.normal(0, 0.3, (WORDS, settings.embedding_size)).astype("float32"))
    for weight in network.trainable_weights:
        weight.assign(weight.numpy() + random.normal(0, 0.02, weight.shape).astype(weight.dtype))
    return network


def _batch(context_padding: int = 0, question_padding: int = 0) -> dict[str, Tensor]:
    """Random words, the same every time, in the form that `WordNetwork` describes."""
    random, words = np.random.default_rng(0), np.arange(WORDS)
    context = random.integers(1, WORDS, (PASSAGES, PASSAGE_WORDS))
    question = random.integers(1, WORDS, (QUESTIONS, QUESTION_WORDS))
    arrays: Arrays = {
        "word_ids": words,
        "word_chars": random.integers(ord("a"), ord("z"), (WORDS, WORD_BYTES)) * (words[:, None] > 0),
        "word_forms": np.stack([words, words], axis=1),
        "context": np.pad(context, [(0, 0), (0, context_padding)]),
        "question": np.pad(question, [(0, 0), (0, question_padding)]),
        "context_row": np.arange(QUESTIONS) % PASSAGES,
    }
    return {name: ops.convert_to_tensor(array, "int32") for name, array in arrays.items()}


def _check_shapes(encoding: dict[str, Tensor], encoder: str) -> None:
    for name, last in (("encoded", None), ("shortcut", None), ("attention", QUESTION_WORDS)):
        if encoding.get(name) is None:
            continue
        shape = list(encoding[name].shape)
        if shape != [QUESTIONS, PASSAGE_WORDS, last or shape[-1]]:
            raise InputError(
                f'The encoder {encoder} returns "{name}" with the shape {shape}. For B={QUESTIONS} questions of '
                f"J={QUESTION_WORDS} words on passages of T={PASSAGE_WORDS}, it must be [B, T, {'J' if last else 'D'}]."
            )


def _check_padding(network: WordNetwork, encoder: str) -> None:
    def encoded(batch: dict[str, Tensor]) -> np.ndarray:
        return ops.convert_to_numpy(network.encode(batch)["encoded"])[:, :PASSAGE_WORDS]

    plain = encoded(_batch())
    for text, mask, padded in (
        ("question", "question_mask", _batch(question_padding=PADDING)),
        ("passage", "context_mask", _batch(context_padding=PADDING)),
    ):
        if not np.allclose(encoded(padded), plain, rtol=0, atol=TOLERANCE * np.abs(plain).max(), equal_nan=True):
            logger.warning(
                "The output of the encoder %s changes when padding is added to the %s, so an answer will depend on the "
                "rest of its batch. Give texts.%s to each softmax, mean, maximum, convolution and RNN over the %s.",
                *(encoder, text, mask, text),
            )
