"""Gated question attention and self-matching, after R-Net, with DrQA's word features."""

import keras
from keras import ops

from qa.layers import AttentionPooling, DotProductAttention, SelfMatching
from qa.layers.masking import Tensor
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("rnet")
class RnetEncoder(Encoder):
    """Three BiRNNs: over each text alone, over the passage joined with the question, and after self-matching.

    The passage meets the question four ways: by exact matches, by aligned word vectors, by gated attention between
    RNN states, and through one pooled vector that carries the kind of question to every word. All four enter after
    the first RNN, which therefore runs once for each passage.
    """

    options = ("cell", "match_features", "learned_attention", "self_matching")
    projection = "linear"

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        size = settings.hidden_size
        self.alignment_keys = keras.layers.Dense(size, activation="relu", name="alignment_keys")
        self.alignment = DotProductAttention(name="alignment")
        self.rnn = self.recurrent("rnn")
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.attention = DotProductAttention(
            settings.learned_attention, scale=(2 * size) ** -0.5, return_attention=True, name="attention"
        )
        self.gate = keras.layers.Dense(2 * size, activation="sigmoid", name="gate")
        self.pooling = AttentionPooling(name="pooling")
        self.question_bias = keras.layers.Dense(2 * size, use_bias=False, name="question_bias")
        self.mix = keras.layers.Dense(2 * size, name="mix")
        self.matching_rnn = self.recurrent("matching_rnn")
        self.self_matching = SelfMatching(size, name="self_matching") if settings.self_matching else None
        self.output_rnn = self.recurrent("output_rnn")

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.dropout(self.norm(self.rnn(words, mask=mask)))

    def call(self, texts: Texts) -> dict[str, Tensor]:
        keys = texts.per_question(self.alignment_keys(texts.passages))  # [B, T, H]
        aligned = self.alignment(keys, self.alignment_keys(texts.question), **texts.masks)  # [B, T, H]

        context = texts.per_question(self.read(texts.passages, texts.passage_mask))  # [B, T, 2H]
        question = self.read(texts.question, texts.question_mask)  # [B, J, 2H]
        attended, weights = self.attention(context, question, **texts.masks)  # [B, T, 2H]
        agreement = context * attended  # [B, T, 2H]
        gated = self.gate(agreement) * attended  # [B, T, 2H]
        summary = self.pooling(question, mask=texts.question_mask)[:, None]  # [B, 1, 2H]

        joined = self.join(texts, context, gated, agreement, context * summary, aligned, keys * aligned)  # [B, T, 10H]
        mixed = self.dropout(ops.relu(self.mix(joined) + self.question_bias(summary)))  # [B, T, 2H]
        matched = self.matching_rnn(self.join(texts, mixed), mask=texts.context_mask)  # [B, T, 2H]
        if self.self_matching is not None:
            matched = self.self_matching(matched, mask=texts.context_mask)
        encoded = matched + self.output_rnn(self.dropout(matched), mask=texts.context_mask)  # [B, T, 2H]
        return {"encoded": encoded, "attention": weights}
