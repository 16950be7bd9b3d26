"""The word-level presets: reader settings, and those training settings that differ from the paper's."""

from typing import Any

_TABLE_3 = {"cell": "lstm", "hidden_size": 50, "decoder": "linear", "decoder_size": 300, "dropout": 0.15}

WORD_PRESETS: dict[str, dict[str, Any]] = {
    "baseline": {
        "encoder": "baseline",
        "cell": "gru",
        "hidden_size": 200,
        "decoder": "independent",
        "dropout": 0.15,
        "batch_size": 100,
        "max_gradient_norm": 5.0,
        "decay_rate": 1.0,
        "num_epochs": 10,
    },
    "attention": {"encoder": "attention", **_TABLE_3, "num_epochs": 10},
    "coattention": {"encoder": "coattention", **_TABLE_3, "num_epochs": 10},
    "bidaf": {
        "encoder": "bidaf",
        "cell": "lstm",
        "hidden_size": 100,
        "char_cnn": True,
        "highway_layers": 2,
        "decoder": "bidaf",
        "decoder_size": 100,
        "dropout": 0.2,
        "ema_decay": 0.999,
        "num_epochs": 12,
    },
    "rnet": {
        "encoder": "rnet",
        "cell": "gru",
        "hidden_size": 80,
        "char_cnn": True,
        "highway_layers": 1,
        "match_features": True,
        "self_matching": True,
        "trainable_embeddings": "common",
        "decoder": "pointer",
        "decoder_size": 80,
        "dropout": 0.1,
        "variational_dropout": True,
        "learning_rate": 2e-3,
        "batch_size": 32,
        "max_gradient_norm": 5.0,
        "ema_decay": 0.998,
        "decay_rate": 0.5,
        "num_epochs": 10,
    },
    "logistic": {
        "encoder": "logistic",
        "match_features": True,
        "decoder": "independent",
        "dropout": 0.0,
        "learning_rate": 3e-3,
        "decay_rate": 0.5,
        "decay_steps": 1500,
        "num_epochs": 3,
    },
}
