"""Ordinary Keras layers for reading comprehension, for anybody's model."""

from qa.core.frameworks import import_keras

import_keras()

from qa.layers.attention_pooling import AttentionPooling
from qa.layers.bi_attention import BiAttention
from qa.layers.char_cnn import CharCNN
from qa.layers.coattention import Coattention
from qa.layers.convolution_block import ConvolutionBlock
from qa.layers.dot_product_attention import DotProductAttention
from qa.layers.feed_forward import FeedForward
from qa.layers.highway_layer import HighwayLayer
from qa.layers.match_features import MatchFeatures
from qa.layers.recurrent import Recurrent
from qa.layers.self_attention import SelfAttention
from qa.layers.self_matching import SelfMatching
from qa.layers.span_decoder import SpanDecoder
from qa.layers.token_dropping import TokenDropping
from qa.layers.window_counts import WindowCounts
from qa.layers.word_embedding import WordEmbedding
from qa.layers.word_shapes import WordShapes

__all__ = [
    "AttentionPooling",
    "BiAttention",
    "CharCNN",
    "Coattention",
    "ConvolutionBlock",
    "DotProductAttention",
    "FeedForward",
    "HighwayLayer",
    "MatchFeatures",
    "Recurrent",
    "SelfAttention",
    "SelfMatching",
    "SpanDecoder",
    "TokenDropping",
    "WindowCounts",
    "WordEmbedding",
    "WordShapes",
]
