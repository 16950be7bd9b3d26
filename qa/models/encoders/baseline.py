"""The CS224n starter's encoder."""

from qa.models.encoders.attention import AttentionEncoder
from qa.models.encoders.registry import register_encoder


@register_encoder("baseline")
class BaselineEncoder(AttentionEncoder):
    """One BiRNN reads both texts; dot-product attention; a ReLU layer mixes the passage with what it attends to."""

    activation = "relu"
