"""A BERT-style encoder with a span decoder, which can drop tokens on the way up."""

from typing import Any, NamedTuple

import keras
from keras import ops

from qa.data.types import Batch, Logits
from qa.layers.feed_forward import FeedForward
from qa.layers.kernels.fusion import normalize
from qa.layers.masking import Shape, Tensor, mask_logits
from qa.layers.self_attention import SelfAttention
from qa.layers.span_decoder import SpanDecoder
from qa.layers.token_dropping import TokenDropping, gather_tokens
from qa.settings import TransformerSettings


class State(NamedTuple):
    """The tokens that are still there, on the way up."""

    hidden: Tensor  # (batch, kept, hidden_size)
    positions: Tensor  # (batch, kept): where each is in the batch's rows
    mask: Tensor  # (batch, kept)


class TransformerNetwork(keras.Model):
    """Maps a `SubwordTokenizer` batch to start and end logits. Its weights come from a checkpoint or a saved reader.

    The int8 engine's graphs are traced from `embed`, `cut`, `decode` and the layers between them. After changing any
    of them, run `python -m qa.export.engine_graphs`.
    """

    def __init__(self, settings: TransformerSettings, **kwargs: Any) -> None:
        super().__init__(name="transformer", **kwargs)
        self.settings = settings
        shared: dict[str, Any] = {
            "dropout": settings.dropout,
            "epsilon": settings.epsilon,
            "kernel_initializer": "zeros",
        }
        self.embedding_norm = keras.layers.LayerNormalization(epsilon=settings.epsilon, name="embedding_norm")
        self.widening = (
            keras.layers.Dense(settings.hidden_size, name="widening0") if settings.narrow_embedding else None
        )
        self.attentions = [
            SelfAttention(size.heads, head_size=settings.head_size, name=f"attention{n}", **shared)
            for n, size in enumerate(settings.layer_sizes)
        ]
        self.feed_forwards = [
            FeedForward(size.inner_size, settings.activation, name=f"feed_forward{n}", **shared)
            for n, size in enumerate(settings.layer_sizes)
        ]
        self.cuts = [
            TokenDropping(cut.fraction, cut.extra, name=f"cut{n}") for n, cut in enumerate(settings.scaled_cuts())
        ]
        self.decoder = SpanDecoder("independent", name="decoder")

    def build(self, input_shape: Shape | None = None) -> None:
        width = self.settings.embedding_width

        def table(name: str, rows: int, trainable: bool = True) -> keras.Variable:
            return self.add_weight(
                shape=(rows, width), initializer="zeros", name=name, trainable=trainable, autocast=False
            )

        self.word_vectors = table("frozen_vectors", self.settings.vocabulary_size, trainable=False)
        self.position_vectors = table("position_vectors", self.settings.positions)
        self.segment_vectors = table("segment_vectors", 2)
        self.embedding_norm.build((None, None, width))
        if self.widening is not None:
            self.widening.build((None, None, width))
        layers: list[keras.Layer] = [*self.attentions, *self.feed_forwards, *self.cuts, self.decoder]
        for layer in layers:
            layer.build((None, None, self.settings.hidden_size))

    def call(self, batch: Batch, training: bool | None = None) -> Logits:
        state, cut_logits = self.encode(batch, training)
        logits = self.decode(state, batch)
        return logits | {"cut_logits": ops.stack(cut_logits)} if cut_logits else logits

    def encode(self, batch: Batch, training: bool | None = None) -> tuple[State, list[Tensor]]:
        """Return the last hidden states, and each cut's logits."""
        state, cut_logits = self.embed(ops.take(self.word_vectors, batch["token_ids"], axis=0), batch), []
        for kind, number in self.settings.stages():
            if kind == "attention":
                state = state._replace(hidden=self.attentions[number](state.hidden, mask=state.mask, training=training))
            elif kind == "feed_forward":
                state = state._replace(hidden=self.feed_forwards[number](state.hidden, training=training))
            elif kind == "cut":
                state, logits = self.cut(self.cuts[number], state, batch, training)
                cut_logits.append(logits)
            elif self.widening is not None:
                state = state._replace(hidden=self.widening(state.hidden))
        return state, cut_logits

    def embed(self, words: Tensor, batch: Batch) -> State:
        """Add positions and segments to the word vectors, (batch, tokens, embedding_width)."""
        positions = ops.cumsum(ops.ones_like(batch["segment_ids"]), axis=1) - 1  # (batch, tokens)
        last_place = ops.shape(ops.convert_to_tensor(self.position_vectors))[0] - 1  # padding may reach past the table
        places = ops.minimum(ops.arange(ops.shape(positions)[1]), last_place)
        first, second = self.segment_vectors[0], self.segment_vectors[1]
        total = words + (ops.take(self.position_vectors, places, axis=0) + first)
        total += ops.cast(batch["segment_ids"], "float32")[..., None] * (second - first)
        norm = self.embedding_norm
        hidden = normalize(total, norm.gamma, norm.beta, norm.epsilon)
        return State(ops.cast(hidden, self.compute_dtype), positions, batch["mask"])

    def cut(self, layer: TokenDropping, state: State, batch: Batch, training: bool | None) -> tuple[State, Tensor]:
        """The question goes on, as far as half the budget holds it. In training, so does the answer."""
        hidden, positions, mask = state
        in_passage = gather_tokens(batch["passage_mask"], positions)
        budget = layer.budget(ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True))
        closing = positions == ops.sum(ops.cast(batch["mask"], "int32"), axis=1, keepdims=True) - 1
        required = ~in_passage & ((positions < budget // 2) | closing)
        if training:
            required |= gather_tokens(batch["answer_mask"], positions)
        kept, kept_mask, logits = layer(hidden, positions, in_passage | (positions == 0), required, mask=mask)
        left = State(gather_tokens(hidden, kept), gather_tokens(positions, kept), kept_mask)
        return left, _spread(logits, state, batch)

    def decode(self, state: State, batch: Batch) -> Logits:
        start, end = self.decoder(state.hidden, mask=state.mask)
        if self.cuts:
            start, end = _spread(start, state, batch), _spread(end, state, batch)
        return {"start_logits": start, "end_logits": end}


def _spread(logits: Tensor, state: State, batch: Batch) -> Tensor:
    """Put the logits of the kept tokens back in their places. Dropped tokens are masked."""
    places = ops.arange(ops.shape(batch["mask"])[1])
    placed = ops.cast(
        (state.positions[:, :, None] == places) & state.mask[:, :, None], "float32"
    )  # (batch, kept, width)
    return mask_logits(ops.sum(placed * logits[:, :, None], axis=1), ops.sum(placed, axis=1) > 0)
