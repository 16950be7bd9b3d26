"""Building the network that some settings describe, and naming its weights."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import keras
import numpy as np

from qa.checkpoints.quantization import dequantized
from qa.core.errors import InputError
from qa.models.transformer import TransformerNetwork
from qa.models.word_network import WordNetwork
from qa.settings import NetworkSettings, TransformerSettings

HEAD = re.compile(r"transformer/(decoder|cut\d+)/")


def build_network(settings: NetworkSettings, precision: str = "float32") -> keras.Model:
    """A network with fresh weights, which computes in `precision`."""
    network = TransformerNetwork(settings) if isinstance(settings, TransformerSettings) else WordNetwork(settings)
    _set_precision(network, precision)
    network.build(None)
    _set_precision(network, precision)  # again, for the layers that building created
    return network


def _set_precision(network: keras.Model, precision: str) -> None:
    """Give `precision` to each layer that was created without a `dtype`, and so holds the process's own policy."""
    ambient, policy = keras.config.dtype_policy(), keras.DTypePolicy(precision)
    for layer in network._flatten_layers():
        if layer.dtype_policy is ambient:
            layer.dtype_policy = policy


def by_name(variables: Iterable[keras.Variable]) -> dict[str, keras.Variable]:
    """Name variables alike in every process: the counter in "dense_7" depends on what else Keras has built."""
    named, seen = {}, Counter[str]()
    for variable in variables:
        path = re.sub(r"_\d+(?=/)", "", variable.path)
        named[f"{path}:{seen[path]}" if seen[path] else path] = variable
        seen[path] += 1
    return named


def values(variables: Mapping[str, keras.Variable]) -> dict[str, np.ndarray]:
    return {name: np.asarray(variable.numpy()) for name, variable in variables.items()}


def assign(variables: Mapping[str, keras.Variable], arrays: Mapping[str, np.ndarray]) -> None:
    """Give every variable its stored value, or none of them."""
    wanted = {name: tuple(variable.shape) for name, variable in variables.items()}
    if differences := wanted.items() ^ {(name, array.shape) for name, array in arrays.items()}:
        raise InputError(f"The stored weights do not fit the network: {min(differences)[0]} differs.")
    for name, variable in variables.items():
        variable.assign(arrays[name])


def fill(network: keras.Model, arrays: Mapping[str, np.ndarray], *, new_heads: bool = False) -> None:
    """Load a checkpoint's arrays. With `new_heads`, a decoder or cuts that it lacks keep their fresh weights."""
    variables = by_name(network.weights)
    if new_heads:
        variables = {path: each for path, each in variables.items() if path in arrays or not HEAD.match(path)}
    assign(variables, dequantized(dict(arrays)))
