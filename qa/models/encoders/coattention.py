"""The paper's coattention encoder."""

import keras

from qa.layers import Coattention
from qa.layers.masking import Tensor
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings

# Normalised vectors make the affinities start as SHARPNESS times a cosine. A word meets itself at a cosine near 1, so
# from the first step a word that the other text holds outscores the sentinel, and most others do not.
SHARPNESS = 16.0
SENTINEL_COSINE = 0.87


@register_encoder("coattention")
class CoattentionEncoder(Encoder):
    """A dense layer and a one-way RNN read both texts; coattention; a BiRNN reads the passage joined with the result.

    The RNN's output is added to its input and normalised, so that a word is still recognisable in the affinities.
    """

    options = ("cell", "match_features", "learned_attention")
    projection = "tanh"
    drops_words = False  # that would lower the cosines in training alone, and so mislead the sentinel

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        self.rnn = self.recurrent("rnn", bidirectional=False)
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.coattention = Coattention(
            sentinel_score=SHARPNESS * SENTINEL_COSINE,
            learned=settings.learned_attention,
            scale=SHARPNESS / settings.hidden_size,
            return_attention=True,
            name="coattention",
        )
        self.fusion = self.recurrent("fusion")

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        return self.norm(words + self.rnn(words, mask=mask))

    def call(self, texts: Texts) -> dict[str, Tensor]:
        context = texts.per_question(self.read(texts.passages, texts.passage_mask))  # [B, T, H]
        question = self.read(texts.question, texts.question_mask)  # [B, J, H]
        attended, weights = self.coattention(context, question, **texts.masks)  # [B, T, 2H]
        joined = self.dropout(self.join(texts, context, attended))  # [B, T, 3H]
        return {"encoded": self.fusion(joined, mask=texts.context_mask), "attention": weights}
