"""A word-level network: embedder, encoder, span decoder."""

import dataclasses
import re
from typing import Any, Self

import keras
from keras import ops

from qa.core.errors import InputError
from qa.layers import MatchFeatures, SelfMatching, SpanDecoder
from qa.layers.masking import Tensor, mask_logits
from qa.layers.span_decoder import RECURRENT_KINDS
from qa.models.embedder import Embedder
from qa.models.encoders import Encoder, Texts, find_encoder
from qa.settings import WordSettings

INPUT_SHAPES = {
    "word_ids": (None,),
    "word_chars": (None, None),
    "word_forms": (None, 2),
    "context": (None, None),
    "question": (None, None),
    "context_row": (None,),
}


@keras.saving.register_keras_serializable(package="spanqa")
class WordNetwork(keras.Model):
    """Start and end logits for a batch of questions, from words.

    Work on a word is done once for each distinct word, and work that needs no question once for each passage.

    The batch is a dict of int32 arrays:
        word_ids [W]: the vocabulary id of each distinct word. Row 0, and any other row with id 0, is padding.
        word_chars [W, L]: its UTF-8 bytes, padded with 0.
        word_forms [W, 2]: integers that are equal for words of one lower-case form, and for words of one stem.
        context [P, T], question [B, J]: rows of the three above, padded on the right with 0.
        context_row [B]: the passage that each question is about.

    The result holds "start_logits" and "end_logits", and "inside_logits" if `settings.inside_weight` is above 0.
    Each is float32 [B, T], and `MASKED` at padding.
    """

    def __init__(self, settings: WordSettings, name: str = "word_network", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        encoder_class = find_encoder(settings.encoder)
        _refuse_unused(settings, encoder_class)
        self.settings = settings
        word_dropout = settings.dropout if encoder_class.drops_words else 0.0
        word_size = encoder_class.projection_width * settings.hidden_size
        self.embedder = Embedder(settings, encoder_class.projection, word_size, word_dropout, name="embedder")
        self.match_features = MatchFeatures(name="match_features")
        self.encoder = encoder_class(settings)
        self.self_matching = None
        if settings.self_matching and "self_matching" not in encoder_class.options:
            self.self_matching = SelfMatching(settings.hidden_size, name="self_matching")
        self.decoder = SpanDecoder(
            settings.decoder,
            settings.decoder_size,
            settings.cell,
            settings.dropout,
            settings.variational_dropout,
            name="decoder",
        )
        self.inside = keras.layers.Dense(1, name="inside") if settings.inside_weight > 0 else None

    def build(self, batch_shape: Any = None) -> None:
        """Create every weight, from shapes alone."""
        if self.built:
            return
        batch = {name: keras.KerasTensor(shape, "int32") for name, shape in INPUT_SHAPES.items()}
        texts = self._texts(batch)
        encoding = self.encoder(texts)
        if not isinstance(encoding, dict) or len(getattr(encoding.get("encoded"), "shape", ())) != 3:
            raise InputError(f'The encoder {self.settings.encoder} must return {{"encoded": a tensor [B, T, D]}}.')
        self.shortcut = None
        if "shortcut" in encoding and self.settings.decoder == "bidaf":
            self.shortcut = keras.layers.Dense(2, use_bias=False, name="shortcut")
        self._logits(encoding, texts.context_mask)
        _renumber_unnamed(self.weights)

    def call(self, batch: dict[str, Tensor], training: bool | None = None) -> dict[str, Tensor]:
        texts = self._texts(batch, training)
        return self._logits(self.encoder(texts, training=training), texts.context_mask, training)

    def encode(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """What the encoder returns, outside training."""
        self.build()
        return self.encoder(self._texts(batch), training=False)

    def attention(self, batch: dict[str, Tensor]) -> Tensor | None:
        """How much each passage word attends to each question word, [B, T, J]; None if the encoder does not say."""
        weights = self.encode(batch).get("attention")
        return None if weights is None else ops.cast(weights, "float32")

    def set_word_vectors(self, vectors: Tensor) -> None:
        """Fill the frozen table, [vocabulary_size, embedding_size]."""
        self.build()
        self.embedder.vectors.set_vectors(vectors)

    def _texts(self, batch: dict[str, Tensor], training: bool | None = False) -> Texts:
        def forms(rows: Tensor) -> Tensor:
            return ops.concatenate([rows[..., None], ops.take(batch["word_forms"], rows, axis=0)], axis=-1)

        words = self.embedder(batch["word_ids"], batch["word_chars"], training=training)  # [W, E]
        passages, question, context_row = batch["context"], batch["question"], batch["context_row"]
        context = ops.take(passages, context_row, axis=0)  # [B, T]
        context_mask, question_mask = ops.greater(context, 0), ops.greater(question, 0)
        context_forms, question_forms = forms(context), forms(question)  # [B, T, 3], [B, J, 3]
        return Texts(
            context=ops.take(words, context, axis=0),
            context_mask=context_mask,
            question=ops.take(words, question, axis=0),
            question_mask=question_mask,
            matches=self.match_features(
                context_forms, question_forms, context_mask=context_mask, question_mask=question_mask
            ),
            passages=ops.take(words, passages, axis=0),
            passage_mask=ops.greater(passages, 0),
            passage_characters=ops.take(batch["word_chars"], passages, axis=0),
            context_row=context_row,
            question_matches=self.match_features(
                question_forms, context_forms, context_mask=question_mask, question_mask=context_mask
            ),
            context_forms=context_forms,
            question_forms=question_forms,
        )

    def _logits(self, encoding: dict[str, Tensor], mask: Tensor, training: bool | None = False) -> dict[str, Tensor]:
        encoded = encoding["encoded"]  # [B, T, D]
        if self.self_matching is not None:
            encoded = self.self_matching(encoded, mask=mask)
        start, end = self.decoder(encoded, mask=mask, training=training)  # [B, T] each
        if self.shortcut is not None:
            direct = ops.cast(self.shortcut(encoding["shortcut"]), "float32")  # [B, T, 2]
            start, end = mask_logits(start + direct[..., 0], mask), mask_logits(end + direct[..., 1], mask)
        logits = {"start_logits": start, "end_logits": end}
        if self.inside is not None:
            logits["inside_logits"] = mask_logits(self.inside(encoded)[..., 0], mask)
        return logits

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "settings": dataclasses.asdict(self.settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(WordSettings(**config["settings"]), name=config["name"])

    def build_from_config(self, config: dict[str, Any]) -> None:
        self.build()


def _renumber_unnamed(weights: list[keras.Variable]) -> None:
    """Keras counts unnamed weights through the whole process. Count them within one network, so that its saves load."""
    counted = [(re.fullmatch(r"(.*/variable)(?:_(\d+))?", weight.path), weight) for weight in weights]
    unnamed = [(int(match[2] or 0), match[1], weight) for match, weight in counted if match]
    for number, (_, path, weight) in enumerate(sorted(unnamed, key=lambda entry: entry[0])):
        weight._path = f"{path}_{number}" if number else path


def _refuse_unused(settings: WordSettings, encoder: type[Encoder]) -> None:
    """Raise an error for a setting that would change nothing in this network."""
    used = set(encoder.options)
    if encoder.projection:
        used.add("batch_norm")
    for name in ("match_features", "learned_attention", "batch_norm"):
        if getattr(settings, name) and name not in used:
            raise InputError(f"--{name} has no meaning for the {settings.encoder} encoder. Pass --no{name}.")


def refuse_unused_cell(settings: WordSettings, preset_cell: object) -> None:
    """A preset's own cell is nobody's request: it stays behind when flags replace the preset's recurrent parts."""
    recurrent = "cell" in find_encoder(settings.encoder).options or settings.decoder in RECURRENT_KINDS
    if not recurrent and settings.cell != preset_cell:
        raise InputError(
            f"--cell has no meaning here: neither the {settings.encoder} encoder nor the {settings.decoder} decoder "
            "has a recurrent layer."
        )
