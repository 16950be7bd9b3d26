"""The modes that run a reader over a file of examples."""

import json
import logging
import random

from absl.flags import FlagValues
from termcolor import colored

from qa.cli.readers import load_reader, questions_path
from qa.cli.terminal import marked, printable
from qa.core.errors import InputError
from qa.core.files import check_output
from qa.data import Example, load_examples
from qa.decoding.answers import Answer
from qa.evaluation.answering import evaluate_candidates
from qa.evaluation.marking import Piece, mark_passage
from qa.evaluation.predictions import read_predictions, write_predictions
from qa.evaluation.scoring import evaluate, require_labels, score_answer

logger = logging.getLogger(__name__)


def _pairs(examples: list[Example]) -> list[tuple[str, str]]:
    return [(example.question, example.context) for example in examples]


def eval(flags: FlagValues) -> None:
    examples = load_examples(questions_path(flags))
    require_labels(examples)
    if flags.predictions_path:
        for name in ("ckpt_load_dir", "min_score", "no_answer_threshold"):
            if flags[name].present:
                raise InputError(f"--{name} has no use with --predictions_path, which takes the place of a reader.")
        scores = evaluate(examples, read_predictions(flags.predictions_path))
    else:
        reader = load_reader(flags)
        found = reader.candidates(_pairs(examples), progress=True)
        scores = evaluate_candidates(examples, found, reader.scoring, flags.min_score)
    print(json.dumps(scores))


def official_eval(flags: FlagValues) -> None:
    check_output(flags.json_out_path, path := questions_path(flags))
    examples = load_examples(path)
    answers = load_reader(flags).answer_all(_pairs(examples), min_score=flags.min_score, progress=True)
    write_predictions(flags.json_out_path, {one.id: best.text for one, (best,) in zip(examples, answers, strict=True)})
    logger.info("Wrote %d answers to %s.", len(examples), flags.json_out_path)


def show_examples(flags: FlagValues) -> None:
    examples = load_examples(questions_path(flags))
    examples = random.Random(flags.seed or 0).sample(examples, min(flags.num_examples, len(examples)))
    answers = load_reader(flags).answer_all(_pairs(examples), min_score=flags.min_score)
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
    for before, (text, gold, predicted), after in zip(pieces, pieces[1:], pieces[2:], strict=False):
        text = "[" * (predicted > before.predicted) + printable(text) + "]" * (predicted > after.predicted)
        text = "{" * (gold > before.gold) + text + "}" * (gold > after.gold)
        colour = [None, "green", "magenta", "cyan"][gold + 2 * predicted]
        shown.append(colored(text, colour, attrs=["bold"]) if colour else text)
    return "".join(shown)
