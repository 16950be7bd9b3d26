"""Window arithmetic, shared by Python and the exported graph; see `qa.core.arrays` for `xp`."""

from qa.core.arrays import Array, ArrayLibrary, indices
from qa.data.types import Windows, columns, with_columns


def cut_windows(xp: ArrayLibrary, lengths: Array, rooms: Array, overlap: int) -> tuple[Array, Array, Array]:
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
    passage = xp.repeat(indices(xp, lengths), windows)
    number = indices(xp, passage) - xp.take(xp.cumsum(windows) - windows, passage)
    first = number * xp.take(steps, passage)
    return passage, first, xp.minimum(xp.take(rooms, passage), xp.take(lengths, passage) - first)


def place(xp: ArrayLibrary, first: Array, count: Array, offset: Array, width: Array) -> tuple[Array, Array]:
    """Put runs of `count` tokens from `first` on into padded rows, starting at column `offset`.

    Returns:
        (rows, width) the token at each position, 0 outside the run; and the mask of the run.
    """
    within = xp.arange(width)[None, :] - offset[:, None]
    mask = (within >= 0) & (within < count[:, None])
    return xp.where(mask, first[:, None] + within, 0), mask


def select(xp: ArrayLibrary, windows: Windows, rows: Array) -> Windows:
    """The windows numbered `rows`."""
    return with_columns(windows, {name: xp.take(array, rows) for name, array in columns(windows).items()})


def reading_order(xp: ArrayLibrary, windows: Windows, lengths: Array) -> Array:
    """Longest first, so that a batch needs little padding; and of one length, a passage's windows side by side."""
    return xp.argsort(xp.array(windows["first"], "int64") - xp.array(lengths, "int64") * 2**32)


def next_rows(xp: ArrayLibrary, order: Array, lengths: Array, done: int | Array, batch_tokens: int) -> Array:
    """The windows of the next batch, after the first `done` of `order`: as many as fit `batch_tokens`."""
    return order[done : done + xp.maximum(batch_tokens // lengths[order[done]], 1)]
