"""What every kind of checkpoint offers."""

from typing import Protocol, runtime_checkable

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.decoding.scoring import Scoring
from qa.settings import ReaderSettings


@runtime_checkable
class Checkpoint(Protocol):
    """Settings, a tokenizer and named arrays. Either can start a reader or a run."""

    settings: ReaderSettings
    scoring: Scoring
    knows_scoring: bool  # if not, `qa.reading.probe.scoring_of` finds out whether it abstains
    has_head: bool  # it already answers questions

    def tokenizer(self) -> Tokenizer: ...

    def arrays(self) -> Arrays:
        """The weights by their paths in the network. Large matrices may be int8; see `quantization`."""


def require_head(checkpoint: Checkpoint, name: object) -> None:
    if not checkpoint.has_head:
        raise InputError(f"{name} has no question-answering head. Train one with --mode=train --init_from.")
