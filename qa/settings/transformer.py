"""The settings of a transformer, and the order of its stages."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from qa.core.errors import InputError
from qa.settings.base import Settings, setting

ACTIVATIONS = ("gelu", "relu")


@dataclass(frozen=True)
class Cut(Settings):
    """After the attention of `layer` (from 1), `fraction` of the tokens go on, and `extra` more.

    Cutting there spares the dropped tokens the feed-forward, which is the costlier half of that layer.
    """

    layer: int = setting(1, least=1)
    fraction: float = setting(1.0, most=1)
    extra: int = setting(0)


@dataclass(frozen=True)
class LayerSize(Settings):
    """How many attention heads and feed-forward units one layer has."""

    heads: int = setting(12, least=1)
    inner_size: int = setting(3072, least=1)


class Stage(NamedTuple):
    """One step on the way up. Its weights are under "transformer/" and its `name`."""

    kind: Literal["widening", "attention", "cut", "feed_forward"]
    number: int

    @property
    def name(self) -> str:
        return f"{self.kind}{self.number}"


@dataclass(frozen=True)
class TransformerSettings(Settings):
    """What `TransformerNetwork` is built from. The shape comes from a checkpoint; the defaults are BERT-base's."""

    encoder: str = setting("transformer", "The encoder.", choices=("transformer",), fixed=True)
    hidden_size: int = setting(768, "The width of the hidden states.", least=1, fixed=True)
    dropout: float = setting(0.1, "The fraction of units dropped in training.", most=0.99)
    token_dropping: bool = setting(False, "Drop unlikely tokens between layers.", fixed=True)
    keep_tokens: float = setting(
        1.0, "Scales how many tokens survive dropping: lower is faster, higher more accurate.", least=0.5, most=10
    )

    layers: int = setting(12, least=1, most=100)
    heads: int = setting(12, least=1)
    inner_size: int = setting(3072, least=1)
    activation: str = setting("gelu", choices=ACTIVATIONS)
    epsilon: float = setting(1e-12)
    positions: int = setting(512, least=1)
    vocabulary_size: int = setting(0)
    narrow_embedding: int = setting(0)  # the width of the embeddings, if a dense layer widens them, as in ELECTRA-small
    cuts: tuple[Cut, ...] = ()  # as trained, at `keep_tokens=1`; the usual ones if `token_dropping` comes without any
    pruned: tuple[LayerSize, ...] = ()  # what is left of `heads` and `inner_size` in each layer; empty if all is

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.token_dropping and not self.cuts:
            object.__setattr__(self, "cuts", usual_cuts(self.layers))
        places = [cut.layer for cut in self.cuts]
        if places != sorted(set(places)) or (places and (places[-1] > self.layers or not self.token_dropping)):
            raise InputError(f"cuts need token_dropping, and rising layers from 1 to {self.layers}, not {places}.")
        if self.hidden_size % self.heads:
            raise InputError(f"{self.heads} heads do not divide a width of {self.hidden_size}.")
        if self.pruned and len(self.pruned) != self.layers:
            raise InputError(f"pruned must give the sizes of {self.layers} layers, not of {len(self.pruned)}.")

    @property
    def head_size(self) -> int:
        return self.hidden_size // self.heads

    @property
    def layer_sizes(self) -> tuple[LayerSize, ...]:
        return self.pruned or (LayerSize(self.heads, self.inner_size),) * self.layers

    @property
    def embedding_width(self) -> int:
        return self.narrow_embedding or self.hidden_size

    def scaled_cuts(self) -> list[Cut]:
        """The cuts under `keep_tokens`, which scales what is left after each."""
        scaled, scale = [], self.keep_tokens
        for cut in self.cuts:
            wanted = cut.fraction * scale
            scale = max(wanted, 1)  # what this cut cannot give is left to the next
            scaled.append(Cut(cut.layer, min(wanted, 1), round(cut.extra * self.keep_tokens)))
        return scaled

    def stages(self) -> list[Stage]:
        """What lies between the embedding and the decoder. The Keras network and the int8 engine both follow this."""
        cut_after = {cut.layer - 1: number for number, cut in enumerate(self.cuts)}
        stages = [Stage("widening", 0)] if self.narrow_embedding else []
        for layer in range(self.layers):
            stages.append(Stage("attention", layer))
            if layer in cut_after:
                stages.append(Stage("cut", cut_after[layer]))
            stages.append(Stage("feed_forward", layer))
        return stages


def usual_cuts(layers: int) -> tuple[Cut, ...]:
    """Three cuts, which in twelve layers come after the third, the fifth and the eighth."""
    cuts, layer = [], 0
    for height, fraction, extra in ((3 / 12, 0.62, 10), (5 / 12, 0.48, 12), (8 / 12, 0.4, 16))[:layers]:
        layer = max(round(height * layers), layer + 1)
        cuts.append(Cut(layer, fraction, extra))
    return tuple(cuts)
