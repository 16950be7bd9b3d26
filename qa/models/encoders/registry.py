"""Encoders by name."""

from collections.abc import Callable
from typing import TypeVar

from qa.core.errors import InputError
from qa.models.encoders.encoder import Encoder

EncoderClass = TypeVar("EncoderClass", bound=type[Encoder])

ENCODERS: dict[str, type[Encoder]] = {}
BUILT_IN = ("attention", "baseline", "bidaf", "coattention", "convolutional", "logistic", "rnet", "rnet_two_hop")


def register_encoder(name: str) -> Callable[[EncoderClass], EncoderClass]:
    """A class decorator that makes an `Encoder` available as `--encoder=name`."""

    def register(encoder: EncoderClass) -> EncoderClass:
        if not issubclass(encoder, Encoder):
            raise InputError(f"{encoder.__name__} must be a subclass of qa.models.encoders.Encoder.")
        # The same class may be defined again, as when a notebook's cell is run twice.
        known = ENCODERS.get(name, encoder)
        if name == "transformer" or (known.__module__, known.__name__) != (encoder.__module__, encoder.__name__):
            raise InputError(f"The encoder name {name!r} is taken. Register {encoder.__name__} under another.")
        ENCODERS[name] = encoder
        return encoder

    return register


def find_encoder(name: str) -> type[Encoder]:
    if name not in ENCODERS:
        raise InputError(
            f"--encoder must be one of {', '.join(sorted(ENCODERS))}, not {name!r}. "
            "If it is your own, import the module that registers it first: on the command line, --import=FILE.py."
        )
    return ENCODERS[name]
