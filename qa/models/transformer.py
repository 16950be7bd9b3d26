"""A BERT-style encoder with a span decoder, which can drop tokens on the way up."""

from typing import Any

import keras
from keras import ops

from qa.data.windows import Arrays
from qa.layers.feed_forward import FeedForward
from qa.layers.masking import mask_logits
from qa.layers.self_attention import SelfAttention
from qa.layers.span_decoder import SpanDecoder
from qa.layers.token_dropping import TokenDropping, gather_tokens
from qa.settings import ReaderSettings

# Each cut: how far up the stack it is, the fraction of the tokens before it that goes on, and how many more do.
# A cut comes right after a layer's attention, which spares the dropped tokens the costlier half of that layer.
CUTS = ((3 / 12, 0.62, 10), (5 / 12, 0.48, 12), (8 / 12, 0.4, 16))


class TransformerNetwork(keras.Model):
    """Maps a `SubwordTokenizer` batch to start and end logits. Its weights come from a checkpoint or a saved reader."""

    def __init__(self, settings: ReaderSettings, **kwargs: Any) -> None:
        super().__init__(name="transformer", **kwargs)
        self.settings, shape = settings, settings.transformer
        shared = {"dropout": settings.dropout, "epsilon": shape["epsilon"], "kernel_initializer": "zeros"}
        depth = range(shape["layers"])
        self.embedding_norm = keras.layers.LayerNormalization(epsilon=shape["epsilon"], name="embedding_norm")
        self.attentions = [SelfAttention(shape["heads"], name=f"attention{n}", **shared) for n in depth]
        self.feed_forwards = [
            FeedForward(shape["inner_size"], shape["activation"], name=f"feed_forward{n}", **shared) for n in depth
        ]
        self.cuts = self._cuts() if settings.token_dropping else {}
        self.decoder = SpanDecoder("independent", name="decoder")

    def _cuts(self) -> dict[str, TokenDropping]:
        """The cuts, by the name of the attention that each follows. `keep_tokens` scales what is left after each."""
        cuts, scale, layer = {}, self.settings.keep_tokens, 0
        for number, (height, fraction, extra) in enumerate(CUTS[: len(self.attentions)]):
            layer = max(round(height * len(self.attentions)), layer + 1)
            attention = self.attentions[layer - 1]
            wanted = fraction * scale
            scale = wanted / min(wanted, 1)  # what this cut cannot give is left to the next
            extra = round(extra * self.settings.keep_tokens)
            cuts[attention.name] = TokenDropping(min(wanted, 1), extra, name=f"cut{number}")
        return cuts

    def build(self, input_shape: Any = None) -> None:
        shape, width = self.settings.transformer, self.settings.hidden_size

        def table(name: str, rows: int, trainable: bool = True) -> keras.Variable:
            return self.add_weight(
                shape=(rows, width), initializer="zeros", name=name, trainable=trainable, autocast=False
            )

        self.word_vectors = table("frozen_vectors", self.settings.vocabulary_size, trainable=False)
        self.position_vectors = table("position_vectors", shape["positions"])
        self.segment_vectors = table("segment_vectors", 2)
        for layer in (self.embedding_norm, *self.attentions, *self.feed_forwards, *self.cuts.values(), self.decoder):
            layer.build((None, None, width))

    def encode(self, batch: Arrays, training: bool | None = None) -> tuple[Any, Any, Any, list[Any]]:
        """Return the last hidden states, their positions in the batch's rows, their mask, and each cut's logits."""
        mask, width = batch["mask"], ops.shape(batch["mask"])[1]
        positions = ops.cumsum(ops.ones_like(batch["token_ids"]), axis=1) - 1  # (batch, tokens)
        places = ops.minimum(ops.arange(width), self.position_vectors.shape[0] - 1)  # padding may reach past the table
        first, second = self.segment_vectors[0], self.segment_vectors[1]
        hidden = self.embedding_norm(  # (batch, tokens, hidden_size)
            ops.take(self.word_vectors, batch["token_ids"], axis=0)
            + (ops.take(self.position_vectors, places, axis=0) + first)
            + ops.cast(batch["segment_ids"], "float32")[..., None] * (second - first)
        )
        cut_logits = []
        for attention, feed_forward in zip(self.attentions, self.feed_forwards, strict=True):
            hidden = attention(hidden, mask=mask, training=training)
            if attention.name in self.cuts:
                kept, kept_mask, logits = self._cut(self.cuts[attention.name], batch, hidden, positions, mask, training)
                cut_logits.append(_spread(logits, positions, mask, width))
                hidden, positions, mask = gather_tokens(hidden, kept), gather_tokens(positions, kept), kept_mask
            hidden = feed_forward(hidden, training=training)
        return hidden, positions, mask, cut_logits

    def _cut(self, cut: TokenDropping, batch: Arrays, hidden: Any, positions: Any, mask: Any, training: Any) -> Any:
        """The question goes on, as far as half the budget holds it. In training, so does the answer."""
        in_passage = gather_tokens(batch["passage_mask"], positions)
        budget = cut.budget(ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True))
        closing = positions == ops.sum(ops.cast(batch["mask"], "int32"), axis=1, keepdims=True) - 1
        required = ~in_passage & ((positions < budget // 2) | closing)
        if training:
            required |= gather_tokens(batch["answer_mask"], positions)
        return cut(hidden, positions, in_passage | (positions == 0), required, mask=mask)

    def call(self, batch: Arrays, training: bool | None = None) -> Arrays:
        hidden, positions, mask, cut_logits = self.encode(batch, training)
        start, end = self.decoder(hidden, mask=mask)
        width = ops.shape(batch["mask"])[1]
        if not self.cuts:
            return {"start_logits": start, "end_logits": end}
        return {
            "start_logits": _spread(start, positions, mask, width),
            "end_logits": _spread(end, positions, mask, width),
            "cut_logits": ops.stack(cut_logits),  # (cuts, batch, tokens)
        }


def _spread(logits: Any, positions: Any, mask: Any, width: Any) -> Any:
    """Put the logits of the kept tokens back in their places. Dropped tokens are masked."""
    placed = (positions[:, :, None] == ops.arange(width)) & mask[:, :, None]  # (batch, kept, width)
    return mask_logits(ops.sum(ops.where(placed, logits[:, :, None], 0.0), axis=1), ops.any(placed, axis=1))
