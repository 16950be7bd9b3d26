"""The settings of a word network."""

from dataclasses import dataclass
from functools import partial

from qa.settings.base import Settings, setting

architecture = partial(setting, fixed=True)  # the weights depend on it


@dataclass(frozen=True)
class WordSettings(Settings):
    """What `WordNetwork` and its encoder are built from. The defaults are the paper's."""

    encoder: str = architecture("coattention", "The encoder, by its registered name.")
    decoder: str = architecture(
        "linear",
        "How start and end are scored.",
        choices=("independent", "linear", "linear_mixed", "bidaf", "pointer", "whole_span"),
    )
    cell: str = architecture("lstm", "The recurrent cell.", choices=("lstm", "gru"))
    hidden_size: int = architecture(50, "The encoder's state size.", least=1)
    decoder_size: int = architecture(300, "The decoder's state size, or the longest span of whole_span.", least=1)
    embedding_size: int = architecture(100, "The size of the word vectors; follows --glove_path.", least=1)
    char_cnn: bool = architecture(False, "Add a character convolution to each word's vector.")
    highway_layers: int = architecture(0, "Highway layers over the embeddings.")
    match_features: bool = architecture(False, "Tell each passage word whether the question holds it.")
    self_matching: bool = architecture(False, "Add gated self-attention over the passage.")
    learned_attention: bool = architecture(False, "Learn W in softmax(P W Q^T), in place of the identity.")
    batch_norm: bool = architecture(False, "Normalise the output of the encoder's dense layer.")
    trainable_embeddings: str = architecture(
        "none",
        "Which word vectors to train; 'common' is those of the commonest question words.",
        choices=("none", "common", "all"),
    )
    inside_weight: float = architecture(0.0, "Weight of a head that scores each word as inside the answer.")
    embeddings_on_cpu: bool = setting(False, "Keep the word vectors and their lookup on the CPU.")
    dropout: float = setting(0.15, "The fraction of units dropped in training.", most=0.99)
    variational_dropout: bool = setting(False, "Drop the same units at every position.")

    vocabulary_size: int = setting(0)
    tuned_words: int = setting(3)  # the vectors of the first so many ids are trained
