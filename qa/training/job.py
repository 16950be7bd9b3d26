"""Everything that a training run needs, on any backend: settings, a starting reader, and batches.

Settings come from, in rising priority: the preset or the starting reader, the run being resumed, and the user.
"""

import dataclasses
import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import platformdirs

from qa.checkpoints.hub import HubCheckpoint
from qa.checkpoints.sources import Source, open_source
from qa.core.errors import InputError
from qa.data.batches import TrainingBatches
from qa.data.cache import digest, digest_examples
from qa.data.examples import Example
from qa.data.features import Features
from qa.data.labels import ANSWER, training_features
from qa.models.networks import build_network
from qa.reading.reader import Reader
from qa.settings import ReaderSettings, TrainingSettings
from qa.settings.presets import FINE_TUNING, preset
from qa.training.optimizers import Schedule
from qa.training.run_folder import RunFolder
from qa.training.splits import load_splits
from qa.training.teacher import teacher_targets
from qa.training.validation import Validation, sample
from qa.training.word_start import WordStart

logger = logging.getLogger(__name__)
FEWEST_STEPS = 60  # a preset's epochs are stretched to this on a small set
FEWEST_STEPS_BETWEEN_VALIDATIONS = 20


@dataclass(frozen=True)
class Job:
    settings: TrainingSettings
    reader: Reader
    batches: TrainingBatches
    schedule: Schedule
    validation: Validation
    last_step: float  # infinite if only early stopping ends the run
    eval_every: int
    patience: int
    fine_tunes: bool  # the starting reader already answers
    flags: dict[str, Any]  # for flags.json

    def out_of_patience(self, step: int) -> bool:
        best = self.validation.best["step"]
        validations = step // self.eval_every - best // self.eval_every
        return 0 < self.patience <= validations and step - best >= self.batches.steps_per_epoch


def prepare_job(run: RunFolder, given: dict[str, Any], default_precision: str, pad_to: int = 0) -> Job:
    """Resolve the settings that the user has `given`, load the data and build the reader. The run is not written to."""
    saved = run.saved_flags()
    chosen = _with_saved(given, saved, run)
    source, defaults = _starting_point(chosen, run)
    settings = TrainingSettings(**TrainingSettings.pick(defaults | chosen))
    if settings.precision == "auto":
        settings = settings.replace(precision=default_precision)
    reader_settings = _reader_settings(source, defaults, chosen)
    if not saved:
        _refuse_unused(given, settings, reader_settings, source)

    train, dev = load_splits(settings)
    dev = sample(dev, settings.validation_size)
    data = digest(digest_examples(train), digest_examples(dev))
    if saved.get("data", data) != data:
        raise InputError(f"The examples differ from those of the run in {run.path}. Start a new run with --init_from.")
    cache = Path(settings.cache_dir or platformdirs.user_cache_path("spanqa"))
    start = source or WordStart(reader_settings, settings, train, cache, "embedding_size" in chosen)
    reader_settings = reader_settings if source else start.settings
    tokenizer = start.tokenizer()
    features = training_features(train, tokenizer, reader_settings, settings, cache)
    if "max_answer_len" not in chosen:
        reader_settings = reader_settings.replace(
            max_answer_len=max(reader_settings.max_answer_len, _long_label(features))
        )
    batches = _batches(features, train, settings, cache, pad_to)
    settings = _with_length(settings, given, saved, batches.steps_per_epoch)
    total_steps = math.ceil(round(settings.num_epochs * batches.steps_per_epoch, 6))

    keras.utils.set_random_seed(settings.seed)
    network = build_network(reader_settings, settings.precision)
    start.fill(network)
    reader = Reader(reader_settings, tokenizer, network, start.scoring)
    logger.info(
        "%d training and %d validation questions; %d steps an epoch.", len(train), len(dev), batches.steps_per_epoch
    )
    return Job(
        settings,
        reader,
        batches,
        Schedule(settings, total_steps),
        Validation(reader, run, train, dev),
        last_step=min(total_steps or math.inf, settings.max_steps or math.inf),
        eval_every=settings.eval_every or max(batches.steps_per_epoch, FEWEST_STEPS_BETWEEN_VALIDATIONS),
        patience=0 if settings.max_steps and "patience" not in given else settings.patience,
        fine_tunes=start.has_head,
        flags={
            **ReaderSettings.pick(dataclasses.asdict(reader_settings)),
            **dataclasses.asdict(settings),
            "data": data,
        },
    )


def _with_saved(given: dict[str, Any], saved: dict[str, Any], run: RunFolder) -> dict[str, Any]:
    """Fill in the resumed run's settings, and refuse changes that would make it another run."""
    declared = ReaderSettings.declared() | TrainingSettings.declared()
    for name, value in given.items():
        if name not in declared:
            raise InputError(f"There is no setting called {name!r}.")
        fixed = declared[name]["fixed"] or name in ("context_len", "question_len", "window_overlap")
        if fixed and saved.get(name, value) != value:
            raise InputError(f"--{name}={value} contradicts the run in {run.path}, which has {saved[name]!r}.")
    for_this_command = ("max_steps", "strategy")
    return {name: value for name, value in saved.items() if name in declared and name not in for_this_command} | given


def _starting_point(chosen: dict[str, Any], run: RunFolder) -> tuple[Source | None, dict[str, Any]]:
    """The reader to start from, None for a new word reader, and the defaults that suit it."""
    if best := run.best():  # it has the tokenizer and the frozen vectors, which checkpoints leave out
        return best, {}
    defaults = preset(chosen["model"]) if "model" in chosen else {}
    name = chosen.get("init_from") or defaults.get("init_from")
    if not name:
        if "transformer" in (defaults.get("encoder"), chosen.get("encoder")):
            raise InputError("A transformer starts from a checkpoint: give --init_from=hf://org/name or a folder.")
        return None, defaults or preset("coattention")
    source = open_source(name)
    if source.has_head and not (isinstance(source, HubCheckpoint) and defaults):
        return source, FINE_TUNING[source.settings.kind]
    if defaults.get("encoder", "transformer") != "transformer":
        raise InputError(f"--model={chosen['model']} contradicts --init_from, which is a transformer.")
    return source, defaults or preset("transformer")


def _reader_settings(source: Source | None, defaults: dict[str, Any], chosen: dict[str, Any]) -> ReaderSettings:
    defaults, changes = ReaderSettings.pick(defaults), ReaderSettings.pick(chosen)
    if source is None:
        return ReaderSettings(**defaults).adjusted(changes, has_weights=False)
    if isinstance(source, HubCheckpoint):  # the heads that drop tokens are new, so they are the user's to choose
        defaults |= {name: value for name, value in changes.items() if name == "token_dropping"}
    return source.settings.replace(**defaults).adjusted(changes)


def _refuse_unused(
    given: dict[str, Any], training: TrainingSettings, reader: ReaderSettings, source: Source | None
) -> None:
    """Refuse a setting that the user gave and that the others leave without effect."""
    from_scratch = training.glove_path == "none" and reader.trainable_embeddings != "all"
    for name, unused, reason in (
        ("glove_path", source is not None, "the starting reader brings its own word vectors"),
        ("trainable_embeddings", from_scratch, "--glove_path=none trains all word vectors"),
        ("teacher_weight", not training.teacher, "there is no --teacher"),
        ("decay_rate", training.schedule == "linear", "the schedule is linear"),
        ("decay_steps", training.schedule == "linear", "the schedule is linear"),
    ):
        if unused and name in given:
            raise InputError(f"--{name} has no use here: {reason}.")


def _long_label(features: Features) -> int:
    """A length in tokens that 99% of the labels stay within."""
    lengths = (features.windows["answer_end"] - features.windows["answer_start"] + 1)[
        features.windows["role"] == ANSWER
    ]
    return int(np.percentile(lengths, 99, method="higher")) if len(lengths) else 0


def _batches(
    features: Features, train: list[Example], settings: TrainingSettings, cache: Path, pad_to: int
) -> TrainingBatches:
    teacher = None
    if settings.teacher:
        teacher = teacher_targets(Reader.load(settings.teacher, precision=settings.precision), train, features, cache)
    return TrainingBatches(features, settings, teacher, pad_to)


def _with_length(
    settings: TrainingSettings, given: dict[str, Any], saved: dict[str, Any], epoch_steps: int
) -> TrainingSettings:
    """Stretch epochs that the user did not choose, so that they reach `max_steps` and a useful length."""
    if "num_epochs" not in given and settings.num_epochs:
        steps = max(settings.max_steps, 0 if saved else FEWEST_STEPS)
        settings = settings.replace(num_epochs=max(settings.num_epochs, steps / epoch_steps))
    if settings.schedule == "linear" and not settings.num_epochs:
        raise InputError("--schedule=linear needs an end: give --num_epochs.")
    return settings
