"""`qa.evaluate`: a reader's scores on labelled questions, alone or against a baseline."""

import copy
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from qa.core.errors import InputError
from qa.core.files import StrPath, expand_home
from qa.data.examples import Example
from qa.documents import Documents
from qa.documents.labels import load_labels
from qa.evaluation import answering, scoring
from qa.evaluation.comparison import Scores, compare, question_scores
from qa.evaluation.documents import answer_documents
from qa.reading.reader import Answerer, Reader

Candidate = Answerer | Documents | Mapping[str, str]  # whatever has an answer to each question


def evaluate(
    reader: Candidate | StrPath,
    examples: StrPath | Iterable[Example],
    *,
    baseline: Candidate | StrPath | None = None,
    abstain: bool = False,
    encoding: str | None = None,
    progress: bool = False,
) -> Scores:
    """The scores that `--mode=eval` prints, in percent. Questions whose answer is blank are left out.

    Args:
        reader: a `Reader` or what `Reader.load` takes, an `Ensemble`, `Documents`, or predictions as `{id: answer}`.
        examples: a file in any layout, or examples.
        baseline: another of the same kinds, to compare with. Beside `Documents`, a reader reads the same documents.
        abstain: use the readers' no-answer thresholds even though every question has an answer.
        encoding: that of the file, where it should not be detected.

    Returns:
        `exact_match`, `f1` and `total`, and more for unanswerable questions or `Documents`. A baseline adds
        `f1_change`, its 95% `f1_change_interval` and `baseline_f1`, the same three for `exact_match`, and the numbers
        of questions `won` and `lost`.

    Example:
        scores = qa.evaluate(qa.Reader.load("runs/mine"), "labels.csv", baseline="bundled")
    """
    if isinstance(examples, str | os.PathLike):
        path = expand_home(os.fspath(examples))
        examples = load_labels(path, encoding=encoding, context_optional=isinstance(reader, Documents))
    examples = scoring.labelled(_checked(examples))
    candidate = _opened(reader)
    other = None if baseline is None else _opened(baseline)
    if isinstance(candidate, Documents) and isinstance(other, Answerer):
        other = _read_by(other, candidate)

    predictions, scores = _judge(candidate, examples, abstain, progress)
    if other is None:
        return {**scores}
    other_predictions, _ = _judge(other, examples, abstain, progress)
    return {**scores, **compare(question_scores(examples, predictions), question_scores(examples, other_predictions))}


def _checked(given: Iterable[Example]) -> list[Example]:
    examples = list(given)
    if not all(isinstance(example, Example) for example in examples):
        raise InputError("The examples must be the path of a file, or objects of the class qa.data.Example.")
    for name, count in Counter(example.id for example in examples).items():
        if count > 1:
            raise InputError(f"{count} examples have the id {name!r}. Each needs its own.")
    return examples


def _opened(candidate: Candidate | StrPath) -> Candidate:
    if isinstance(candidate, str | os.PathLike):
        return Reader.load(candidate)
    if not isinstance(candidate, Answerer | Documents | Mapping):
        raise InputError(f"Only a reader, Documents or predictions can be evaluated, not a {type(candidate).__name__}.")
    return candidate


def _read_by(reader: Answerer, documents: Documents) -> Documents:
    """The same files and index, with another reader."""
    twin = copy.copy(documents)
    twin.reader = reader
    return twin


def _judge(
    candidate: Candidate, examples: Sequence[Example], abstain: bool, progress: bool
) -> tuple[Mapping[str, str], dict[str, float]]:
    """The answer to each id, and the scores."""
    if isinstance(candidate, Mapping):
        return candidate, scoring.evaluate(examples, candidate)
    if isinstance(candidate, Documents):
        predictions, counts = answer_documents(candidate, examples, abstain=abstain)
        return predictions, scoring.evaluate(examples, predictions) | counts
    rules = candidate.scoring if abstain else answering.scoring_for(examples, candidate.scoring)
    found = candidate.candidates([(example.question, example.context) for example in examples], progress=progress)
    return answering.predictions(examples, found, rules), answering.evaluate_candidates(examples, found, rules)
