"""The exported graph. Only its tokenizer is its own: windows, batches, search and scores are the Python reader's."""

import shutil
import tempfile
from pathlib import Path

import tensorflow as tf
import tokenizers
from keras import ops

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.core.limits import MAX_TEXT_CHARACTERS
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.data.tokenizers.words import WordTokenizer
from qa.data.windows import Arrays
from qa.decoding.span_search import IMPOSSIBLE, search_spans
from qa.export.byte_pairs import GraphBytePairs
from qa.export.texts import Texts
from qa.export.word_pieces import GraphWordPieces
from qa.export.words import GraphWords
from qa.layers.recurrent import portable
from qa.reading.inference import BATCH_TOKENS
from qa.reading.reader import Reader

PARTS = ("variables", "assets", "fingerprint.pb", "saved_model.pb")
FOUND = {"start": tf.int32, "end": tf.int32, "log_probability": tf.float32, "null": tf.float32}


def export(reader: Reader, folder: StrPath) -> None:
    """Write `reader` as a SavedModel. `folder` must be new or empty, or hold nothing but an earlier SavedModel."""
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and not (folder.is_dir() and all(path.name in PARTS for path in folder.iterdir())):
        raise InputError(f"{folder} holds something other than a SavedModel. Name a new folder.")
    root = tf.Module()
    root.tokenizer = graph_tokenizer(reader.tokenizer)
    root.network_weights = [variable.value for variable in reader.network.variables]
    strings = [tf.TensorSpec([None], tf.string, name=name) for name in ("question", "context")]
    root.serve = tf.function(lambda question, context: _answer(reader, root.tokenizer, question, context), strings)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as scratch, portable():
        tf.saved_model.save(root, f"{scratch}/new", signatures=root.serve)
        if folder.exists():
            shutil.move(folder, f"{scratch}/old")
        shutil.move(f"{scratch}/new", folder)


def graph_tokenizer(tokenizer: Tokenizer) -> tf.Module:
    if isinstance(tokenizer, WordTokenizer):
        return GraphWords(tokenizer)
    if isinstance(tokenizer, SubwordTokenizer):
        pieces, splitters = tokenizer.pieces, tokenizers.pre_tokenizers
        if isinstance(pieces.model, tokenizers.models.WordPiece) and isinstance(
            pieces.pre_tokenizer, splitters.BertPreTokenizer
        ):
            return GraphWordPieces(pieces)
        if isinstance(pieces.pre_tokenizer, splitters.ByteLevel) and not pieces.pre_tokenizer.add_prefix_space:
            return GraphBytePairs(pieces)
    raise InputError("This reader's tokenizer cannot be exported: only BERT's and RoBERTa's own can.")


def _answer(reader: Reader, tokenize: tf.Module, question: tf.Tensor, context: tf.Tensor) -> Arrays:
    pairs = tf.size(question)
    tf.debugging.assert_equal(pairs, tf.size(context), "Give one context for each question.")
    trimmed = tf.strings.regex_replace(question, r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")
    distinct, number = tf.unique(tf.concat([trimmed, context, ["a"]], 0))  # "a", so that there always is a token
    lengths = tf.strings.length(distinct, unit="UTF8_CHAR")
    tf.debugging.assert_less_equal(lengths, MAX_TEXT_CHARACTERS, f"A text is over {MAX_TEXT_CHARACTERS:,} characters.")
    texts = Texts(distinct)
    tokens = tokenize(texts)
    windows = reader.tokenizer.windows(ops, reader.settings, tokens, number[:pairs], number[pairs:-1])
    pair, found = _search(reader, tokens, windows)

    # Each pair's best window. One more window at the end, without a span, stands in where a pair has none.
    best = tf.math.unsorted_segment_max(found["log_probability"], pair, pairs)
    position, has_span = tf.range(tf.size(pair)), best > IMPOSSIBLE
    winners = tf.where(found["log_probability"] == tf.gather(best, pair), position, tf.size(pair))
    winner = tf.minimum(tf.math.unsorted_segment_min(winners, pair, pairs), tf.size(pair))
    start, end = (
        tf.gather(tokens[f"{side}s"], tf.gather(tf.pad(found[side], [[0, 1]]), winner)) for side in ("start", "end")
    )

    scoring, answers = reader.scoring, has_span
    if scoring.threshold is not None:
        answers &= tf.math.unsorted_segment_min(found["null"], pair, pairs) - best <= scoring.threshold
    score = scoring.score(ops, best)
    start, end = tf.where(answers, start, 0), tf.where(answers, end, 0)
    return {
        "answer": tf.strings.substr(tf.gather(texts.strings, number[pairs:-1]), start, end - start, unit="UTF8_CHAR"),
        "start": start,
        "end": end,
        "score": tf.where(answers, score, tf.where(has_span, scoring.no_answer_score(ops, score), 0.0)),
    }


def _search(reader: Reader, tokens: Arrays, windows: Arrays) -> tuple[tf.Tensor, Arrays]:
    """The pair and the best span of each window, in batches of like length."""
    tokenizer, lengths = reader.tokenizer, reader.tokenizer.row_lengths(windows)
    order = tf.argsort(windows["first"], stable=True)
    order = tf.gather(order, tf.argsort(-tf.gather(lengths, order), stable=True))

    def next_batch(first: tf.Tensor, step: tf.Tensor, parts: dict[str, tf.TensorArray]) -> tuple[object, ...]:
        rows = order[first : first + tf.maximum(BATCH_TOKENS[reader.settings.kind] // lengths[order[first]], 1)]
        batch = tokenizer.batch(ops, tokens, {name: tf.gather(array, rows) for name, array in windows.items()})
        batch = tokenizer.compact(ops, batch, _unique)
        spans = search_spans(reader.network(batch, training=False), batch, reader.settings, top_k=1)
        return (
            first + tf.size(rows),
            step + 1,
            {name: parts[name].write(step, tf.reshape(spans[name], [-1])) for name in FOUND},
        )

    parts = {
        name: tf.TensorArray(dtype, 1, dynamic_size=True, infer_shape=False, element_shape=[None]).write(
            0, tf.zeros([0], dtype)
        )
        for name, dtype in FOUND.items()
    }
    *_, parts = tf.while_loop(
        lambda first, *_: first < tf.size(order), next_batch, (0, 1, parts), parallel_iterations=2
    )
    return tf.gather(windows["pair"], order), {name: part.concat() for name, part in parts.items()}


def _unique(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    distinct, numbers = tf.unique(values)
    return tf.math.unsorted_segment_min(tf.range(tf.size(values)), numbers, tf.size(distinct)), numbers
