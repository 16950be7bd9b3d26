"""The flags. Those of readers and of training are made from the fields in `qa.settings`."""

import os
from typing import Any

from absl import flags

from qa.core.errors import InputError
from qa.core.files import expand_home
from qa.core.limits import MAX_TOP_K
from qa.settings import PRECISIONS, ReaderSettings, TrainingSettings
from qa.settings.base import Values
from qa.settings.presets import PRESETS

MODES = {
    "train": "train a reader, or resume its run",
    "eval": "score a reader or a file of predictions",
    "official_eval": "write an answer for every question of a file",
    "show_examples": "show known and predicted answers in their passages",
    "predict": "answer questions about your own text",
    "report": "write an HTML page on a reader's errors",
    "export": "write a SavedModel that takes raw text",
    "serve": "answer over HTTP, and on a web page",
}
EXAMPLES = (
    'spanqa --mode=predict --question="Who signed?" --context="The treaty was signed by France."',
    'spanqa --mode=predict --question="How many days of leave do I get?" --context_path=handbook/',
    "spanqa --mode=train --experiment_name=tuned --init_from=bundled --train_path=labels.csv",
    "spanqa --mode=eval --experiment_name=tuned --baseline=bundled --json_in_path=test.csv",
    "spanqa --mode=train --experiment_name=mine --import=my_encoder.py --encoder=mine",
)
ANSWERING = ("eval", "official_eval", "show_examples", "predict", "report")

# The modes that a flag belongs to. The others, as in a training flag file, are accepted by every mode.
MODES_OF = {
    "ckpt_load_dir": (*ANSWERING, "export", "serve"),
    "json_in_path": ANSWERING,
    "json_out_path": ("official_eval",),
    "predictions_path": ("eval",),
    "question": ("predict",),
    "context": ("predict",),
    "context_path": ("predict", "eval", "serve"),
    "baseline": ("eval", "report"),
    "host": ("serve",),
    "port": ("serve",),
    "top_k": ("predict",),
    "output": ("predict",),
    "min_score": ("eval", "official_eval", "show_examples", "predict", "serve"),
    "no_answer_threshold": (*ANSWERING, "export", "serve"),
    "num_examples": ("show_examples",),
    "report_path": ("report",),
    "export_dir": ("export",),
}


def define_flags() -> flags.FlagValues:
    """The flags live in a registry of their own, so they never clash with those of a program that imports us."""
    values = flags.FlagValues()
    own: dict[str, Any] = {"flag_values": values, "module_name": __name__}
    flags.DEFINE_enum("mode", "train", list(MODES), "What to do.", **own)
    flags.DEFINE_boolean("help", False, "Show this text.", short_name="h", **own)
    flags.DEFINE_boolean("version", False, "Show the version.", **own)
    flags.DEFINE_multi_string("import", None, "A Python file to run first, for your own encoder. Repeatable.", **own)
    flags.DEFINE_string("gpu", None, "The GPU to use, by number; several with commas; -1 for none.", **own)
    flags.DEFINE_string("experiment_name", None, "Names the run folder experiments/NAME.", **own)
    flags.DEFINE_string("train_dir", None, "The run folder, in place of experiments/NAME.", **own)
    flags.DEFINE_multi_string(
        "ckpt_load_dir",
        None,
        "A saved reader, a run folder, hf://org/name or 'bundled'. Repeat for an ensemble.",
        **own,
    )
    flags.DEFINE_string("json_in_path", None, "Questions, in any layout; by default, SQuAD's dev set.", **own)
    flags.DEFINE_string("json_out_path", "predictions.json", "Where answers go, as JSON or as .csv.", **own)
    flags.DEFINE_string("predictions_path", None, "Predictions to score, in place of a reader's.", **own)
    flags.DEFINE_string("question", None, "The question to answer.", **own)
    flags.DEFINE_string("context", None, "The text to answer from.", **own)
    flags.DEFINE_multi_string(
        "context_path", None, "A file, folder or glob to answer from; - is standard input. Repeatable.", **own
    )
    flags.DEFINE_string("baseline", None, "A reader to compare with, question by question.", **own)
    flags.DEFINE_string("host", "127.0.0.1", "The address to serve on. Any other needs a token in SPANQA_TOKEN.", **own)
    flags.DEFINE_integer("port", 8000, "The port to serve on; 0 takes a free one.", 0, 65535, **own)
    flags.DEFINE_integer("top_k", 1, "Answers for each question.", 1, MAX_TOP_K, **own)
    flags.DEFINE_enum("output", "text", ["text", "json"], "How to print answers.", **own)
    flags.DEFINE_float("min_score", None, "Answers that score lower become no answer.", 0, 1, **own)
    flags.DEFINE_float(
        "no_answer_threshold",
        None,
        "Abstain above this log ratio of no answer to the best span; inf never does.",
        **own,
    )
    flags.DEFINE_integer("num_examples", 10, "How many examples to show.", 1, **own)
    flags.DEFINE_string("report_path", "report.html", "Where the report goes.", **own)
    flags.DEFINE_string("export_dir", None, "Where the SavedModel goes.", **own)

    definers = {
        bool: flags.DEFINE_boolean,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        str: flags.DEFINE_string,
        tuple: flags.DEFINE_multi_string,
    }
    for name, rules in (ReaderSettings.declared() | TrainingSettings.declared()).items():
        choices = {"model": tuple(PRESETS), "precision": ("auto", "int8", *PRECISIONS)}.get(name, rules.choices)
        text = f"<{'|'.join(choices)}>: {rules.help}" if choices else rules.help
        definers[type(rules.default)](name, None, text, **own)  # type: ignore[operator]
    return values


def parse(arguments: list[str]) -> flags.FlagValues:
    """Check the flags, and apply --gpu, which has to happen before a framework starts."""
    values = define_flags()
    try:
        _, *strays = values(["spanqa", *arguments])
    except flags.Error as error:
        raise InputError(str(error)) from error
    if strays and strays[0] in MODES:
        raise InputError(f"Unexpected argument {strays[0]!r}. The mode is a flag: spanqa --mode={strays[0]} ...")
    if strays:
        raise InputError(f"Unexpected argument {strays[0]!r}. Flags look like --name=value; quote text with spaces.")
    _refuse_repeats(arguments)
    for name, modes in MODES_OF.items():
        if values[name].present and values.mode not in modes:
            raise InputError(f"--{name} has no use in --mode={values.mode}; it belongs to --mode={'|'.join(modes)}.")
    for flag in (
        values[name] for name in values if name.endswith(("_path", "_dir")) or name in ("init_from", "teacher")
    ):
        if paths := flag.value:
            flag.value = list(map(expand_home, paths)) if isinstance(paths, list) else expand_home(paths)
    if values.gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = values.gpu
    return values


def _refuse_repeats(arguments: list[str]) -> None:
    """absl would keep the last of two runs. The command line may still override a flag file."""
    names = [argument.partition("=")[0].lstrip("-") for argument in arguments if argument.startswith("-")]
    for name in ("experiment_name", "train_dir", "baseline"):
        if names.count(name) > 1:
            raise InputError(
                f"--{name} is given more than once. To compare two runs, name one with --experiment_name or "
                "--train_dir and the other's folder with --baseline. For an ensemble, repeat --ckpt_load_dir."
            )


def given(values: flags.FlagValues, *kinds: type[ReaderSettings | TrainingSettings]) -> Values:
    """The settings of these kinds that the user has set."""
    declared = {name: rules for kind in kinds for name, rules in kind.declared().items()}
    return {name: rules.checked(name, values[name].value) for name, rules in declared.items() if values[name].present}


def help_text(values: flags.FlagValues) -> str:
    """Examples, the modes, then the flags in groups, in the order that they are declared."""
    reader, training = list(ReaderSettings.declared()), list(TrainingSettings.declared())
    groups = {
        "General": [name for name in values if name not in (*reader, *training, "h")],
        "The reader (a preset or a saved reader gives the defaults)": reader,
        "Training (a preset gives the defaults)": training,
    }
    lines = ["Extractive question answering. Usage: spanqa --mode=MODE [--name=value ...] [--flagfile=FILE]", ""]
    lines += ["Examples:", *(f"  {example}" for example in EXAMPLES), "", "Modes:"]
    lines += [f"  {mode:15}{text}" for mode, text in MODES.items()]
    for title, names in groups.items():
        lines += ["", f"{title}:"]
        for flag in (values[name] for name in names):
            text = flag.help.partition(";\n")[0] + (f" Default: {flag.default}." if flag.default else "")
            name = f"  --{'[no]' * flag.boolean}{flag.name}"
            lines.append(flags.text_wrap(text, 110, indent=" " * 30, firstline_indent=f"{name:30}"))
    return "\n".join(lines)
