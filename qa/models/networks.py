"""Building the network that some settings describe, and naming its weights."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import keras
import numpy as np

from qa.core.errors import InputError
from qa.models.transformer import TransformerNetwork
from qa.models.word_network import WordNetwork
from qa.settings import ReaderSettings


def build_network(settings: ReaderSettings, precision: str = "float32") -> keras.Model:
    """A network with fresh weights. The caller's own Keras precision policy is left as it was."""
    previous = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        network = TransformerNetwork(settings) if settings.kind == "transformer" else WordNetwork(settings)
        network.build(None)
    finally:
        keras.config.set_dtype_policy(previous)
    return network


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
