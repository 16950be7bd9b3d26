"""NumPy pieces for the formulas that layers are compared with, beside the checks of `qa.testing`."""

import keras
import numpy as np

from qa.testing import MIXED_POLICIES, check_layer, numpy, randomise, vectors  # noqa: F401

POLICIES = ("float32", *MIXED_POLICIES)


def softmax(scores, axis=-1):
    powers = np.exp(scores - scores.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def dense(layer, inputs):
    """The linear part of a `Dense` layer."""
    return inputs @ numpy(layer.kernel) + (numpy(layer.bias) if layer.use_bias else 0)


def convolve(layer, sequence, dilation=1):
    """The linear part of a `Conv1D` layer of odd width, on [T, D]."""
    kernel = numpy(layer.kernel)
    padded = np.pad(sequence, [(len(kernel) // 2 * dilation,) * 2, (0, 0)])
    return sum(padded[tap * dilation :][: len(sequence)] @ kernel[tap] for tap in range(len(kernel))) + numpy(
        layer.bias
    )


def run(layer, *examples):
    """The outputs of a layer with random weights for one example: arrays with no batch axis."""
    batch = [example[None] for example in examples]
    layer(*batch)
    return keras.tree.map_structure(lambda output: numpy(output)[0], randomise(layer)(*batch))
