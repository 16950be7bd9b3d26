"""Array types.

Code that both Python and the exported graph run takes `xp`, the array library to compute with: `numpy` on the host,
and `keras.ops` in a graph, where a tensor then stands in for each `Array`.
"""

from types import ModuleType
from typing import TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray
Arrays: TypeAlias = dict[str, Array]  # by names that the code does not know in advance, such as weights' paths
ArrayLibrary: TypeAlias = ModuleType

MASKED = -1e9  # the logit of padding; finite, so that a row with nothing else gives no NaN
IMPOSSIBLE = MASKED / 2  # a log-probability below this belongs to padding, or to a dropped token


def indices(xp: ArrayLibrary, vector: Array) -> Array:
    """0, 1, 2 and so on, for each element of an integer vector whose length a graph may not know."""
    return xp.cumsum(xp.ones_like(vector)) - 1


def take_from_rows(xp: ArrayLibrary, values: Array, columns: Array) -> Array:
    """From each row of `values` (rows, width), the elements that the same row of `columns` (rows, count) names."""
    row_starts = indices(xp, columns[:, 0]) * xp.shape(values)[1]
    return xp.take(xp.reshape(values, (-1,)), row_starts[:, None] + columns)


def segment_max(xp: ArrayLibrary, values: Array, segments: Array, count: int | Array) -> Array:
    """The greatest of the values in each of `count` segments; the type's least number in a segment that has none."""
    if xp is not np:
        return xp.segment_max(values, segments, count)
    greatest = np.full(count, (np.finfo if values.dtype.kind == "f" else np.iinfo)(values.dtype).min, values.dtype)
    np.maximum.at(greatest, segments, values)
    return greatest
