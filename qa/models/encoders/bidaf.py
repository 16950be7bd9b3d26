"""Bidirectional attention flow."""

from qa.layers import BiAttention
from qa.layers.masking import Tensor
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings


@register_encoder("bidaf")
class BidafEncoder(Encoder):
    """One BiRNN reads both texts; attention in both directions; two BiRNNs model the result (arXiv:1611.01603).

    Dropout falls on each RNN's output, a quarter of the width of the attention's.
    """

    options = ("cell", "match_features")
    projection = "linear"

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        self.rnn = self.recurrent("rnn")
        self.attention = BiAttention(return_attention=True, name="attention")
        self.first_modelling = self.recurrent("first_modelling")
        self.second_modelling = self.recurrent("second_modelling")

    def call(self, texts: Texts) -> dict[str, Tensor]:
        context = texts.per_question(self.dropout(self.rnn(texts.passages, mask=texts.passage_mask)))  # [B, T, 2H]
        question = self.dropout(self.rnn(texts.question, mask=texts.question_mask))  # [B, J, 2H]
        merged, weights = self.attention(context, question, **texts.masks)  # [B, T, 8H]
        merged = self.join(texts, merged)
        modelled = self.dropout(self.first_modelling(merged, mask=texts.context_mask))  # [B, T, 2H]
        modelled = self.second_modelling(modelled, mask=texts.context_mask)  # [B, T, 2H]
        return {"encoded": modelled, "attention": weights, "shortcut": merged}
