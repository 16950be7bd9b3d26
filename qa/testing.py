"""The checks that every layer of `qa.layers` passes, for your own layers. They need no test framework."""

import inspect
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from qa.core.errors import InputError
from qa.core.frameworks import import_keras

import_keras()

import keras  # noqa: E402
from keras import ops  # noqa: E402

from qa.layers.masking import Tensor  # noqa: E402

MIXED_POLICIES = ("mixed_float16", "mixed_bfloat16")
PADDING = 7.0  # not zero, so that a leak shows
Inputs = Sequence[np.ndarray]


def check_layer(layer: keras.layers.Layer, *inputs: np.ndarray, folder: Path | None = None) -> None:
    """Put a copy of a layer, with random weights, through a functional model. Raise `AssertionError` if it fails.

    The layer must be rebuilt from its config, give the shapes that it declares, ignore padding, stay finite on a row
    of nothing but padding, load from a `.keras` file, agree under mixed precision, and have every weight trained.

    Args:
        inputs: the arguments of `call`, each [B, T, ...] and without padding. Keras passes their masks, as `mask` or,
            for several, as `context_mask` for `context` and so on. Integers are ids, which the layer masks itself.
            By default, each argument gets random vectors of width 4, in a sequence of its own length.
        folder: where the model is saved; by default, a temporary one.

    Example:
        qa.testing.check_layer(qa.layers.BiAttention())
    """
    if not isinstance(layer, keras.layers.Layer):
        raise InputError("check_layer takes a layer, as in check_layer(MyLayer(units=8)).")
    arrays = [_as_keras_takes_it(each) for each in inputs] or _default_inputs(layer)
    layer = _copy(layer)
    model = randomise(_model(layer, arrays))
    expected = _outputs(model, arrays)
    for output, spec in zip(expected, model.outputs, strict=True):
        fits = all(known in (None, size) for known, size in zip(spec.shape, output.shape, strict=True))
        _require(fits, f"The layer declares the shape {spec.shape}, but returns {output.shape}.")
    _check_padding(model, arrays, expected)
    _check_saving(model, arrays, expected, folder)
    for policy in MIXED_POLICIES:
        _check_precision(layer, policy, arrays, expected)
    _check_training(layer, model, arrays, expected)


def numpy(tensor: Tensor) -> np.ndarray:
    """A tensor or a weight as a float32 array."""
    return ops.convert_to_numpy(ops.cast(tensor, "float32"))


def vectors(*shape: int, seed: int = 0) -> np.ndarray:
    """Random float32 numbers, the same for each shape and seed."""
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def randomise(layer: keras.layers.Layer) -> keras.layers.Layer:
    """Replace the weights, so that no zero bias or identity matrix hides a term."""
    for seed, weight in enumerate(layer.trainable_weights):
        weight.assign(0.5 * vectors(*weight.shape, seed=seed + 1))
    return layer


def _copy(layer: keras.layers.Layer) -> keras.layers.Layer:
    advice = "get_config must return every argument of __init__, and __init__ must pass its **kwargs on."
    try:
        copy = type(layer).from_config(layer.get_config())
    except (NotImplementedError, TypeError) as error:
        raise AssertionError(f"The layer cannot be rebuilt from its config. {advice}") from error
    _require(copy.get_config() == layer.get_config(), f"A layer rebuilt from its config has another config. {advice}")
    for name in inspect.signature(type(layer).__init__).parameters:
        if isinstance(value := vars(layer).get(name), int | float | str):
            _require(getattr(copy, name) == value, f"A layer rebuilt from its config loses its {name}. {advice}")
    return copy


def _check_padding(model: keras.Model, inputs: Inputs, expected: Inputs) -> None:
    message = "The output changes when padding is added. Is a mask missing from a softmax, a mean or an RNN?"
    _require_close(_outputs(model, _padded(inputs)), expected, message, atol=1e-4, rtol=1e-7)
    empty = [np.full_like(each, _padding(each)) for each in _padded(inputs)]
    is_finite = all(np.isfinite(output).all() for output in _outputs(model, empty))
    _require(is_finite, "The output is not finite for a row that is all padding. Is there a division by its length?")


def _check_saving(model: keras.Model, inputs: Inputs, expected: Inputs, folder: Path | None) -> None:
    classes = {type(layer).__name__: type(layer) for layer in model._flatten_layers()}  # so none need be registered
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        model.save(path := Path(scratch, "model.keras"))
        loaded = keras.saving.load_model(path, custom_objects=classes)
    _require_close(_outputs(loaded, inputs), expected, "The output changes after saving and loading.", atol=0, rtol=0)


def _check_precision(layer: keras.layers.Layer, policy: str, inputs: Inputs, expected: Inputs) -> None:
    mixed = type(layer).from_config({**layer.get_config(), "dtype": policy})
    try:
        model = _model(mixed, inputs)
        mixed.set_weights(layer.get_weights())
        outputs = keras.tree.flatten(model(_padded(inputs)))
    except Exception as error:
        raise AssertionError(
            f"The layer fails under {policy}. Cast masks and constants to the inputs' dtype."
        ) from error
    _require({weight.dtype for weight in mixed.weights} <= {"float32"}, f"Under {policy}, weights must stay float32.")
    found = [keras.backend.standardize_dtype(output.dtype) for output in outputs]
    declared = [output.dtype for output in model.outputs]
    _require(found == declared, f"Under {policy}, the layer declares the dtypes {declared}, but returns {found}.")
    message = f"The output under {policy} is far from that in float32. Numbers such as -1e9 overflow in float16."
    _require_close([numpy(output) for output in outputs], expected, message, atol=0.1, rtol=0.1)


def _check_training(layer: keras.layers.Layer, model: keras.Model, inputs: Inputs, expected: Inputs) -> None:
    if not layer.trainable_weights:
        return
    before = [numpy(weight) for weight in layer.trainable_weights]
    model.compile(keras.optimizers.SGD(0.1), ["mse"] * len(expected), run_eagerly=True)
    try:
        history = model.fit(list(inputs), [output + vectors(*output.shape) for output in expected], verbose=0)
    except ValueError as error:  # as when no weight at all has a gradient
        raise AssertionError(f"A training step fails: {error}") from error
    _require(np.isfinite(history.history["loss"]).all(), "The loss of a training step is not finite.")
    for weight, old in zip(layer.trainable_weights, before, strict=True):
        _require(np.isfinite(numpy(weight)).all(), f"The gradient of {weight.path} is not finite.")
        _require((numpy(weight) != old).any(), f"A training step leaves {weight.path} as it was. Is it used?")


def _require(condition: bool | np.bool_, message: str) -> None:
    if not condition:
        raise AssertionError(message)


def _require_close(outputs: Inputs, expected: Inputs, message: str, atol: float, rtol: float) -> None:
    """Compare the outputs, leaving out their padding."""
    for output, wanted in zip(outputs, expected, strict=True):
        _require(np.allclose(output[tuple(map(slice, wanted.shape))], wanted, atol=atol, rtol=rtol), message)


def _as_keras_takes_it(given: np.ndarray) -> np.ndarray:
    array = np.asarray(given)
    if array.ndim < 2:
        raise InputError(f"Each input must be an array [B, T, ...], not one of the shape {array.shape}.")
    return array.astype("int32" if np.issubdtype(array.dtype, np.integer) else "float32")


def _default_inputs(layer: keras.layers.Layer) -> list[np.ndarray]:
    arguments = inspect.signature(layer.call).parameters.values()
    needed = [each for each in arguments if each.default is each.empty and each.kind is each.POSITIONAL_OR_KEYWORD]
    if masks := [each.name for each in needed if each.name.endswith("mask")]:
        raise AssertionError(f"Give {masks[0]} the default None in call, so that Keras can fill it in.")
    return [vectors(2, 5 + number, 4) for number in range(len(needed))]


def _padding(array: np.ndarray) -> float:
    return 0 if array.dtype == "int32" else PADDING


def _padded(inputs: Inputs) -> list[np.ndarray]:
    return [
        np.pad(each, [(0, 0), (0, 3)] + [(0, 0)] * (each.ndim - 2), constant_values=_padding(each)) for each in inputs
    ]


def _model(layer: keras.layers.Layer, inputs: Inputs) -> keras.Model:
    symbols = [keras.Input((None, *each.shape[2:]), dtype=str(each.dtype)) for each in inputs]
    # Cast before masking, since some versions of Keras lose the mask of an input that the layer has to cast.
    masked = [each if each.dtype == "int32" else _Mask(dtype=layer.dtype_policy.name)(each) for each in symbols]
    return keras.Model(symbols, keras.tree.flatten(layer(*masked)))


def _outputs(model: keras.Model, inputs: Inputs) -> list[np.ndarray]:
    return [numpy(output) for output in keras.tree.flatten(model(list(inputs)))]


class _Mask(keras.layers.Layer):
    """Masks rows of `PADDING`. Unlike `keras.layers.Masking`, it leaves them in place."""

    def call(self, inputs: Tensor) -> Tensor:
        return inputs + 0

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None = None) -> Tensor:
        return ops.any(ops.not_equal(inputs, PADDING), axis=-1)
