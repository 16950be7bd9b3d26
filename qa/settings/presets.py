"""Named sets of defaults. A flag overrides any of them."""

from qa.core.errors import InputError
from qa.settings.base import Values
from qa.settings.word_presets import WORD_PRESETS

_PRETRAINED: Values = {
    "encoder": "transformer",
    "schedule": "linear",
    "batch_size": 32,
    "num_epochs": 2,
    "max_gradient_norm": 1.0,
    "weight_decay": 0.01,
    "wrong_passages": 0.1,
    "patience": 0,
    "eval_every": 1000,
    "save_every": 200,
}

PRESETS: dict[str, Values] = {
    **WORD_PRESETS,
    "transformer": {**_PRETRAINED, "learning_rate": 4e-5},  # any checkpoint, through --init_from
    "minilm": {
        **_PRETRAINED,
        "init_from": "hf://cross-encoder/ms-marco-MiniLM-L12-v2",
        "token_dropping": True,
        "window_overlap": 1 / 6,
        "dropout": 0.0,
        "learning_rate": 1.2e-4,
    },
}

# For a reader that already answers, on a set that may be small. By the kind of reader.
_GENTLE: Values = {"schedule": "linear", "batch_size": 16, "num_epochs": 3, "patience": 0, "wrong_passages": 0.1}
FINE_TUNING: dict[str, Values] = {
    "word": {**_GENTLE, "learning_rate": 5e-4},
    "transformer": {
        **_GENTLE,
        "learning_rate": 5e-5,
        "max_gradient_norm": 1.0,
        "weight_decay": 0.01,
        "save_every": 200,
    },
}


def preset(name: str) -> Values:
    if name not in PRESETS:
        raise InputError(f"--model must be one of {', '.join(PRESETS)}, not {name!r}.")
    return {"model": name, **PRESETS[name]}
