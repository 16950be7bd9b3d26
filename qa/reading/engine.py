"""What runs a reader's network, and choosing one."""

from typing import TYPE_CHECKING, Protocol

from qa.core.arrays import Arrays
from qa.core.errors import InputError
from qa.core.frameworks import import_keras, may_have_gpu
from qa.data.types import Batch, Logits
from qa.settings import PRECISIONS, NetworkSettings, TransformerSettings

if TYPE_CHECKING:
    import keras


class Engine(Protocol):
    """Batch in, logits out. Threads may share one, and it can be pickled."""

    precision: str
    batch_tokens: int  # how many tokens, padding included, it likes in a batch
    pad_to: int  # it likes rows padded to a multiple of this; 0 leaves that to the tokenizer

    def __call__(self, batch: Batch) -> Logits: ...

    @property
    def network(self) -> "keras.Model": ...

    def arrays(self) -> Arrays:
        """The weights, as a `Checkpoint` gives them."""


def choose_precision(settings: NetworkSettings, precision: str = "auto") -> str:
    """Check a precision. "auto" is int8 for a transformer on a CPU, and otherwise float32."""
    choices = ("auto", "int8", *PRECISIONS)
    if precision not in choices:
        raise InputError(f"precision must be one of {', '.join(choices)}, not {precision!r}.")
    is_transformer = isinstance(settings, TransformerSettings)
    if precision == "int8" and not is_transformer:
        raise InputError("The precision int8 is for transformers, and this is a word reader.")
    if precision != "auto":
        return precision
    return "int8" if is_transformer and not _has_gpu() else "float32"


def start_engine(settings: NetworkSettings, arrays: Arrays, precision: str = "auto") -> Engine:
    """Each engine is imported only when it is chosen, so that int8 never waits for TensorFlow."""
    precision = choose_precision(settings, precision)
    if precision == "int8" and isinstance(settings, TransformerSettings):
        from qa.reading.int8_engine import Int8Engine

        return Int8Engine(settings, arrays)
    import_keras()
    from qa.reading.keras_engine import KerasEngine

    return KerasEngine.from_arrays(settings, arrays, precision)


def _has_gpu() -> bool:
    if not may_have_gpu():
        return False
    import_keras()
    from qa.reading.keras_engine import has_gpu

    return has_gpu()
