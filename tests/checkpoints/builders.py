"""Variants of the checkpoints that `tests.materials` writes."""

import json
import shutil

import safetensors.numpy
import sentencepiece

from tests.materials import TEXTS


def copy_of(folder, parent):
    return shutil.copytree(folder, parent / "copy")


def update(path, **values):
    path.write_text(json.dumps((json.loads(path.read_bytes()) if path.exists() else {}) | values))


def change_weights(folder, change):
    path = folder / "model.safetensors"
    safetensors.numpy.save_file(change(safetensors.numpy.load(path.read_bytes())), path)


def shard(folder):
    weights = safetensors.numpy.load((folder / "model.safetensors").read_bytes())
    files = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for file in set(files.values()):
        safetensors.numpy.save_file({name: weights[name] for name in files if files[name] == file}, folder / file)
    update(folder / "model.safetensors.index.json", weight_map=files)
    (folder / "model.safetensors").unlink()
    return folder


def write_sentence_pieces(folder):
    """Give a checkpoint a SentencePiece model, and return SentencePiece's own tokenizer for it."""
    path = folder / "sentencepiece.bpe.model"
    with path.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS), model_writer=file, vocab_size=300, minloglevel=2, num_threads=1
        )
    return sentencepiece.SentencePieceProcessor(model_file=str(path))
