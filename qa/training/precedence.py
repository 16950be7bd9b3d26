"""Which value each setting of a run gets.

In rising priority: the defaults that suit the starting point, the run being resumed, and the user.
"""

from collections.abc import Mapping
from typing import NamedTuple

from qa.checkpoints.checkpoint import Checkpoint
from qa.checkpoints.saved import SavedReader
from qa.checkpoints.sources import open_source
from qa.core.errors import InputError
from qa.models.word_network import refuse_unused_cell
from qa.settings import ReaderSettings, TrainingSettings, WordSettings
from qa.settings.base import Value, Values
from qa.settings.presets import FINE_TUNING, preset
from qa.training.run_folder import RunFolder

SHAPE_THE_WINDOWS = ("context_len", "question_len", "window_overlap")  # free to change in a reader, but not in a run
FOR_ONE_COMMAND = ("max_steps", "strategy")  # a resumed run does not inherit these


class Resolved(NamedTuple):
    reader: ReaderSettings
    training: TrainingSettings
    start: Checkpoint | None  # None for a new word reader
    chosen: Values  # by the user, now or when the run began


def resolve(run: RunFolder, given: Values, saved: Mapping[str, Value]) -> Resolved:
    """Combine what the user has `given` with the run's `saved` flags, and with the defaults."""
    chosen = _inherited(saved) | _checked_against_run(given, saved, run)
    start, defaults = _starting_point(chosen, run)
    resolved = Resolved(
        _reader_settings(start, defaults, chosen), TrainingSettings.of(defaults | chosen), start, chosen
    )
    if not saved:
        _refuse_unused(given, resolved)
    return resolved


def _inherited(saved: Mapping[str, Value]) -> Values:
    settings = ReaderSettings.pick(saved) | TrainingSettings.pick(saved)
    return {name: value for name, value in settings.items() if name not in FOR_ONE_COMMAND}


def _checked_against_run(given: Values, saved: Mapping[str, Value], run: RunFolder) -> Values:
    """Refuse changes that would make a resumed run another run."""
    declared = ReaderSettings.declared() | TrainingSettings.declared()
    for name, value in given.items():
        is_fixed = declared[name].fixed or name in SHAPE_THE_WINDOWS
        if saved and is_fixed and (had := saved.get(name, declared[name].default)) != value:
            raise InputError(f"--{name}={value} contradicts the run in {run.path}, which has {had!r}.")
    return given


def _starting_point(chosen: Values, run: RunFolder) -> tuple[Checkpoint | None, Values]:
    """The reader to start from, and the defaults that suit it."""
    if best := run.best():  # it has the tokenizer and the frozen vectors, which checkpoints leave out
        return best, {}
    named_preset = preset(str(chosen["model"])) if "model" in chosen else {}
    name = chosen.get("init_from") or named_preset.get("init_from")
    if not name:
        if "transformer" in (named_preset.get("encoder"), chosen.get("encoder")):
            raise InputError("A transformer starts from a checkpoint: give --init_from=hf://org/name or a folder.")
        return None, named_preset or preset("coattention")

    start = open_source(str(name))
    is_fine_tuning = isinstance(start, SavedReader) or (start.has_head and not named_preset)
    if is_fine_tuning:
        return start, FINE_TUNING[start.settings.kind]
    if named_preset.get("encoder", "transformer") != "transformer":
        raise InputError(f"--model={chosen['model']} contradicts --init_from, which is a transformer.")
    return start, named_preset or preset("transformer")


def _reader_settings(start: Checkpoint | None, defaults: Values, chosen: Values) -> ReaderSettings:
    defaults, changes = ReaderSettings.pick(defaults), ReaderSettings.pick(chosen)
    if start is None:
        return ReaderSettings().replace(**defaults).adjusted(changes, has_weights=False)
    if not isinstance(start, SavedReader) and "token_dropping" in changes:
        defaults["token_dropping"] = changes["token_dropping"]  # a hub checkpoint's cuts are new, and so a free choice
    return start.settings.replace(**defaults).adjusted(changes)


def _refuse_unused(given: Values, resolved: Resolved) -> None:
    """Refuse a setting that the user gave and that the others leave without effect."""
    network, training = resolved.reader.network, resolved.training
    fixes_vectors = isinstance(network, WordSettings) and network.trainable_embeddings != "all"
    for name, unused, reason in (
        ("glove_path", resolved.start is not None, "the starting reader brings its own word vectors"),
        (
            "trainable_embeddings",
            training.glove_path == "none" and fixes_vectors,
            "--glove_path=none trains all word vectors",
        ),
        ("teacher_weight", not training.teacher, "there is no --teacher"),
        ("teacher_temperature", not training.teacher, "there is no --teacher"),
        ("decay_rate", training.schedule == "linear", "the schedule is linear"),
        ("decay_steps", training.schedule == "linear", "the schedule is linear"),
    ):
        if unused and name in given:
            raise InputError(f"--{name} has no use here: {reason}.")
    if isinstance(network, WordSettings):
        refuse_unused_cell(network, preset(resolved.reader.model).get("cell", WordSettings.cell))
