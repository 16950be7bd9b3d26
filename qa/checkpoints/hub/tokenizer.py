"""A checkpoint's tokenizer, built as Transformers builds it.

For a named class, only the vocabulary comes from `tokenizer.json`. The class and `tokenizer_config.json` say how text
is normalised and split, even where `tokenizer.json` says otherwise.
"""

import base64
import json
from collections.abc import Callable
from pathlib import Path

from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from qa.checkpoints.hub.added_tokens import add_tokens, text_of
from qa.checkpoints.hub.files import Folder
from qa.core.errors import InputError
from qa.data.tokenizers.word_pieces import SubwordTokenizer

WHOLE, OPTIONS, SENTENCE_PIECES = "tokenizer.json", "tokenizer_config.json", "sentencepiece.bpe.model"
BERT_MARKS = {f"{mark}_token": f"[{mark.upper()}]" for mark in ("cls", "sep", "unk", "pad", "mask")}
ROBERTA_MARKS = {"cls_token": "<s>", "bos_token": "<s>", "sep_token": "</s>", "eos_token": "</s>"}
ROBERTA_MARKS |= {f"{mark}_token": f"<{mark}>" for mark in ("unk", "pad", "mask")}
GIVE_SEGMENTS = ("BertTokenizer", "ElectraTokenizer", "PreTrainedTokenizer")  # unless `model_input_names` says not to


def read_tokenizer(folder: Folder, usual_class: str) -> tuple[SubwordTokenizer, bool]:
    """The tokenizer, and whether it tells the network which tokens are the passage's."""
    options = folder.json(OPTIONS)
    if "added_tokens_decoder" not in options:  # an older layout
        options |= folder.json("special_tokens_map.json")
    named = str(options.get("tokenizer_class") or usual_class)
    kind = named.removesuffix("Fast")
    if kind not in BUILDERS:
        raise folder.error(
            f"the tokenizer {named!r} is not supported, only those of BERT, RoBERTa, XLM-RoBERTa and CamemBERT."
        )
    stored = None
    if folder.has(WHOLE):
        with folder.reading(WHOLE) as path:
            stored = Tokenizer.from_file(path)
    try:
        pieces = BUILDERS[kind](folder, options, stored)
        add_tokens(folder, options, pieces, stored)
        tokenizer = SubwordTokenizer(pieces)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise folder.error(f"the tokenizer's options cannot be used: {error!r}.") from error
    inputs = options.get("model_input_names")
    gives_segments = "token_type_ids" in inputs if isinstance(inputs, list) else kind in GIVE_SEGMENTS
    return tokenizer, _check_layout(folder, tokenizer, gives_segments)


def _bert(folder: Folder, options: dict, stored: Tokenizer | None) -> Tokenizer:
    options = BERT_MARKS | options
    unknown = text_of(options["unk_token"])
    if stored:
        vocabulary = _model(folder, stored, models.WordPiece).get_vocab(with_added_tokens=False)
    else:
        with folder.reading("vocab.txt") as path:
            vocabulary = models.WordPiece.read_file(path)
    pieces = Tokenizer(models.WordPiece(vocabulary, unk_token=unknown))
    _mark(folder, pieces, unknown)
    pieces.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        strip_accents=options.get("strip_accents"),
        lowercase=options.get("do_lower_case", True),
    )
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = processors.BertProcessing(*_marks(folder, pieces, options, "sep_token", "cls_token"))
    return pieces


def _roberta(folder: Folder, options: dict, stored: Tokenizer | None) -> Tokenizer:
    if stored:
        pieces = Tokenizer(_model(folder, stored, models.BPE).model)
        pieces.model.dropout = None
    else:
        with folder.reading("vocab.json") as vocabulary, folder.reading("merges.txt") as merges:
            folder.json("vocab.json")  # so that damage to it is not blamed on the merges
            pieces = Tokenizer(models.BPE.from_file(vocabulary, merges))
    prefix = bool(options.get("add_prefix_space"))
    pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=prefix)
    closing, opening = _marks(folder, pieces, ROBERTA_MARKS | options, "sep_token", "cls_token")
    # A prefix space is not in the text, so trimming it off a token would take a letter. `SubwordTokenizer` trims then.
    pieces.post_processor = processors.RobertaProcessing(closing, opening, not prefix, add_prefix_space=False)
    return pieces


def _xlm_roberta(folder: Folder, options: dict, stored: Tokenizer | None) -> Tokenizer:
    return _sentence_pieces(folder, options, stored, {"<s>": 0.0, "<pad>": 0.0, "</s>": 0.0, "<unk>": 0.0}, 3)


def _camembert(folder: Folder, options: dict, stored: Tokenizer | None) -> Tokenizer:
    first = {"<s>NOTUSED": 0.0, "<pad>": 0.0, "</s>NOTUSED": 0.0, "<unk>": 0.0, "<unk>NOTUSED": -100.0}
    return _sentence_pieces(folder, options, stored, first, 1)


def _sentence_pieces(
    folder: Folder, options: dict, stored: Tokenizer | None, first: dict[str, float], replaced: int
) -> Tokenizer:
    """These networks were trained with `first`, pieces and their scores, in place of the first `replaced` pieces."""
    if stored:
        pieces, character_map = Tokenizer(_model(folder, stored, models.Unigram).model), _character_map(stored)
    else:
        from sentencepiece import sentencepiece_model_pb2  # only this layout needs it

        with folder.reading(SENTENCE_PIECES) as path:
            model = sentencepiece_model_pb2.ModelProto.FromString(Path(path).read_bytes())  # type: ignore[attr-defined]
            character_map = model.normalizer_spec.precompiled_charsmap
            if not model.HasField("normalizer_spec"):  # it is stored after the pieces
                raise ValueError("it is cut off")
        own = [(each.piece, each.score) for each in model.pieces[replaced:]]
        pieces = Tokenizer(models.Unigram([*first.items(), *own, ("<mask>", 0.0)], list(first).index("<unk>"), False))
    if character_map:
        with folder.reading(WHOLE if stored else SENTENCE_PIECES):
            pieces.normalizer = normalizers.Precompiled(character_map)
    prefix = "always" if options.get("add_prefix_space", True) else "never"
    pieces.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme=prefix)]
    )
    closing, opening = _marks(folder, pieces, ROBERTA_MARKS | options, "eos_token", "bos_token")
    pieces.post_processor = processors.RobertaProcessing(closing, opening, trim_offsets=False, add_prefix_space=False)
    return pieces


def _as_stored(folder: Folder, options: dict, stored: Tokenizer | None) -> Tokenizer:
    if stored is None:
        raise folder.error(f"the checkpoint has no {WHOLE}.")
    return stored


BUILDERS: dict[str, Callable[[Folder, dict, Tokenizer | None], Tokenizer]] = {
    "BertTokenizer": _bert,
    "DistilBertTokenizer": _bert,
    "ElectraTokenizer": _bert,
    "RobertaTokenizer": _roberta,
    "XLMRobertaTokenizer": _xlm_roberta,
    "CamembertTokenizer": _camembert,
    "PreTrainedTokenizer": _as_stored,  # Transformers 4's name for a tokenizer that is all in tokenizer.json
    "TokenizersBackend": _as_stored,  # and Transformers 5's
}


def _model(folder: Folder, stored: Tokenizer, expected: type) -> Tokenizer:
    """`stored`, whose model must be of the kind that the tokenizer's class has."""
    if not isinstance(stored.model, expected):
        found = type(stored.model).__name__
        raise folder.error(f"{WHOLE} holds a {found} model, and the tokenizer's class needs {expected.__name__}.")
    return stored


def _character_map(stored: Tokenizer) -> bytes:
    """SentencePiece's table for normalising text, if there is one."""
    normalizer = json.loads(stored.normalizer.__getstate__()) if stored.normalizer else {}
    steps = normalizer.get("normalizers", [normalizer])
    return base64.b64decode(
        next((step["precompiled_charsmap"] for step in steps if "precompiled_charsmap" in step), "")
    )


def _marks(folder: Folder, pieces: Tokenizer, options: dict, *roles: str) -> list[tuple[str, int]]:
    return [_mark(folder, pieces, text_of(options[role])) for role in roles]


def _mark(folder: Folder, pieces: Tokenizer, mark: str) -> tuple[str, int]:
    if (number := pieces.token_to_id(mark)) is None:
        raise folder.error(f"the tokenizer's vocabulary lacks {mark}.")
    return mark, number


def _check_layout(folder: Folder, tokenizer: SubwordTokenizer, gives_segments: bool) -> bool:
    """Refuse a tokenizer that joins a pair otherwise than `SubwordTokenizer` does. Return whether it has segments."""
    question, passage = (tokenizer.pieces.encode(text, add_special_tokens=False).ids for text in ("a", "1 2"))
    before = [tokenizer.opening, *question, *[tokenizer.separator] * tokenizer.middle_marks]
    after = [*passage, tokenizer.separator]
    row = tokenizer.pieces.encode("a", "1 2")
    has_segments = gives_segments and any(row.type_ids)
    if row.ids != before + after or (has_segments and row.type_ids != [0] * len(before) + [1] * len(after)):
        raise folder.error("the tokenizer joins a question and a passage in a way that is not supported.")
    return has_segments
