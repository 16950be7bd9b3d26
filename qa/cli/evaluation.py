"""The modes that run a reader over a file of examples."""

import json
import logging
import math
import random

from absl.flags import FlagValues
from termcolor import colored

from qa.cli.baselines import load_baseline, warn_of_edited_encoders
from qa.cli.readers import load_reader, questions_path
from qa.cli.terminal import marked, printable
from qa.core.errors import InputError
from qa.core.files import check_output
from qa.data import Example
from qa.data.formats.json_files import is_squad_1
from qa.decoding.answers import Answer
from qa.documents import Documents
from qa.documents.labels import load_labels
from qa.evaluation.answering import scoring_for
from qa.evaluation.judging import Candidate, evaluate
from qa.evaluation.marking import Piece, mark_passage
from qa.evaluation.predictions import read_predictions, write_predictions
from qa.evaluation.scoring import labelled, score_answer
from qa.reading.reader import Answerer

logger = logging.getLogger(__name__)
COLOURS = {(True, False): "green", (False, True): "magenta", (True, True): "cyan"}  # by (gold, predicted)


def _pairs(examples: list[Example]) -> list[tuple[str, str]]:
    return [(example.question, example.context) for example in examples]


def reader_for(examples: list[Example], flags: FlagValues) -> Answerer:
    return as_scored(load_reader(flags), examples, flags)


def as_scored(reader: Answerer, examples: list[Example], flags: FlagValues) -> Answerer:
    """Unless the flags give a threshold, the reader never abstains where every question has an answer."""
    if flags.no_answer_threshold is None:
        reader.scoring = scoring_for(examples, reader.scoring)
    return reader


def eval(flags: FlagValues) -> None:
    examples = load_labels(questions_path(flags), encoding=flags.encoding, context_optional=bool(flags.context_path))
    examples = labelled(examples)  # before a reader starts, which can take seconds
    candidate, baseline = _candidate(flags), load_baseline(flags)
    warn_of_edited_encoders(flags)
    abstain = flags.no_answer_threshold is not None
    print(json.dumps(evaluate(candidate, examples, baseline=baseline, abstain=abstain, progress=True)))


def _candidate(flags: FlagValues) -> Candidate:
    if flags.predictions_path:
        for name in ("ckpt_load_dir", "min_score", "no_answer_threshold", "context_path"):
            if flags[name].present:
                raise InputError(f"--{name} has no use with --predictions_path, which takes the place of a reader.")
        return read_predictions(flags.predictions_path, encoding=flags.encoding)
    if flags.context_path:
        return Documents(flags.context_path, load_reader(flags), encoding=flags.encoding, progress=True)
    return load_reader(flags)


def official_eval(flags: FlagValues) -> None:
    examples = load_labels(path := questions_path(flags), encoding=flags.encoding)
    check_output(flags.json_out_path, {example.file for example in examples})  # the documents that a sheet names
    reader, is_test_file = reader_for(examples, flags), not any(example.labelled for example in examples)
    if flags.no_answer_threshold is None and is_test_file and is_squad_1(path, flags.encoding):
        reader.scoring = reader.scoring.overridden(no_answer_threshold=math.inf)
    answers = reader.answer_all(_pairs(examples), progress=True)
    write_predictions(flags.json_out_path, {one.id: best.text for one, (best,) in zip(examples, answers, strict=True)})
    logger.info("Wrote %d answers to %s.", len(examples), flags.json_out_path)


def show_examples(flags: FlagValues) -> None:
    examples = load_labels(questions_path(flags), encoding=flags.encoding)
    reader = reader_for(examples, flags)
    examples = random.Random(flags.seed or 0).sample(examples, min(flags.num_examples, len(examples)))
    answers = reader.answer_all(_pairs(examples))
    for example, (answer,) in zip(examples, answers, strict=True):
        print(f"Context:   {_with_marks(example, answer)}")
        print(f"Question:  {printable(example.question)}")
        if example.labelled:
            exact, f1 = score_answer(answer.text, example)
            known = dict.fromkeys(label.text for label in example.answers)
            print("Gold:     ", " ".join(marked(text, "green", "{}") for text in known) or "no answer")
        print(
            "Predicted:", marked(answer.text, "magenta") if answer.text else "no answer", f"(score {answer.score:.2f})"
        )
        print(f"EM {exact:.0f}, F1 {f1:.2f}\n" if example.labelled else "")


def _with_marks(example: Example, answer: Answer) -> str:
    """The passage, with {the gold answer} in green and [the prediction] in magenta; cyan where they overlap."""
    plain, shown = Piece("", False, False), []
    pieces = [plain, *mark_passage(example, answer), plain]
    for before, piece, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        text = printable(piece.text)
        if piece.predicted:
            text = _bracketed(text, "[]", opens=not before.predicted, closes=not after.predicted)
        if piece.gold:
            text = _bracketed(text, "{}", opens=not before.gold, closes=not after.gold)
        colour = COLOURS.get((piece.gold, piece.predicted))
        shown.append(colored(text, colour, attrs=["bold"]) if colour else text)
    return "".join(shown)


def _bracketed(text: str, brackets: str, opens: bool, closes: bool) -> str:
    """A mark can run over several pieces; only its first one opens it, and only its last one closes it."""
    return (brackets[0] if opens else "") + text + (brackets[1] if closes else "")
