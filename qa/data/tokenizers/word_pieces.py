"""The word pieces of a pretrained transformer."""

import json
from collections.abc import Sequence
from typing import Literal, Self

import tokenizers
from tokenizers import models, normalizers, pre_tokenizers

from qa.core.arrays import Array, ArrayLibrary
from qa.core.errors import InputError
from qa.data.tokenizers.tokenizer import Tokenizer, chunks, encodable, join_tokens
from qa.data.types import NetworkInputs, Tokens, Windows
from qa.data.windows import place
from qa.settings import SearchSettings


class SubwordTokenizer(Tokenizer):
    """A row is `[CLS] question [SEP] passage [SEP]`, with the marks that the checkpoint's tokenizer puts there."""

    pad_to = 8

    def __init__(self, pieces: tokenizers.Tokenizer) -> None:
        pieces.no_padding()
        pieces.no_truncation()
        pieces.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.pieces = pieces
        marks = pieces.encode("", "").ids  # [CLS] [SEP] [SEP]; RoBERTa doubles the middle one
        if len(marks) < 3:
            raise InputError("The checkpoint's tokenizer does not say how to join a question and a passage.")
        self.opening, self.separator, self.middle_marks = marks[0], marks[-1], len(marks) - 2
        self.plain_kind = _plain_kind(pieces)

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_json, (self.to_json(),)  # the library's own pickle forgets `encode_special_tokens`

    def to_json(self) -> str:
        return self.pieces.to_str()

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(tokenizers.Tokenizer.from_str(text))

    def tokenize(self, texts: Sequence[str]) -> Tokens:
        encodings = (
            encoding
            for chunk in chunks(texts, 256)
            for encoding in self.pieces.encode_batch(list(map(encodable, chunk)), add_special_tokens=False)
        )
        split = (
            (encoding.ids, encoding.offsets if self.plain_kind else _without_spaces(text, encoding.offsets))
            for text, encoding in zip(texts, encodings, strict=True)
        )
        return join_tokens(texts, split, pieces=True)

    def last_id(self) -> int:
        """The highest id that a row can hold."""
        in_model = self.pieces.get_vocab_size(with_added_tokens=False) - 1
        return max(in_model, self.opening, self.separator, *_added_words(self.pieces))

    def frame(self, question_counts: Array) -> tuple[Array, int]:
        return 1 + question_counts + self.middle_marks, 1

    def room(self, settings: SearchSettings, question_counts: Array) -> Array:
        before, after = self.frame(question_counts)
        return settings.context_len - before - after

    def question_limit(self, settings: SearchSettings) -> int:
        return min(settings.question_len, settings.context_len // 4)

    def network_inputs(
        self, xp: ArrayLibrary, tokens: Tokens, windows: Windows, token: Array, passage_mask: Array
    ) -> NetworkInputs:
        counts, width = windows["question_count"], xp.shape(token)[1]
        question, question_mask = place(xp, windows["question_first"], counts, xp.ones_like(counts), width)
        position = xp.arange(width)[None, :]
        mask = position < self.row_lengths(windows)[:, None]
        text = xp.take(tokens["ids"], xp.where(passage_mask, token, question))
        marks = xp.where(position == 0, self.opening, self.separator)
        return {
            "token_ids": xp.where(passage_mask | question_mask, text, marks),
            "segment_ids": xp.where(position >= self.frame(counts)[0][:, None], 1, 0),
            "mask": mask,
        }


def _added_words(pieces: tokenizers.Tokenizer) -> list[int]:
    """The ids of the added tokens that are looked for in a text."""
    return [number for number, token in pieces.get_added_tokens_decoder().items() if not token.special]


def _plain_kind(pieces: tokenizers.Tokenizer) -> Literal["bert", "roberta"] | None:
    """Whose tokenizer this is, if it is BERT's or RoBERTa's with nothing added."""
    model, normalizer, splitter = pieces.model, pieces.normalizer, pieces.pre_tokenizer
    if _added_words(pieces):
        return None
    if isinstance(model, models.WordPiece) and isinstance(splitter, pre_tokenizers.BertPreTokenizer):
        return "bert" if normalizer is None or isinstance(normalizer, normalizers.BertNormalizer) else None
    if isinstance(model, models.BPE) and isinstance(splitter, pre_tokenizers.ByteLevel):
        differs = normalizer is not None or splitter.add_prefix_space or not splitter.use_regex or model.ignore_merges
        joining = json.loads(pieces.post_processor.__getstate__())  # older versions have no attributes for its options
        return "roberta" if joining.get("trim_offsets") and not differs else None
    return None


def _without_spaces(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Other tokenizers count the space before a word as part of it, and an answer would begin with that space."""
    trimmed = []
    for start, end in spans:
        token = text[start:end].lstrip()
        trimmed.append((end - len(token), end - len(token) + len(token.rstrip())))
    return trimmed
