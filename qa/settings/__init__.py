"""Every setting of a reader and of a training run. Each field with a help text is also a command-line flag."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Any, Self

from qa.core.errors import InputError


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
    decoder_size: int = word_architecture(
        300, "The decoder's state size; the independent decoder has no state.", least=1
    )
    embedding_size: int = word_architecture(100, "The size of the word vectors; follows --glove_path.", least=1)
    char_cnn: bool = word_architecture(False, "Add a character convolution to each word's vector.")
    highway_layers: int = word_architecture(0, "Highway layers over the embeddings.")
    match_features: bool = word_architecture(False, "Tell each passage word whether the question holds it.")
    self_matching: bool = word_architecture(False, "Add gated self-attention over the passage.")
    learned_attention: bool = word_architecture(False, "Learn W in softmax(P W Q^T), in place of the identity.")
    batch_norm: bool = word_architecture(False, "Normalise the output of the encoder's dense layer.")
    trainable_embeddings: str = word_architecture(
        "none",
        "Which word vectors to train; 'common' is those of the commonest question words.",
        choices=("none", "common", "all"),
    )
    inside_weight: float = word_architecture(0.0, "Weight of a head that scores each word as inside the answer.")
    embeddings_on_cpu: bool = setting(False, "Keep the word vectors and their lookup on the CPU.", only="word")
    dropout: float = setting(0.15, "The fraction of units dropped in training.", most=0.99)
    variational_dropout: bool = setting(False, "Drop the same units at every position.", only="word")
    token_dropping: bool = setting(False, "Drop unlikely tokens between layers.", fixed=True, only="transformer")
    keep_tokens: float = setting(
        1.0,
        "Scales how many tokens survive dropping: lower is faster, higher more accurate.",
        least=0.5,
        most=10,
        only="transformer",
    )
    context_len: int = setting(400, "The size of a window, in tokens. Longer passages take several.", least=4)
    window_overlap: float = setting(0.25, "The fraction of a window that the next one repeats.", most=0.45)
    question_len: int = setting(60, "Questions are cut to this many tokens.", least=1)
    max_answer_len: int = setting(30, "The longest answer of the joint search, in tokens.", least=1)
    decoding: str = setting(
        "joint",
        "The best span, the separate best start and end, or the paper's repair of those.",
        choices=("joint", "argmax", "repair"),
    )

    # Not flags: these follow from the vocabulary, the checkpoint or the training data.
    vocabulary_size: int = 0
    tuned_words: int = 3  # the vectors of the first so many ids are trained
    transformer: dict[str, Any] = field(default_factory=dict)  # arguments of `TransformerNetwork`

    @property
    def kind(self) -> str:
        return "transformer" if self.encoder == "transformer" else "word"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind == "transformer" and not 16 <= self.context_len <= (most := self.transformer["positions"]):
            raise InputError(f"--context_len must be from 16 to {most} for this transformer, not {self.context_len}.")

    def adjusted(self, changes: dict[str, Any], *, has_weights: bool = True) -> Self:
        """Apply a user's changes, and refuse those that the reader could not honour."""
        for name, value in changes.items():
            if name not in self.declared():
                raise InputError(f"A reader has no setting called {name!r}.")
            rules, current = self.declared()[name], getattr(self, name)
            if value == current:
                continue
            if rules["only"] not in ("", self.kind):
                raise InputError(f"--{name} applies to {rules['only']} readers only, and this is a {self.kind} reader.")
            if rules["fixed"] and has_weights:
                raise InputError(f"--{name}={value} contradicts the reader, which was built with {current}.")
        adjusted = self.replace(**changes)
        if adjusted.keep_tokens != self.keep_tokens and not adjusted.token_dropping:
            raise InputError("--keep_tokens applies only to a reader that drops tokens, and this one does not.")
        return adjusted


PRECISIONS = ("float32", "mixed_float16", "mixed_bfloat16")


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """How a reader is trained. The defaults are the paper's. Those marked `fixed` cannot change within a run."""

    data_dir: str = setting("data", "The folder of SQuAD and GloVe. What it lacks is downloaded.")
    squad_version: str = setting("1.1", "Which SQuAD to take from --data_dir.", choices=("1.1", "2.0"))
    train_path: str = setting("", "Training examples, in place of SQuAD's.")
    dev_path: str = setting("", "Validation examples. With --train_path alone, some documents are held out.")
    glove_path: str = setting("", "Word vectors, in place of GloVe 6B; 'none' learns them from scratch.", fixed=True)
    init_from: str = setting("", "A reader or a transformer checkpoint to start from.", fixed=True)
    teacher: str = setting("", "A reader whose span probabilities are learned beside the labels.", fixed=True)
    teacher_weight: float = setting(0.5, "The teacher's share of each target.", most=1)
    cache_dir: str = setting("", "Where prepared features are kept; by default, the user's cache folder.")

    seed: int = setting(0, "Seeds the weights, the data order and dropout.", most=2**31 - 1, fixed=True)
    batch_size: int = setting(64, "Windows in a step, over all devices.", least=1, fixed=True)
    group_passages: bool = setting(False, "Batch a passage's questions together, to encode it once.", fixed=True)
    negative_windows: int = setting(2, "Windows without the answer, for each question and epoch.", least=1, fixed=True)
    wrong_passages: float = setting(0.0, "The share of questions also put to a wrong passage.", most=1, fixed=True)
    drop_long_examples: bool = setting(False, "Skip passages over 300 tokens and questions over 30.", fixed=True)

    num_epochs: float = setting(10.0, "Passes over the data; 0 has no end.")
    max_steps: int = setting(0, "Stop at this step, and not before unless --num_epochs or --patience is given.")
    patience: int = setting(5, "Stop after this many validations, and an epoch, without a better F1; 0 never does.")
    optimizer: str = setting(
        "adam",
        "'muon' updates the hidden layers' matrices, and leaves the rest to Adam.",
        choices=("adam", "muon"),
        fixed=True,
    )
    learning_rate: float = setting(1e-3, "The highest learning rate.")
    schedule: str = setting(
        "exponential",
        "Decay by --decay_rate, or warm up and fall to 0 at --num_epochs.",
        choices=("exponential", "linear"),
    )
    decay_rate: float = setting(0.84, "The exponential schedule's factor for every --decay_steps.", most=1)
    decay_steps: int = setting(7000, "See --decay_rate.", least=1)
    max_gradient_norm: float = setting(8.0, "Gradients are clipped to this global norm; 0 does not clip.")
    weight_decay: float = setting(0.0, "AdamW's decay of the kernels.")
    l2: float = setting(0.0, "The weight of an L2 penalty on the kernels.")
    ema_decay: float = setting(0.0, "Validate and save a moving average of the weights.", most=0.99999, fixed=True)
    precision: str = setting("auto", "Training is mixed by default on a GPU.", choices=("auto", *PRECISIONS))
    strategy: str = setting("single", "How to use several devices.", choices=("single", "mirrored", "multi_worker"))

    print_every: int = setting(50, "Steps between rows of metrics.", least=1)
    save_every: int = setting(500, "Steps between checkpoints.", least=1)
    eval_every: int = setting(0, "Steps between validations; 0 is every epoch, with at least 20 steps.")
    keep: int = setting(2, "Checkpoints to keep; 0 keeps all.")
    validation_size: int = setting(2500, "Validate on a sample of this many questions; 0 takes all.", fixed=True)
