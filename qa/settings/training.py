"""The settings of a training run."""

from dataclasses import dataclass

from qa.settings.base import Settings, setting

PRECISIONS = ("float32", "mixed_float16", "mixed_bfloat16")


@dataclass(frozen=True)
class TrainingSettings(Settings):
    """How a reader is trained. The defaults are the paper's. Those marked `fixed` cannot change within a run."""

    data_dir: str = setting("data", "The folder of SQuAD and GloVe. What it lacks is downloaded.")
    squad_version: str = setting("1.1", "Which SQuAD to take from --data_dir.", choices=("1.1", "2.0"))
    train_path: tuple[str, ...] = setting((), "Training examples, in place of SQuAD's. Repeatable.")
    dev_path: tuple[str, ...] = setting(
        (), "Validation examples. Repeatable. With --train_path alone, some documents are held out."
    )
    train_size: int = setting(0, "Train on a sample of this many questions; 0 takes all.", fixed=True)
    encoding: str = setting("", "The encoding of text files, where it should not be detected.")
    glove_path: str = setting("", "Word vectors, in place of GloVe 6B; 'none' learns them from scratch.", fixed=True)
    init_from: str = setting("", "A reader or a transformer checkpoint to start from.", fixed=True)
    teacher: str = setting("", "A reader whose span probabilities are learned beside the labels.", fixed=True)
    teacher_weight: float = setting(0.5, "The teacher's share of each target.", most=1)
    teacher_temperature: float = setting(1.0, "Above 1, the teacher's less likely spans count for more.", least=1)
    cache_dir: str = setting("", "Where prepared features are kept; by default, the user's cache folder.")

    seed: int = setting(0, "Seeds the weights, the data order and dropout.", most=2**31 - 1, fixed=True)
    batch_size: int = setting(64, "Windows in a step, over all devices.", least=1, fixed=True)
    group_passages: bool = setting(False, "Batch a passage's questions together, to encode it once.", fixed=True)
    negative_windows: int = setting(2, "Windows without the answer, for each question and epoch.", least=1, fixed=True)
    wrong_passages: float = setting(0.0, "The share of questions also put to a wrong passage.", most=1, fixed=True)
    hard_negatives: float = setting(
        0.0, "The share of questions also put to a related passage without their answer.", most=1, fixed=True
    )
    typed_questions: float = setting(0.0, "The share of questions rewritten as people type them.", most=1, fixed=True)
    short_passages: float = setting(0.0, "The share of passages cut to a few sentences.", most=1, fixed=True)
    document_text: float = setting(
        0.0, "The share of passages laid out as in documents; it adds table rows too.", most=1, fixed=True
    )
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
    precision: str = setting(
        "auto",
        "By default a GPU trains in a mixed precision, and a CPU answers with a transformer in int8.",
        choices=("auto", *PRECISIONS),
    )
    deterministic: bool = setting(
        False, "Use only operations that repeat exactly, which a GPU needs to resume exactly."
    )
    eager: bool = setting(False, "Run each training step as plain Python, slowly, for breakpoints and print.")
    strategy: str = setting("single", "How to use several devices.", choices=("single", "mirrored", "multi_worker"))

    print_every: int = setting(50, "Steps between rows of metrics.", least=1)
    save_every: int = setting(500, "Steps between checkpoints.", least=1)
    eval_every: int = setting(0, "Steps between validations; 0 is every epoch, with at least 20 steps.")
    keep: int = setting(2, "Checkpoints to keep; 0 keeps all.")
    validation_size: int = setting(
        2500, "Validate on a sample of this many questions of each file; 0 takes all.", fixed=True
    )
    max_abstention: float = setting(
        1.0, "The threshold refuses at most this share of the answerable validation questions.", most=1
    )
