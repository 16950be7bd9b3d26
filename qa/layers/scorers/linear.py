"""The paper's linear decoder."""

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.scorers.scorer import START_FEATURES, Scorer, start_features


@keras.saving.register_keras_serializable(package="spanqa")
class LinearScorer(Scorer):
    """The start is linear in the passage. An RNN reads that prediction alone, and the end is linear in its state.

    Reference:
        Ayoul and Levy, "CS224N HW4: SQuAD Reading Comprehension Learning", section 3.3.
    """

    def build(self, encoded_shape: Shape) -> None:
        self.start = self.dense("start", encoded_shape[-1])
        self.end_rnn = self.recurrent("end_rnn", START_FEATURES)
        self.end = self.dense("end", self.units)

    def call(self, encoded: Tensor, mask: Tensor | None = None) -> Tensor:
        start = self.start(encoded)  # [B, T, 1]
        states = self.end_rnn(start_features(start, mask), mask=mask)  # [B, T, units]
        return ops.concatenate([start, self.end(states)], axis=-1)
