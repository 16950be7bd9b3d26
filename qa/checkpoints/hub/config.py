"""`config.json`: which network a checkpoint is, and whether `TransformerNetwork` computes the same."""

from typing import NamedTuple

from qa.checkpoints.hub.files import Folder
from qa.core.errors import InputError
from qa.settings import TransformerSettings
from qa.settings.transformer import ACTIVATIONS

FAMILIES = {  # each `model_type`, and the tokenizer that it has unless it names another
    "bert": "BertTokenizer",
    "distilbert": "DistilBertTokenizer",
    "electra": "ElectraTokenizer",
    "roberta": "RobertaTokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
    "camembert": "CamembertTokenizer",
}
ROBERTAS = ("roberta", "xlm-roberta", "camembert")
DISTILBERT_SETTINGS = {  # and BERT's names for the same
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "activation": "hidden_act",
}
UNSUPPORTED = {
    "is_decoder": "a decoder",
    "pruned_heads": "a network with pruned heads",
    "quantization_config": "a quantised checkpoint",
    "auto_map": "a network that brings its own code",
}


class Config(NamedTuple):
    network: TransformerSettings  # but for the lengths of its tables, which the weights tell
    first_position: int  # the row of the position table that the first token gets
    has_segments: bool
    tokenizer_class: str


def read_config(folder: Folder) -> Config:
    with folder.reading("config.json"):
        config = folder.json("config.json")
        family = config.get("model_type")
        if family == "distilbert":
            config = {DISTILBERT_SETTINGS.get(name, name): value for name, value in config.items()}
            config["layer_norm_eps"] = 1e-12  # it is not a setting there
        _check_supported(folder, config)
        embedding_size = config.get("embedding_size", 128) if family == "electra" else config["hidden_size"]
        try:
            network = TransformerSettings(
                hidden_size=config["hidden_size"],
                layers=config["num_hidden_layers"],
                heads=config["num_attention_heads"],
                inner_size=config["intermediate_size"],
                activation=config.get("hidden_act", "gelu"),
                epsilon=config.get("layer_norm_eps", 1e-12),
                narrow_embedding=0 if embedding_size == config["hidden_size"] else embedding_size,
            )
        except InputError as error:
            raise folder.error(f"config.json describes no network: {error}") from error
        return Config(
            network,
            first_position=int(config.get("pad_token_id", 1)) + 1 if family in ROBERTAS else 0,
            has_segments=family != "distilbert",
            tokenizer_class=config.get("tokenizer_class") or FAMILIES[config["model_type"]],
        )


def _check_supported(folder: Folder, config: dict) -> None:
    for name, found, supported in (
        ("architecture", config.get("model_type"), tuple(FAMILIES)),
        ("activation", config.get("hidden_act", "gelu"), ACTIVATIONS),
        ("position embedding", config.get("position_embedding_type") or "absolute", ("absolute",)),
    ):
        if found not in supported:
            raise folder.error(f"the {name} {found!r} is not supported, only {', '.join(supported)}.")
    for key, what in UNSUPPORTED.items():
        if config.get(key):
            raise folder.error(f"{what} is not supported, and config.json sets {key}.")
