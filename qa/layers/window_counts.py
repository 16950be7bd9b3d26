"""How often something occurs to the left and to the right of each word."""

from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor
from qa.layers.sequences import shift, zero_padding


@keras.saving.register_keras_serializable(package="spanqa")
class WindowCounts(keras.layers.Layer):
    """Sums each feature over the words just before and just after a position, leaving the position itself out.

    Args:
        widths: the sizes of the windows, in words.

    Shapes:
        [B, T, K] -> [B, T, 2 * len(widths) * K]: for each width, the K left sums and then the K right sums

    Example:
        nearby = WindowCounts((1, 5))(matches)
    """

    def __init__(self, widths: tuple[int, ...] = (1, 2, 4, 8, 16), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widths = tuple(widths)
        self.supports_masking = True

    def call(self, features: Tensor, mask: Tensor | None = None) -> Tensor:
        features = ops.cast(zero_padding(features, mask), "float32")  # half precision cannot count far
        running = ops.cumsum(features, axis=1)  # [B, T, K]
        before, after = running - features, running[:, -1:] - running  # [B, T, K] each
        sums = [side for n in self.widths for side in (before - shift(before, -n), after - shift(after, n))]
        return ops.cast(ops.concatenate(sums, axis=-1), self.compute_dtype)

    def compute_output_shape(self, features_shape: Any) -> Any:
        return (*features_shape[:2], 2 * len(self.widths) * features_shape[2])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "widths": self.widths}
