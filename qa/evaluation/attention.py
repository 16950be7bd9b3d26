"""Where a word reader's passage words look in the question."""

import importlib.util
import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.data.features import as_asked, prepare
from qa.data.tokenizers.tokenizer import encodable
from qa.data.types import columns
from qa.reading.reader import Reader

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_LABEL = 20  # characters


@dataclass(frozen=True)
class HeatMap:
    question: list[str]
    passage: list[str]
    weights: np.ndarray  # (question words, passage words)

    def figure(self) -> "Figure":
        """A Matplotlib figure with a column for each passage word, and a row for each question word."""
        if not importlib.util.find_spec("matplotlib"):
            raise InputError("Drawing needs SpanQA's 'report' extra. In a checkout: pip install '.[report]'")
        from matplotlib.figure import Figure

        def labels(words: list[str]) -> list[str]:
            return [encodable(word[:LONGEST_LABEL]) for word in words]

        figure = Figure(figsize=(2.5 + len(self.passage) / 4, 1.5 + len(self.question) / 4), layout="constrained")
        panel = figure.subplots()
        figure.colorbar(panel.imshow(self.weights, cmap="Blues", vmin=0, aspect="auto"))
        panel.set_xticks(range(len(self.passage)), labels(self.passage), rotation=90, parse_math=False)
        panel.set_yticks(range(len(self.question)), labels(self.question), parse_math=False)
        return figure

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        image = io.BytesIO()
        self.figure().savefig(image, format="png")
        return image.getvalue()


def draw_attention(
    reader: Reader, question: str, context: str, path: StrPath | None = None, *, words: int = 36
) -> HeatMap:
    """Draw how much each passage word around the reader's answer attends to each question word.

    A notebook shows the result as a picture.

    Args:
        reader: a word reader whose encoder returns "attention".
        path: also save the picture there, as .png, .svg or .pdf.
        words: the most passage words to show.

    Example:
        qa.draw_attention(qa.Reader.load("runs/mine"), "Who signed?", "France signed it.", "attention.png")
    """
    if not isinstance(words, int) or words < 1:
        raise InputError(f"words must be a whole number of at least 1, not {words!r}.")
    if path is not None and Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"The picture's name must end in .png, .svg or .pdf, and {path} does not.")
    if not isinstance(reader, Reader) or reader.settings.kind != "word":
        raise InputError("Attention can be drawn only for one word reader, such as Reader.load gives for a bidaf run.")
    answers = reader.answer(question, context)
    found = heat_map(reader, question, context, around=(answers.closest or answers[0]).start, words=words)
    if found is None:
        raise InputError('This reader has no attention to draw: its encoder returns no "attention".')
    if path is not None:
        found.figure().savefig(Path(path).expanduser())
    return found


def heat_map(reader: Reader, question: str, context: str, around: int = 0, words: int = 36) -> HeatMap | None:
    """Attention for the `words` passage words around the character offset `around`; None if the reader has none."""
    features = prepare([(question, context)], reader.tokenizer, reader.settings.search)
    if reader.settings.kind != "word" or not len(features):
        return None
    import keras  # only here, so that a report on an int8 reader does without it

    from qa.layers.recurrent import portable

    centre, _ = features.covering_tokens(0, around, around + 1)
    row = max(int(np.searchsorted(features.windows["first"], centre, side="right")) - 1, 0)
    with portable():
        weights = reader.network.attention(
            keras.tree.map_structure(keras.ops.convert_to_tensor, features.batch(np.array([row])))
        )
    if weights is None:
        return None
    window = {name: int(values[row]) for name, values in columns(features.windows).items()}
    skipped = int(np.clip(centre - window["first"] - words // 2, 0, max(window["count"] - words, 0)))
    shown = min(words, window["count"])

    def spell(text: str, first: int, count: int) -> list[str]:
        return [text[features.tokens["starts"][n] : features.tokens["ends"][n]] for n in range(first, first + count)]

    return HeatMap(
        spell(as_asked(question), window["question_first"], window["question_count"]),
        spell(context, window["first"] + skipped, shown),
        np.asarray(weights)[0, 1 + skipped : 1 + skipped + shown, : window["question_count"]].T,
    )
