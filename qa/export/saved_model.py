"""The exported graph. Only its tokenizer is its own: windows, batches, search and scores are the Python reader's."""

import re
import shutil
import tempfile
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError
from keras import ops
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from qa.core.errors import InputError
from qa.core.files import StrPath
from qa.core.limits import MAX_TEXT_CHARACTERS
from qa.data.features import UNMARKED_END
from qa.data.tokenizers.tokenizer import Tokenizer
from qa.data.tokenizers.word_pieces import SubwordTokenizer
from qa.data.tokenizers.words import WordTokenizer
from qa.data.types import Tokens, Windows
from qa.data.windows import next_rows, reading_order, select
from qa.decoding.merging import in_characters, merge_windows
from qa.decoding.span_search import Spans, search_spans
from qa.export.byte_pairs import GraphBytePairs
from qa.export.texts import Texts
from qa.export.word_pieces import GraphWordPieces
from qa.export.words import GraphWords
from qa.layers.recurrent import portable
from qa.reading.keras_engine import cpu_batch_tokens
from qa.reading.reader import Reader

PARTS = re.compile(r"assets|fingerprint\.pb|saved_model\.pb|variables(/variables\.(index|data-\d+-of-\d+))?")


def export(reader: Reader, folder: StrPath) -> None:
    """Write `reader` as a SavedModel. `folder` must be new or empty, or hold nothing but an earlier export."""
    folder = Path(folder).expanduser().resolve()
    if folder.exists() and not (folder.is_dir() and (not any(folder.iterdir()) or _is_earlier_export(folder))):
        raise InputError(f"{folder} holds something other than a SavedModel that SpanQA wrote. Name a new folder.")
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


def _is_earlier_export(folder: Path) -> bool:
    """Whether it has only the files that `export` writes, and the signature too."""
    if not all(PARTS.fullmatch(path.relative_to(folder).as_posix()) for path in folder.rglob("*")):
        return False
    try:
        graph = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]
    except (OSError, DecodeError, IndexError):
        return False
    signature = graph.signature_def["serving_default"]
    return {*signature.inputs, *signature.outputs} == {"question", "context", "answer", "start", "end", "score"}


def graph_tokenizer(tokenizer: Tokenizer) -> tf.Module:
    if isinstance(tokenizer, WordTokenizer):
        return GraphWords(tokenizer)
    if isinstance(tokenizer, SubwordTokenizer) and tokenizer.plain_kind:
        return {"bert": GraphWordPieces, "roberta": GraphBytePairs}[tokenizer.plain_kind](tokenizer.pieces)
    raise InputError(
        "This reader's tokenizer cannot be exported. Only BERT's and RoBERTa's own can, with no added tokens and no "
        "prefix space. --mode=serve serves any reader."
    )


def _answer(reader: Reader, tokenize: tf.Module, question: tf.Tensor, context: tf.Tensor) -> dict[str, tf.Tensor]:
    pairs = tf.size(question)
    tf.debugging.assert_equal(pairs, tf.size(context), "Give one context for each question.")
    trimmed = tf.strings.regex_replace(question, r"^[\s\p{Z}]+|[\s\p{Z}]+$", "")
    asked = tf.strings.regex_replace(trimmed, UNMARKED_END.pattern, r"\1?")
    distinct, number = tf.unique(tf.concat([asked, context, ["a"]], 0))  # "a", so that there always is a token
    lengths = tf.strings.length(distinct, unit="UTF8_CHAR")
    tf.debugging.assert_less_equal(lengths, MAX_TEXT_CHARACTERS, f"A text is over {MAX_TEXT_CHARACTERS:,} characters.")
    texts = Texts(distinct)
    tokens = tokenize(texts)
    windows = reader.tokenizer.windows(ops, reader.settings.search, tokens, number[:pairs], number[pairs:-1])
    pair, spans = _search(reader, tokens, windows)
    best = merge_windows(ops, in_characters(ops, spans, tokens), pair, pairs)
    answered, score = reader.scoring.decide(ops, best.log_probability[:, 0], best.null)
    start, end = tf.where(answered, best.start[:, 0], 0), tf.where(answered, best.end[:, 0], 0)
    answer = tf.strings.substr(tf.gather(texts.strings, number[pairs:-1]), start, end - start, unit="UTF8_CHAR")
    return {"answer": answer, "start": start, "end": end, "score": score}


def _search(reader: Reader, tokens: Tokens, windows: Windows) -> tuple[tf.Tensor, Spans]:
    """The pair and the best span of each window: `find_candidates`'s loop over batches, as a graph's loop."""
    tokenizer, lengths = reader.tokenizer, reader.tokenizer.row_lengths(windows)
    order = reading_order(ops, windows, lengths)

    def read_batch(done: tf.Tensor, step: tf.Tensor, parts: list[tf.TensorArray]) -> tuple[object, ...]:
        rows = next_rows(ops, order, lengths, done, cpu_batch_tokens(reader.settings.network))
        batch = tokenizer.compact(ops, tokenizer.batch(ops, tokens, select(ops, windows, rows)), _unique)
        spans = search_spans(ops, reader.network(batch, training=False), batch, reader.settings)
        parts = [part.write(step, tf.reshape(values, [-1])) for part, values in zip(parts, spans, strict=True)]
        return done + tf.size(rows), step + 1, parts

    parts = [
        tf.TensorArray(dtype, 1, dynamic_size=True, infer_shape=False, element_shape=[None]).write(
            0, tf.zeros([0], dtype)
        )
        for dtype in (tf.int32, tf.int32, tf.float32, tf.float32)
    ]
    *_, parts = tf.while_loop(lambda done, *_: done < tf.size(order), read_batch, (0, 1, parts), parallel_iterations=2)
    start, end, log_probability, null = (part.concat() for part in parts)
    return tf.gather(windows["pair"], order), Spans(start[:, None], end[:, None], log_probability[:, None], null)


def _unique(values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    distinct, numbers = tf.unique(values)
    return tf.math.unsorted_segment_min(tf.range(tf.size(values)), numbers, tf.size(distinct)), numbers
