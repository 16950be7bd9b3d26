"""Encoders: the part of a word-level network where the passage meets the question."""

from qa.models.encoders import attention, baseline, bidaf, coattention, convolutional, logistic, rnet, rnet_two_hop  # noqa: F401
from qa.models.encoders.encoder import Encoder, Texts
from qa.models.encoders.registry import ENCODERS, find_encoder, register_encoder

__all__ = ["ENCODERS", "Encoder", "Texts", "find_encoder", "register_encoder"]
