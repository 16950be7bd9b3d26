"""Matrices as int8. Each has its scales beside it, under its own path and `SCALES`."""

import numpy as np

from qa.core.arrays import Array, Arrays

SCALES = ".scales"
SMALLEST_QUANTIZED = 10_000  # weights


def quantize_matrix(matrix: Array, axis: int, limit: int = 127) -> tuple[Array, Array]:
    """Whole numbers from `-limit` to `limit`, and the scales that they share along `axis`."""
    scales = np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), np.float32(1e-12)) / np.float32(limit)
    return np.rint(matrix / scales).astype(np.int8), scales


def quantized(arrays: Arrays) -> Arrays:
    """Each large matrix as int8, with a scale for each word's vector or each output of a kernel."""
    stored = dict(arrays)
    for path, array in arrays.items():
        large = array.ndim == 2 and array.size >= SMALLEST_QUANTIZED
        if large and array.dtype != np.int8 and not path.endswith(("position_vectors", SCALES)):
            stored[path], stored[path + SCALES] = quantize_matrix(array, axis=0 if path.endswith("kernel") else 1)
    return stored


def dequantized(arrays: Arrays) -> Arrays:
    """Every weight as float32."""
    return {path: restored(arrays, path) for path in arrays if not path.endswith(SCALES)}


def restored(arrays: Arrays, path: str, rows: Array | slice = slice(None)) -> Array:
    """One weight as float32; of a table of words, only some `rows` if those are given."""
    if path + SCALES not in arrays:
        return arrays[path][rows] if arrays[path].ndim else arrays[path]
    return arrays[path][rows] * arrays[path + SCALES][rows]
