"""What text turns into on its way through a network: tokens, windows, batches and logits.

They are dicts of arrays, which Keras, `tf.data` and JAX all take as they are.
"""

from typing import NotRequired, TypedDict, TypeVar, cast

from qa.core.arrays import Array


class WordTables(TypedDict, total=False):
    """A word tokenizer describes each distinct word once. `WordNetwork` explains the three."""

    word_ids: Array
    word_chars: Array
    word_forms: Array


class Tokens(WordTables):
    """The tokens of some texts, end to end."""

    ids: Array  # (tokens,)
    starts: Array  # (tokens,) character offsets within the token's own text
    ends: Array
    can_start: Array  # (tokens,) whether an answer may begin with it
    can_end: Array
    paragraph: NotRequired[Array]  # (tokens,) an answer stays within one; see `with_limits`
    reach: NotRequired[Array]  # (tokens,) how far it is to the first token at which an answer may end
    text_first: Array  # (texts,) each text's first token
    text_count: Array


class Windows(TypedDict):
    """Stretches of passages, each with its question. Every array is (windows,), and points into `Tokens`."""

    pair: Array  # the number of the (question, context) pair
    first: Array
    count: Array
    question_first: Array
    question_count: Array
    margin_before: Array  # tokens at a cut edge, where no answer may begin or end: the next window has more around them
    margin_after: Array
    # In training; see `qa.data.labels`.
    role: NotRequired[Array]
    answer_start: NotRequired[Array]
    answer_end: NotRequired[Array]


class NetworkInputs(WordTables, total=False):
    """What a transformer reads, each (rows, width); or else what a `WordNetwork` does."""

    token_ids: Array
    segment_ids: Array
    mask: Array

    context: Array
    question: Array
    context_row: Array


class Batch(NetworkInputs):
    """Windows as padded rows, (rows, width). Position 0 of a row stands for "no answer here"."""

    token: Array  # for each position of the passage, its number in `Tokens`
    passage_mask: Array
    can_start: Array
    can_end: Array
    paragraph: Array
    reach: Array
    # In training; see `qa.data.batches`.
    start_target: NotRequired[Array]
    end_target: NotRequired[Array]
    answer_mask: NotRequired[Array]
    weight: NotRequired[Array]  # (rows,)


class Logits(TypedDict):
    """A network's output, in float32, (rows, width)."""

    start_logits: Array
    end_logits: Array
    inside_logits: NotRequired[Array]
    cut_logits: NotRequired[Array]  # (cuts, rows, width)


Table = TypeVar("Table", bound=Tokens | Windows | Batch | Logits)


def columns(table: Tokens | Windows | NetworkInputs | Logits) -> dict[str, Array]:
    """The same dict, for code that treats all its arrays alike."""
    return cast(dict[str, Array], table)


def with_columns(table: Table, arrays: dict[str, Array]) -> Table:
    """A copy of `table` in which `arrays` take the place of those of the same names."""
    return cast(Table, columns(table) | arrays)
