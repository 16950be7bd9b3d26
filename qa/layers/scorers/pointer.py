"""A pointer network of two steps."""

import keras
from keras import ops

from qa.layers.attention_pooling import AttentionPooling
from qa.layers.masking import Shape, Tensor, masked_softmax
from qa.layers.scorers.scorer import Scorer


@keras.saving.register_keras_serializable(package="spanqa")
class PointerScorer(Scorer):
    """Each step scores `v · tanh(W u + V state)`, with weights of its own.

    The start's state is the pooled passage. The end's is the passage weighted by the start probabilities, so the end
    depends on the start. There is no recurrent cell.

    Reference:
        Wang, Yang, Wei, Chang and Zhou, "Gated Self-Matching Networks for Reading Comprehension and Question
        Answering", ACL 2017.
    """

    def build(self, encoded_shape: Shape) -> None:
        width = encoded_shape[-1]
        self.pooling = AttentionPooling(dtype=self.dtype_policy, name="pooling")
        self.pooling.build(encoded_shape)
        self.start_keys = self.dense("start_keys", width, self.units)
        self.start_query = self.dense("start_query", width, self.units)
        self.start = self.dense("start", self.units)
        self.end_keys = self.dense("end_keys", width, self.units)
        self.end_query = self.dense("end_query", width, self.units)
        self.end = self.dense("end", self.units)

    def call(self, encoded: Tensor, mask: Tensor | None = None) -> Tensor:
        state = self.pooling(encoded, mask=mask)[:, None]  # [B, 1, D]
        start = self.start(ops.tanh(self.start_keys(encoded) + self.start_query(state)))  # [B, T, 1]
        state = ops.matmul(masked_softmax(start[..., 0], mask)[:, None], encoded)  # [B, 1, D]
        end = self.end(ops.tanh(self.end_keys(encoded) + self.end_query(state)))  # [B, T, 1]
        return ops.concatenate([start, end], axis=-1)
