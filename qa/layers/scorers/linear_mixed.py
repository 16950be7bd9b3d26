"""The paper's linear mixed decoder."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor
from qa.layers.scorers.scorer import START_FEATURES, Scorer, start_features


@keras.saving.register_keras_serializable(package="spanqa")
class LinearMixedScorer(Scorer):
    """`M = RNN₁(U)`. The start is linear in `M`, and the end in `M` and `RNN₂([start prediction; U])`.

    Reference:
        Ayoul and Levy, "CS224N HW4: SQuAD Reading Comprehension Learning", section 3.3.
    """

    def build(self, encoded_shape: Any) -> None:
        self.start_rnn = self.recurrent("start_rnn", encoded_shape[-1])
        self.both = self.dense("both", self.units, 2)
        self.end_rnn = self.recurrent("end_rnn", START_FEATURES + encoded_shape[-1])
        self.end = self.dense("end", self.units)

    def call(self, encoded: Tensor, mask: Tensor | None = None) -> Tensor:
        start, end = ops.split(self.both(self.start_rnn(encoded, mask=mask)), 2, axis=-1)  # [B, T, 1] each
        joined = ops.concatenate([start_features(start, mask), encoded], axis=-1)  # [B, T, START_FEATURES + D]
        return ops.concatenate([start, end + self.end(self.end_rnn(joined, mask=mask))], axis=-1)
