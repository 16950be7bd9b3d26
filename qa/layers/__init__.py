"""Ordinary Keras layers for reading comprehension, for anybody's model."""

from qa.layers.span_decoder import SpanDecoder

__all__ = ["SpanDecoder"]
