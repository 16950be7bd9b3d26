"""How far our hidden states are from those of Transformers in PyTorch, on a real checkpoint of each family.

python benchmarks/hub_parity.py /path/to/python/with/torch
"""

import json
import sys

import numpy as np
from common import ROOT, report, run_json

CHECKPOINTS = [
    "cross-encoder/ms-marco-MiniLM-L12-v2",
    "distilbert/distilbert-base-cased-distilled-squad",
    "deepset/roberta-base-squad2",
]
PAIR = ("When did the first probe reach the Moon?", (ROOT / "qa/sample/passage.txt").read_text())


def in_pytorch(name: str) -> list[list[float]]:
    import transformers

    inputs = transformers.AutoTokenizer.from_pretrained(name)(*PAIR, return_tensors="pt")
    return transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state[0].tolist()


def in_keras(name: str) -> np.ndarray:
    from qa.checkpoints.sources import open_source
    from qa.data.features import prepare
    from qa.models.networks import build_network

    source = open_source(f"hf://{name}")
    source.fill(network := build_network(source.settings))
    batch = prepare([PAIR], source.tokenizer(), source.settings).batch(np.arange(1))
    return np.asarray(network.encode(batch)[0])[batch["mask"]]


if __name__ == "__main__":
    if sys.argv[1] == "-":
        print(json.dumps([in_pytorch(name) for name in CHECKPOINTS]))
    else:
        for name, expected in zip(CHECKPOINTS, run_json(sys.argv[1], __file__, "-"), strict=True):
            report(checkpoint=name, largest_difference=f"{np.abs(in_keras(name) - expected).max():.1e}")
