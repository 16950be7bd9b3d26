"""Every setting of a reader and of a training run. Each field with a help text is also a command-line flag."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Self

from qa.errors import InputError


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    least: float = 0,
    most: float = math.inf,
    fixed: bool = False,
    only: str = "",
) -> Any:
    """Declare a setting.

    Args:
        choices, least, most: the values that it may take.
        fixed: the weights depend on it, so it cannot change once a reader exists.
        only: "word" or "transformer", if it means nothing to the other kind of reader.
    """
    metadata = {"help": help, "choices": choices, "least": least, "most": most, "fixed": fixed, "only": only}
    return field(default=default, metadata=metadata)


def word_architecture(default: Any, help: str, **limits: Any) -> Any:
    return setting(default, help, fixed=True, only="word", **limits)


@dataclass(frozen=True)
class Settings:
    """Checks each field against its declaration."""

    def __post_init__(self) -> None:
        for name, rules in self.declared().items():
            value = getattr(self, name)
            if rules["choices"] and value not in rules["choices"]:
                raise InputError(f"--{name} must be one of {', '.join(rules['choices'])}, not {value!r}.")
            if not isinstance(value, str) and not rules["least"] <= value <= rules["most"]:
                upper = f" and at most {rules['most']}" if rules["most"] < math.inf else ""
                raise InputError(f"--{name} must be at least {rules['least']}{upper}, not {value}.")

    @classmethod
    def declared(cls) -> dict[str, Any]:
        """The rules of each setting that a user may give, by name."""
        return {each.name: each.metadata for each in dataclasses.fields(cls) if each.metadata}

    @classmethod
    def pick(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Those of `values` that belong to this class."""
        return {name: value for name, value in values.items() if name in cls.declared()}

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class ReaderSettings(Settings):
    """What is saved with a reader: its architecture, and how it cuts passages and picks spans."""

    model: str = setting("coattention", "The preset that gives the other settings their defaults.", fixed=True)
    encoder: str = setting("coattention", "The encoder, by its registered name.", fixed=True)
    decoder: str = word_architecture(
        "linear",
        "How start and end are scored.",
        choices=("independent", "linear", "linear_mixed", "bidaf", "pointer"),
    )
    cell: str = word_architecture("lstm", "The recurrent cell.", choices=("lstm", "gru"))
    hidden_size: int = setting(50, "The encoder's state size.", least=1, fixed=True)
    decoder_size: int = word_architecture(300, "The decoder's state size.", least=1)
    embedding_size: int = word_architecture(100, "The size of the word vectors; follows --glove_path.", least=1)
    char_cnn: bool = word_architecture(False, "Add a character convolution to each word's vector.")
    highway_layers: int = word_architecture(0, "Highway layers over the embeddings.")
    match_features: bool = word_architecture(False, "Tell each passage word whether the question holds it.")
    self_matching: bool = word_architecture(False, "Add gated self-attention over the passage.")
    learned_attention: bool = word_architecture(False, "Learn W in softmax(P W Q^T), in place of the identity.")
    batch_norm: bool = word_architecture(False, "Normalise the output of the encoder's dense layer.")
    trainable_embeddings: str = word_architecture(
        "none", "Which word vectors to train: none, the commonest question words, or all.", choices=("none", "common", "all")
    )
    inside_weight: float = word_architecture(0.0, "Weight of a head that scores each word as inside the answer.")
    embeddings_on_cpu: bool = setting(False, "Keep the word vectors and their lookup on the CPU.", only="word")
    dropout: float = setting(0.15, "The fraction of units dropped in training.", most=0.99)
    variational_dropout: bool = setting(False, "Drop the same units at every position.", only="word")
    token_dropping: bool = setting(False, "Drop unlikely tokens between layers.", fixed=True, only="transformer")
    keep_tokens: float = setting(
        1.0, "Scales how many tokens survive dropping: lower is faster, higher more accurate.", least=0.5, most=10, only="transformer"
    )
    context_len: int = setting(400, "The size of a window, in tokens. Longer passages take several.", least=4)
    window_overlap: float = setting(0.25, "The fraction of a window that the next one repeats.", most=0.5)
    question_len: int = setting(60, "Questions are cut to this many tokens.", least=1)
    max_answer_len: int = setting(30, "The longest answer, in tokens.", least=1)
    decoding: str = setting(
        "joint", "The best span, the separate best start and end, or the paper's repair of those.", choices=("joint", "argmax", "repair")
    )

    # Not flags: these follow from the vocabulary, the checkpoint or the training data.
    vocabulary_size: int = 0
    tuned_words: int = 3  # the vectors of the first so many ids are trained
    transformer: dict[str, Any] = field(default_factory=dict)  # arguments of `TransformerNetwork`

    @property
    def kind(self) -> str:
        return "transformer" if self.encoder == "transformer" else "word"
