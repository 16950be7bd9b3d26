"""Small data, word vectors and transformer checkpoints, all made from the bundled sample."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors.numpy
import tokenizers

import qa
from qa.data import load_examples
from qa.data.tokenizers.words import split_words
from qa.data.vectors import write_vectors

ROOT = Path(__file__).parents[1]
SAMPLE = Path(qa.__file__).with_name("sample")
DATA = {"train_path": str(SAMPLE / "train.json"), "dev_path": str(SAMPLE / "dev.json")}
TRAIN, DEV = (load_examples(path) for path in DATA.values())
PAIRS = [(example.question, example.context) for example in DEV]
TEXTS = list(dict.fromkeys(text for example in TRAIN + DEV for text in (example.question, example.context)))
TINY_WORD = {"model": "logistic", "decoder": "independent", "hidden_size": 8, "dropout": 0.1, "batch_size": 32}
WIDTH, HEADS = 16, 2
AWKWARD_TEXTS = [
    "The cafe\u0301 on the Champs-Élysées costs 1,250.50\u00a0€, “more or less”.",
    "Η Αθήνα είναι η πρωτεύουσα 😀👩\u200d🔬 of Greece\u200b.",
    "Help\nSee (https://a-b.example/x?y=1), it@a.example, 2.3.1 or 10:30.\n \nEnd",
    "東京は首都です。",
    "हिन्दी भारत की भाषा है।",
    "a\r\n\r\n  b\t\tc \n d's [SEP] <s> \x07 İstanbul ﬁve  ",
    "\u0301 e\u0301\u0323x \u0301\u0301 " + "z" * 120,
]


def write_glove(path):
    words = [*sorted({word.lower() for text in TEXTS for word in split_words(text)}), "zeppelin"]
    write_vectors(path, words, np.random.default_rng(0).normal(0, 0.5, (len(words), 8)).astype("float32"))
    return path


def word_pieces(lowercase):
    """Every character, each repeated word, and the other words in parts. A trained vocabulary would break its ties at
    random, and so differ from run to run."""
    blank = tokenizers.BertWordPieceTokenizer(lowercase=lowercase)
    split = (blank.pre_tokenizer.pre_tokenize_str(blank.normalizer.normalize_str(text)) for text in TEXTS)
    counts = Counter(word for words in split for word, _ in words)
    pieces = {mark + character for word in counts for character in word for mark in ("", "##")}
    for word, count in counts.items():
        pieces |= {word} if count > 1 or len(word) <= 4 else {word[:4], "##" + word[4:]}
    ordered = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]
    return tokenizers.BertWordPieceTokenizer({piece: number for number, piece in enumerate(ordered)})


def write_checkpoint(folder, family, head=True, layers=2):
    """A checkpoint with random weights, under the names that Transformers gives them."""
    folder.mkdir(parents=True)
    if family == "roberta":
        pieces = tokenizers.ByteLevelBPETokenizer()
        pieces.train_from_iterator(TEXTS, 600, show_progress=False, special_tokens=["<s>", "<pad>", "</s>"])
    else:
        pieces = word_pieces(lowercase=family == "bert")
    pieces.save_model(str(folder))
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": family == "bert"}))

    if family == "distilbert":
        config = {"dim": WIDTH, "hidden_dim": 24, "n_layers": layers, "n_heads": HEADS, "activation": "gelu"}
    else:
        config = {"hidden_size": WIDTH, "intermediate_size": 24, "num_hidden_layers": layers}
        config |= {"num_attention_heads": HEADS, "layer_norm_eps": 1e-5, "pad_token_id": int(family == "roberta")}
    (folder / "config.json").write_text(json.dumps({"model_type": family, **config}))

    shapes = {"embeddings.word_embeddings": (pieces.get_vocab_size(), WIDTH), "embeddings.LayerNorm": (WIDTH,)}
    shapes["embeddings.position_embeddings"] = (130, WIDTH)
    if family != "distilbert":
        shapes["embeddings.token_type_embeddings"] = (2 if family == "bert" else 1, WIDTH)
    sizes = [(WIDTH, WIDTH)] * 4 + [(WIDTH,), (24, WIDTH), (WIDTH, 24), (WIDTH,)]
    for layer in range(layers):
        shapes |= dict(zip(layer_names(family, layer), sizes, strict=True))
    shapes = {f"{family}.{name}": shape for name, shape in shapes.items()} | (
        {"qa_outputs": (2, WIDTH)} if head else {}
    )
    random, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(len(shape) == 1, 0.2, shape).astype("float32")
        if not name.endswith("_embeddings"):
            weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype("float32")
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    return folder


def layer_names(family, layer):
    """Query, key, value, their projection and its norm; then the two feed-forward layers and their norm."""
    if family == "distilbert":
        names = [f"attention.{part}_lin" for part in ("q", "k", "v", "out")]
        names += ["sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"]
        return [f"transformer.layer.{layer}.{name}" for name in names]
    names = [f"attention.self.{part}" for part in ("query", "key", "value")]
    names += ["attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense"]
    return [f"encoder.layer.{layer}.{name}" for name in [*names, "output.LayerNorm"]]


def newest_checkpoint(run):
    arrays = safetensors.numpy.load_file(max((run / "checkpoints").glob("step-*.safetensors")))
    return {name: array for name, array in arrays.items() if name not in ("seconds", "checksum")}


def assert_same_arrays(found, expected, tolerance=0.0):
    assert found.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], rtol=0, atol=tolerance, err_msg=name)


def as_flags(settings):
    return [f"--{name}={value}" for name, value in settings.items()]


def start_python(*arguments, environment=None, **options):
    """Another Python process, which imports this checkout."""
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **(environment or {})}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *map(str, arguments)], env=environment, **pipes | options)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors
