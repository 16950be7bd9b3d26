import keras
import numpy as np
import pytest
from keras import ops

import qa
from qa.layers.masking import masked_softmax


class Pooling(keras.layers.Layer):
    """A sound layer, unless it is given a fault."""

    def __init__(self, fault="", size=2, **kwargs):
        super().__init__(**kwargs)
        self.fault, self.size = fault, size

    def build(self, shape):
        self.probe = self.add_weight(shape=(shape[-1], 1), name="probe")
        if self.fault == "spare":
            self.spare = self.add_weight(shape=(1,), name="spare")

    def call(self, words, mask=None):
        scores = ops.matmul(words, self.probe)[..., 0]
        if self.fault == "overflow":
            weights = ops.softmax(scores + (1 - ops.cast(mask, scores.dtype)) * -1e9)
        elif self.fault == "division":
            weights = ops.exp(scores) * ops.cast(mask, scores.dtype)
            weights /= ops.sum(weights, axis=1, keepdims=True)
        else:
            weights = masked_softmax(scores, None if self.fault == "unmasked" else mask)
        return ops.sum(weights[..., None] * words, axis=1)

    def compute_mask(self, words, previous_mask=None):
        return None

    def get_config(self):
        return {"name": self.name, "fault": self.fault} | ({} if self.fault == "config" else {"size": self.size})


def test_a_sound_layer_passes_unregistered_and_keeps_its_weights():
    layer, words = Pooling(), np.random.default_rng(0).normal(size=(2, 5, 3))
    layer(words)
    (before,) = layer.get_weights()
    qa.testing.check_layer(layer, words)
    assert (layer.get_weights()[0] == before).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("config", "loses its size"),
        ("unmasked", "changes when padding is added"),
        ("division", "all padding"),
        ("overflow", "mixed_float16"),
        ("spare", "spare as it was"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_fault_is_named(fault, message):
    with pytest.raises(AssertionError, match=message):
        qa.testing.check_layer(Pooling(fault, size=3))
