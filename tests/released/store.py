"""Store small runs as this version writes them, with their data and answers: python -m tests.released.store

Run it once for each release. test_released.py opens every archive of this folder, so none is ever rewritten.
"""

import contextlib
import dataclasses
import importlib.metadata
import json
import shutil
import tempfile
import zipfile
from pathlib import Path

import qa
from experiments.prune import prune
from tests.materials import DATA, PAIRS, TRAIN, write_checkpoint, write_glove

STEPS = 4
WORD = {"glove_path": "glove.txt", "hidden_size": 4, "decoder_size": 4}
RUNS = {
    **{model: {"model": model, **WORD} for model in ("logistic", "baseline", "attention", "coattention", "bidaf")},
    "rnet": {"model": "rnet", "optimizer": "muon", "batch_norm": True, **WORD},
    "two_hop": {"model": "rnet", "encoder": "rnet_two_hop", **WORD},
    "convolutional": {"model": "rnet", "encoder": "convolutional", "decoder": "linear_mixed", **WORD},
    "minilm": {"model": "minilm", "init_from": "start"},
    "pruned": {"init_from": "smaller"},
}


def store(archive):
    paths = {flag: shutil.copy(path, Path(path).name) for flag, path in DATA.items()}
    write_glove(Path("glove.txt"))
    write_checkpoint(Path("start"), "bert", head=False, layers=3)
    write_checkpoint(Path("larger"), "bert")
    prune("larger", TRAIN[:48], {0.3: Path("smaller")})
    for name, settings in RUNS.items():
        reader = qa.Reader.load(qa.train(name, max_steps=STEPS, batch_size=8, **paths, **settings), precision="float32")
        best = [dataclasses.asdict(answers[0]) for answers in reader.answer_all(PAIRS[:4])]
        archive.writestr(f"{name}.answers.json", json.dumps({"pairs": PAIRS[:4], "best": best}))
        for pattern in ("flags.json", "metrics.jsonl", "checkpoints/*", "best_checkpoint/*"):
            for path in Path(name).glob(pattern):
                archive.write(path)
    for path in paths.values():
        archive.write(path)


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"{importlib.metadata.version('spanqa')}.zip")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        zipfile.ZipFile(target, "x", zipfile.ZIP_DEFLATED) as archive,
    ):
        store(archive)
