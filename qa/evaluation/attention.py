"""Where a word reader's passage words look in the question."""

from dataclasses import dataclass

import numpy as np

from qa.data.features import as_asked, prepare
from qa.data.types import columns
from qa.reading.reader import Reader


@dataclass(frozen=True)
class HeatMap:
    question: list[str]
    passage: list[str]
    weights: np.ndarray  # (question words, passage words)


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
