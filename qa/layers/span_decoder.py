"""Start and end logits from an encoded passage."""

from typing import Any

import keras

from qa.core.errors import InputError
from qa.layers.masking import Shape, Tensor, mask_logits
from qa.layers.scorers.bidaf import BidafScorer
from qa.layers.scorers.linear import LinearScorer
from qa.layers.scorers.linear_mixed import LinearMixedScorer
from qa.layers.scorers.pointer import PointerScorer
from qa.layers.scorers.whole_span import WholeSpanScorer
from qa.layers.sequences import sequence_dropout

SCORERS = {
    "linear": LinearScorer,
    "linear_mixed": LinearMixedScorer,
    "bidaf": BidafScorer,
    "pointer": PointerScorer,
    "whole_span": WholeSpanScorer,
}
RECURRENT_KINDS = ("linear", "linear_mixed", "bidaf")


@keras.saving.register_keras_serializable(package="spanqa")
class SpanDecoder(keras.layers.Layer):
    """Scores each position as the start and as the end of the answer.

    The logits are float32 under every precision policy, and `MASKED` at padding.

    Args:
        kind: how the two are scored. The layer that does it is the attribute `scores`.
            "independent": one linear layer gives both.
            "linear": the start is linear, and an RNN over that prediction alone gives the end.
            "linear_mixed": an RNN gives the start, and a second one also reads that prediction to give the end.
            "bidaf": the start is linear, and a bidirectional RNN gives the end.
            "pointer": a pointer network, whose end depends on what the start points at.
            "whole_span": every candidate span gets a linear score, from its length, its ends and its inside.
        units: the size of the state; for "whole_span", the longest span. "independent" has no use for it.
        cell: "lstm" or "gru", for the kinds with an RNN.
        dropout: the fraction of the input that is dropped in training.
        variational_dropout: drop the same units at every position.

    Shapes:
        [B, T, D] -> start logits [B, T], end logits [B, T]

    Example:
        model = keras.Model(inputs, SpanDecoder("pointer", units=64)(encoded))
        model.compile("adam", [keras.losses.SparseCategoricalCrossentropy(from_logits=True)] * 2)

    Reference:
        Ayoul and Levy, "CS224N HW4: SQuAD Reading Comprehension Learning", section 3.3, for the linear kinds.
    """

    def __init__(
        self,
        kind: str = "independent",
        units: int = 100,
        cell: str = "lstm",
        dropout: float = 0.0,
        variational_dropout: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kind = kind
        self.units = units
        self.cell = cell
        self.dropout = dropout
        self.variational_dropout = variational_dropout
        self.drop = sequence_dropout(dropout, variational_dropout, dtype=self.dtype_policy, name="dropout")
        if kind == "independent":
            self.scores = keras.layers.Dense(2, dtype=self.dtype_policy, name="scores")
        elif kind in SCORERS:
            self.scores = SCORERS[kind](units, cell, dtype=self.dtype_policy, name="scores")
        else:
            raise InputError(f"The decoder must be one of independent, {', '.join(SCORERS)}, not {kind!r}.")

    def build(self, encoded_shape: Shape) -> None:
        self.scores.build(encoded_shape)

    def call(self, encoded: Tensor, mask: Tensor | None = None, training: bool | None = None) -> tuple[Tensor, Tensor]:
        encoded = self.drop(encoded, training=training)
        scores = self.scores(encoded) if self.kind == "independent" else self.scores(encoded, mask=mask)  # [B, T, 2]
        return mask_logits(scores[..., 0], mask), mask_logits(scores[..., 1], mask)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> None:
        """The logits hold the mask already, and a Keras loss would misread it as one on its examples."""

    def compute_output_spec(self, encoded: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        return keras.KerasTensor(encoded.shape[:2], "float32"), keras.KerasTensor(encoded.shape[:2], "float32")

    def get_config(self) -> dict[str, Any]:
        names = ("kind", "units", "cell", "dropout", "variational_dropout")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
