"""An encoder with no recurrence."""

import keras
from keras import ops

from qa.layers import AttentionPooling, ConvolutionBlock, DotProductAttention
from qa.layers.masking import Tensor
from qa.models.encoders.encoder import MATCH_SCALE, Encoder, Texts
from qa.models.encoders.registry import register_encoder
from qa.settings import WordSettings

READING_DILATIONS = (1, 2)
MODELLING_DILATIONS = (1, 2, 4, 8, 1)  # 16 words to each side


@register_encoder("convolutional")
class ConvolutionalEncoder(Encoder):
    """Convolutions read both texts; dot-product attention; dilated convolutions model the result."""

    options = ("match_features", "learned_attention")
    projection = "linear"

    def __init__(self, settings: WordSettings) -> None:
        super().__init__(settings)
        size = settings.hidden_size
        self.reading = _blocks("reading", READING_DILATIONS)
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.attention = DotProductAttention(
            settings.learned_attention, scale=size**-0.5, return_attention=True, name="attention"
        )
        self.pooling = AttentionPooling(name="pooling")
        self.mix = keras.layers.Dense(size, kernel_initializer=keras.initializers.VarianceScaling(0.1), name="mix")
        # As three inputs among the mix's hundreds, the matches would start drowned, and take long to be found.
        self.match_mix = keras.layers.Dense(size, use_bias=False, name="match_mix") if settings.match_features else None
        self.modelling = _blocks("modelling", MODELLING_DILATIONS)

    def read(self, words: Tensor, mask: Tensor) -> Tensor:
        for block in self.reading:
            words = block(words, mask=mask)
        return self.dropout(self.norm(words))

    def call(self, texts: Texts) -> dict[str, Tensor]:
        context = texts.per_question(self.read(texts.passages, texts.passage_mask))  # [B, T, H]
        question = self.read(texts.question, texts.question_mask)  # [B, J, H]
        attended, weights = self.attention(context, question, **texts.masks)  # [B, T, H]
        summary = self.pooling(question, mask=texts.question_mask)[:, None]  # [B, 1, H]
        encoded = self.mix(ops.concatenate([context, attended, context * attended, context * summary], axis=-1))
        if self.match_mix is not None:
            encoded += self.match_mix(texts.matches * MATCH_SCALE)  # [B, T, H]
        for block in self.modelling:
            encoded = block(encoded, mask=texts.context_mask)
        return {"encoded": encoded, "attention": weights}


def _blocks(name: str, dilations: tuple[int, ...]) -> list[ConvolutionBlock]:
    return [ConvolutionBlock(dilation=dilation, name=f"{name}_{index}") for index, dilation in enumerate(dilations)]
