"""The paper's attention encoder."""

import keras
from keras import ops

from qa.layers import DotProductAttention
from qa.layers.masking import Tensor
from qa.models.embedder import BATCH_NORM_MOMENTUM
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("attention")
class AttentionEncoder(Encoder):
    """One BiRNN reads both texts; `A = softmax(P W Qᵀ) Q`; a linear layer mixes `[P; A]`."""

    options = ("cell", "match_features", "learned_attention", "batch_norm")
    activation = "linear"

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        self.rnn = self.recurrent("rnn")
        self.attention = DotProductAttention(settings.learned_attention, return_attention=True, name="attention")
        self.mix = keras.layers.Dense(settings.hidden_size, name="mix")
        self.batch_norm = None
        if settings.batch_norm:
            self.batch_norm = keras.layers.BatchNormalization(momentum=BATCH_NORM_MOMENTUM, name="batch_norm")

    def call(self, texts: Texts) -> dict[str, Tensor]:
        context = texts.per_question(self.dropout(self.rnn(texts.passages, mask=texts.passage_mask)))  # [B, T, 2H]
        question = self.dropout(self.rnn(texts.question, mask=texts.question_mask))  # [B, J, 2H]
        attended, weights = self.attention(context, question, **texts.masks)  # [B, T, 2H]
        mixed = self.mix(self.join(texts, context, attended))  # [B, T, H]
        if self.batch_norm is not None:
            asked = ops.any(texts.question_mask, axis=1, keepdims=True)  # [B, 1]: an empty question is padding too
            mixed = self.batch_norm(mixed, mask=ops.logical_and(texts.context_mask, asked))
        return {"encoded": keras.activations.get(self.activation)(mixed), "attention": weights}
