"""Everything that a training run needs, on any backend: settings, a starting reader, and batches."""

import logging
import math
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import platformdirs

from qa.checkpoints.checkpoint import Checkpoint
from qa.core.errors import InputError
from qa.data.batches import TrainingBatches
from qa.data.cache import digest, digest_examples
from qa.data.features import Features
from qa.data.labels import ANSWER, training_features
from qa.decoding.scoring import Scoring
from qa.models.encoders.own_code import fingerprint, was_edited
from qa.models.networks import build_network, fill
from qa.reading.keras_engine import KerasEngine
from qa.reading.probe import scoring_of
from qa.reading.reader import Reader
from qa.settings import NetworkSettings, TrainingSettings, WordSettings
from qa.settings.base import Value, Values
from qa.training.augmentation import augment
from qa.training.before_after import ValidationWithStart
from qa.training.optimizers import Schedule
from qa.training.precedence import resolve
from qa.training.run_folder import RunFolder
from qa.training.splits import load_splits
from qa.training.teacher import teacher_spans
from qa.training.trial import try_encoder
from qa.training.word_start import WordStart

logger = logging.getLogger(__name__)
FEWEST_STEPS = 60  # a preset's epochs are stretched to this on a small set
FEWEST_STEPS_BETWEEN_VALIDATIONS = 20
NEGATIVES_TO_KEEP_ABSTAINING = (
    0.5  # `hard_negatives`, where the labels alone would teach that there always is an answer
)


@dataclass(frozen=True)
class Job:
    settings: TrainingSettings
    reader: Reader
    batches: TrainingBatches
    schedule: Schedule
    validation: ValidationWithStart
    last_step: float  # infinite if only early stopping ends the run
    eval_every: int
    patience: int
    fine_tunes: bool  # the starting reader already answers
    flags: Values  # for flags.json

    @property
    def name(self) -> str:
        """What is being trained: a word reader's encoder, or a transformer's preset."""
        settings = self.reader.settings
        return settings.network.encoder if isinstance(settings.network, WordSettings) else settings.model

    def is_validation_due(self, step: int) -> bool:
        if step == 0:
            return self.fine_tunes  # a fine-tuned reader must beat the one that it started from
        return step >= self.last_step or step % self.eval_every == 0

    def out_of_patience(self, step: int) -> bool:
        best = self.validation.best["step"]
        validations = step // self.eval_every - best // self.eval_every
        return 0 < self.patience <= validations and step - best >= self.batches.steps_per_epoch


def prepare_job(run: RunFolder, given: Values, default_precision: str, pad_to: int = 0) -> Job:
    """Resolve the settings that the user has `given`, load the data and build the reader. The run is not written to."""
    saved = run.saved_flags()
    reader_settings, settings, checkpoint, chosen = resolve(run, given, saved)
    if settings.precision == "auto":
        settings = settings.replace(precision=default_precision)
    encoder_code = _encoder_code(reader_settings.network, saved, run)
    cache = Path(settings.cache_dir or platformdirs.user_cache_path("spanqa"))

    files, dev = load_splits(settings)
    train = [example for file in files for example in file]
    data = digest(digest_examples(train), *map(digest_examples, dev.values()))
    if saved.get("data", data) != data:
        raise InputError(f"The examples differ from those of the run in {run.path}. Start a new run with --init_from.")
    scoring = scoring_of(checkpoint) if checkpoint else Scoring()
    abstains = scoring.threshold is not None
    if abstains and not saved and "hard_negatives" not in given and all(example.answers for example in train):
        settings = settings.replace(hard_negatives=NEGATIVES_TO_KEEP_ABSTAINING)

    start: Checkpoint | WordStart
    if checkpoint:
        start = checkpoint
    else:
        assert isinstance(reader_settings.network, WordSettings)
        start = WordStart(reader_settings.network, settings, train, cache, "embedding_size" in chosen)
        reader_settings = reader_settings.replace(network=start.settings)
    if encoder_code and isinstance(reader_settings.network, WordSettings):
        try_encoder(reader_settings.network, settings.precision, keep_traceback=settings.eager)
    tokenizer = start.tokenizer()
    lessons = augment(files, settings)
    features = training_features(lessons.examples, tokenizer, reader_settings.search, settings, cache)
    if "max_answer_len" not in chosen:
        longest = max(reader_settings.search.max_answer_len, _long_label(features))
        reader_settings = reader_settings.replace(max_answer_len=longest)
    teacher = None
    if settings.teacher:
        teacher = teacher_spans(Reader.load(settings.teacher), lessons.for_teacher, features, cache)
    batches = TrainingBatches(features, settings, teacher, pad_to)
    settings = _with_length(settings, given, saved, batches.steps_per_epoch)
    total_steps = math.ceil(round(settings.num_epochs * batches.steps_per_epoch, 6))

    with _seeded(settings.seed):
        network = build_network(reader_settings.network, settings.precision)
    if isinstance(start, WordStart):
        network.set_word_vectors(start.vectors)
    else:
        fill(network, start.arrays(), new_heads=True)
    reader = Reader(reader_settings, tokenizer, KerasEngine(network), scoring)
    validation = ValidationWithStart(reader, run, train, dev, settings.max_abstention)
    logger.info(
        "%d training and %d validation questions. Steps in an epoch: %d.",
        len(train),
        validation.total,
        batches.steps_per_epoch,
    )
    fingerprints = {"data": data} | ({"encoder_code": encoder_code} if encoder_code else {})
    return Job(
        settings,
        reader,
        batches,
        Schedule(settings, total_steps),
        validation,
        last_step=min(total_steps or math.inf, settings.max_steps or math.inf),
        eval_every=settings.eval_every or max(batches.steps_per_epoch, FEWEST_STEPS_BETWEEN_VALIDATIONS),
        patience=0 if settings.max_steps and "patience" not in given else settings.patience,
        fine_tunes=checkpoint is not None and checkpoint.has_head,
        flags={**reader_settings.flags(), **settings.replace(eager=False).flags(), **fingerprints},
    )


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Keras seeds weights and dropout from Python's and NumPy's global generators, which are the program's own."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    keras.utils.set_random_seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _encoder_code(network: NetworkSettings, saved: Mapping[str, Value], run: RunFolder) -> str:
    """The fingerprint of a user's own encoder, which must be the one that the run began with. Empty for any other."""
    if not isinstance(network, WordSettings):
        return ""
    if was_edited(network.encoder, str(saved.get("encoder_code", ""))):
        raise InputError(
            f"The encoder {network.encoder} has been edited since the run in {run.path} began. Name a new "
            f"--experiment_name or --train_dir. To start that from this run's weights, add --init_from={run.path}."
        )
    return fingerprint(network.encoder)


def _long_label(features: Features) -> int:
    """A length in tokens that 99% of the labels stay within."""
    windows = features.windows
    lengths = (windows["answer_end"] - windows["answer_start"] + 1)[windows["role"] == ANSWER]
    return int(np.percentile(lengths, 99, method="higher")) if len(lengths) else 0


def _with_length(
    settings: TrainingSettings, given: Values, saved: Mapping[str, Value], epoch_steps: int
) -> TrainingSettings:
    """Stretch epochs that the user did not choose, so that they reach `max_steps` and a useful length."""
    if "num_epochs" not in given and settings.num_epochs:
        steps = max(settings.max_steps, 0 if saved else FEWEST_STEPS)
        settings = settings.replace(num_epochs=max(settings.num_epochs, steps / epoch_steps))
    if settings.schedule == "linear" and not settings.num_epochs:
        raise InputError("--schedule=linear needs an end: give --num_epochs.")
    return settings
