"""What every layer has to pass, and NumPy pieces for the formulas that layers are compared with."""

import keras
import numpy as np
from keras import ops

POLICIES = ("float32", "mixed_float16", "mixed_bfloat16")


def numpy(tensor):
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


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


def vectors(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def randomise(layer):
    """Replace the weights, so that no zero bias or identity matrix hides a term."""
    for seed, weight in enumerate(layer.trainable_weights):
        weight.assign(0.5 * vectors(*weight.shape, seed=seed + 1))
    return layer


def run(layer, *examples):
    """The outputs of a layer with random weights for one example: arrays with no batch axis."""
    batch = [example[None] for example in examples]
    layer(*batch)
    return keras.tree.map_structure(lambda output: numpy(output)[0], randomise(layer)(*batch))


def check_layer(layer, *inputs, folder):
    """Put a layer through a user's functional model: Keras masks, padding, `fit`, saving and mixed precision.

    `inputs` are [B, T, ...], with no zero rows. Integers are ids, which the layer masks itself.
    """
    config = layer.get_config()
    assert type(layer).from_config(config).get_config() == config

    model = _model(layer, inputs)
    randomise(model)
    expected = _outputs(model, inputs)
    for output, spec in zip(expected, model.outputs, strict=True):
        assert all(known in (None, size) for known, size in zip(spec.shape, output.shape, strict=True))

    padded = [
        np.pad(each, [(0, 0), (0, 3)] + [(0, 0)] * (each.ndim - 2), constant_values=_pad(each)) for each in inputs
    ]
    for output, wanted in zip(_outputs(model, padded), expected, strict=True):
        np.testing.assert_allclose(output[tuple(map(slice, wanted.shape))], wanted, atol=1e-4)
    empty = [np.full_like(each, _pad(each)) for each in padded]
    assert all(np.isfinite(output).all() for output in _outputs(model, empty))

    model.save(folder / "model.keras")
    for output, wanted in zip(_outputs(keras.saving.load_model(folder / "model.keras"), inputs), expected, strict=True):
        np.testing.assert_array_equal(output, wanted)

    for policy in POLICIES[1:]:
        mixed = _model(type(layer).from_config({**config, "dtype": policy}), inputs)
        mixed.set_weights(model.get_weights())
        assert {weight.dtype for weight in mixed.weights} <= {"float32"}
        assert [keras.backend.standardize_dtype(each.dtype) for each in keras.tree.flatten(mixed(padded))] == [
            each.dtype for each in mixed.outputs
        ]
        for output, wanted in zip(_outputs(mixed, padded), expected, strict=True):
            np.testing.assert_allclose(output[tuple(map(slice, wanted.shape))], wanted, atol=0.1, rtol=0.1)

    if layer.trainable_weights:
        before = [numpy(weight) for weight in layer.trainable_weights]
        model.compile(keras.optimizers.SGD(0.1), ["mse"] * len(expected), run_eagerly=True)
        history = model.fit(list(inputs), [output + vectors(*output.shape) for output in expected], verbose=0)
        assert np.isfinite(history.history["loss"]).all()
        assert all((numpy(weight) != old).any() for weight, old in zip(layer.trainable_weights, before, strict=True))


def _pad(array):
    return 0 if array.dtype == "int32" else 7.0


def _model(layer, inputs):
    symbols = [keras.Input((None, *each.shape[2:]), dtype=str(each.dtype)) for each in inputs]
    masked = [each if each.dtype == "int32" else _Mask()(each) for each in symbols]
    return keras.Model(symbols, keras.tree.flatten(layer(*masked)))


def _outputs(model, inputs):
    return [numpy(output) for output in keras.tree.flatten(model(list(inputs)))]


@keras.saving.register_keras_serializable(package="tests")
class _Mask(keras.layers.Layer):
    """Masks rows of 7. Unlike `keras.layers.Masking` it leaves them in place, so that a leak shows."""

    def call(self, inputs):
        return inputs + 0

    def compute_mask(self, inputs, previous_mask=None):
        return ops.any(ops.not_equal(inputs, 7.0), axis=-1)
