"""Window arithmetic, shared by Python and the exported graph.

Each function takes `xp`, the array library to compute with: `numpy` on the host, `keras.ops` in a graph.
"""

from typing import Any

Array = Any  # a NumPy array or a backend tensor
Arrays = dict[str, Array]


def cut_windows(xp: Any, lengths: Array, rooms: Array, overlap: int) -> tuple[Array, Array, Array]:
    """Cover passages with overlapping windows. A passage without tokens gets none.

    Args:
        lengths: (passages,) tokens in each passage.
        rooms: (passages,) passage tokens that fit one window; more than `overlap`.
        overlap: tokens that a window shares with the one before it.

    Returns:
        For each window: its passage, its first token within that passage, and its number of tokens.
    """
    steps = rooms - overlap
    windows = xp.where(lengths > 0, 1 + (xp.maximum(lengths - rooms, 0) + steps - 1) // steps, 0)
    passage = xp.repeat(xp.cumsum(xp.ones_like(lengths)) - 1, windows)
    number = xp.cumsum(xp.ones_like(passage)) - 1 - xp.take(xp.cumsum(windows) - windows, passage)
    first = number * xp.take(steps, passage)
    return passage, first, xp.minimum(xp.take(rooms, passage), xp.take(lengths, passage) - first)


def place(xp: Any, first: Array, count: Array, offset: Array, width: Array) -> tuple[Array, Array]:
    """Put runs of `count` tokens from `first` on into padded rows, starting at column `offset`.

    Returns:
        (rows, width) the token at each position, 0 outside the run; and the mask of the run.
    """
    within = xp.arange(width)[None, :] - offset[:, None]
    mask = (within >= 0) & (within < count[:, None])
    return xp.where(mask, first[:, None] + within, 0), mask
