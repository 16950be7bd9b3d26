"""BiDAF's output layer."""

import keras
from keras import ops

from qa.layers.masking import Shape, Tensor
from qa.layers.scorers.scorer import Scorer


@keras.saving.register_keras_serializable(package="spanqa")
class BidafScorer(Scorer):
    """The start is linear in the passage, and the end in one more bidirectional RNN over it.

    Reference:
        Seo, Kembhavi, Farhadi and Hajishirzi, "Bidirectional Attention Flow for Machine Comprehension",
        arXiv:1611.01603.
    """

    def build(self, encoded_shape: Shape) -> None:
        self.start = self.dense("start", encoded_shape[-1])
        self.end_rnn = self.recurrent("end_rnn", encoded_shape[-1], bidirectional=True)
        self.end = self.dense("end", 2 * self.units)

    def call(self, encoded: Tensor, mask: Tensor | None = None) -> Tensor:
        return ops.concatenate([self.start(encoded), self.end(self.end_rnn(encoded, mask=mask))], axis=-1)
