import json
import math

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import qa
from qa.checkpoints.hub import HubCheckpoint
from qa.checkpoints.hub.config import FAMILIES
from qa.core.errors import InputError
from qa.data.features import prepare
from tests.checkpoints.builders import change_weights, copy_of, shard, update
from tests.layers.checks import softmax
from tests.materials import HEADS, PAIRS, WIDTH, assert_same_arrays, finish, layer_names, start_python, write_checkpoint

SEGMENTS = "transformer/segment_vectors"


def arrays_of(folder):
    return HubCheckpoint(str(folder)).arrays()


def reference(folder, family, ids, segments):
    """Hidden states and span logits of one unpadded row, straight from the checkpoint's file."""
    stored = safetensors.numpy.load_file(folder / "model.safetensors")
    weights = {name.removeprefix(f"{family}."): array.astype(float) for name, array in stored.items()}

    def linear(name, inputs):
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(name, inputs):
        spread = np.sqrt(inputs.var(-1, keepdims=True) + (1e-12 if family == "distilbert" else 1e-5))
        return (inputs - inputs.mean(-1, keepdims=True)) / spread * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    hidden = weights["embeddings.word_embeddings.weight"][ids]
    hidden += weights["embeddings.position_embeddings.weight"][np.arange(len(ids)) + 2 * (family == "roberta")]
    if family != "distilbert":
        hidden += weights["embeddings.token_type_embeddings.weight"][np.multiply(segments, family == "bert")]
    hidden = norm("embeddings.LayerNorm", hidden)
    for layer in range(2):
        *parts, projection, first_norm, expand, contract, second_norm = layer_names(family, layer)
        heads = zip(*(np.split(linear(part, hidden), HEADS, axis=1) for part in parts), strict=True)
        attended = np.hstack([softmax(query @ key.T / math.sqrt(WIDTH / HEADS)) @ value for query, key, value in heads])
        hidden = norm(first_norm, hidden + linear(projection, attended))
        inner = linear(expand, hidden)
        hidden = norm(second_norm, hidden + linear(contract, inner * (1 + np.vectorize(math.erf)(inner / 2**0.5)) / 2))
    return hidden, linear("qa_outputs", hidden)


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_hidden_states_and_logits_match_an_independent_encoder(family, checkpoints):
    reader, pair = qa.Reader.load(checkpoints[family]), ("What is Saturn?", "Saturn is a planet with rings.")
    batch = prepare([pair, PAIRS[0]], reader.tokenizer, reader.settings.search).batch(np.arange(2))
    encoding = reader.tokenizer.pieces.encode(*pair)
    hidden, logits = reference(checkpoints[family], family, encoding.ids, encoding.type_ids)
    np.testing.assert_allclose(reader.network.encode(batch)[0].hidden[0, : len(hidden)], hidden, atol=1e-4)
    outputs = reader.network(batch)
    found = np.stack([outputs[f"{side}_logits"][0, : len(hidden)] for side in ("start", "end")], axis=1)
    np.testing.assert_allclose(found, logits, atol=1e-4)


@pytest.mark.parametrize(
    "like, family, prefix",
    [("bert", "electra", "electra"), ("roberta", "xlm-roberta", "roberta"), ("roberta", "camembert", "roberta")],
)
def test_a_related_family_has_the_same_network(like, family, prefix, checkpoints, tmp_path):
    folder = copy_of(checkpoints[like], tmp_path)
    update(folder / "config.json", model_type=family, embedding_size=WIDTH, tokenizer_class=FAMILIES[like])
    change_weights(folder, lambda weights: {name.replace(like, prefix): each for name, each in weights.items()})
    assert_same_arrays(arrays_of(folder), arrays_of(checkpoints[like]))


def test_shards_give_the_same_weights_and_a_lost_one_is_named(checkpoints, tmp_path):
    folder = shard(copy_of(checkpoints["bert"], tmp_path))
    assert_same_arrays(arrays_of(folder), arrays_of(checkpoints["bert"]))
    (folder / "model-1.safetensors").unlink()
    with pytest.raises(InputError, match="has no model-1.safetensors"):
        arrays_of(folder)
    update(folder / "model.safetensors.index.json", weight_map={"qa_outputs.bias": "../model-0.safetensors"})
    with pytest.raises(InputError, match="another folder"):
        arrays_of(folder)


def test_the_passage_has_a_segment_only_where_network_and_tokenizer_both_have_one(checkpoints, tmp_path):
    first, second = arrays_of(checkpoints["bert"])[SEGMENTS]
    assert not np.array_equal(first, second)
    one_type, no_types = (copy_of(checkpoints["bert"], tmp_path / name) for name in "ab")
    change_weights(one_type, lambda weights: {n: w[:1] if "token_type" in n else w for n, w in weights.items()})
    update(no_types / "tokenizer_config.json", model_input_names=["input_ids", "attention_mask"])
    for folder in (one_type, no_types):
        np.testing.assert_array_equal(arrays_of(folder)[SEGMENTS], [first, first])


def test_bfloat16_weights_load_and_others_do_without_slow_imports(checkpoints, tmp_path):
    folder = copy_of(checkpoints["bert"], tmp_path)
    change_weights(folder, lambda weights: {name: each.astype(ml_dtypes.bfloat16) for name, each in weights.items()})
    assert_same_arrays(arrays_of(folder), arrays_of(checkpoints["bert"]), tolerance=0.01)
    script = """
import sys
from qa.checkpoints.hub import HubCheckpoint
for folder in sys.argv[1:]:
    HubCheckpoint(folder).arrays()
    print([name for name in ("ml_dtypes", "huggingface_hub", "keras", "sentencepiece") if name in sys.modules])
"""
    assert finish(start_python("-c", script, checkpoints["bert"], folder))[0].split() == ["[]", "['ml_dtypes']"]


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"intermediate_size": 8}, r"has the shape \(24, 16\), and config.json implies \(8, 16\)"),
        ({"num_hidden_layers": 3}, "lacks the weight layer.2"),
        ({"num_attention_heads": 5}, "config.json describes no network"),
    ],
)
def test_a_config_that_contradicts_the_weights_is_refused(changes, message, checkpoints, tmp_path):
    folder = copy_of(checkpoints["bert"], tmp_path)
    update(folder / "config.json", **changes)
    with pytest.raises(InputError, match=message):
        arrays_of(folder)


@pytest.mark.parametrize("name", ["config.json", "tokenizer_config.json", "tokenizer.json", "vocab.json", "merges.txt"])
def test_a_damaged_file_is_named(name, checkpoints, tmp_path):
    folder = copy_of(checkpoints["roberta"], tmp_path)
    (folder / name).write_text('{"cut": "off')
    with pytest.raises(InputError, match=f": {name} is damaged"):
        arrays_of(folder)


def test_what_cannot_be_loaded_gets_a_clear_error(tmp_path):
    folder = write_checkpoint(tmp_path / "bare", "bert", head=False)
    with pytest.raises(InputError, match="no question-answering head"):
        qa.Reader.load(folder)
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="damaged"):
        qa.Reader.load(folder)
    (folder / "config.json").write_text(json.dumps({"model_type": "t5"}))
    with pytest.raises(InputError, match="'t5' is not supported"):
        qa.Reader.load(folder)


def test_keeping_every_token_equals_no_dropping(transformer_run):
    reader = qa.Reader.load(transformer_run, keep_tokens=10)
    batch = prepare(PAIRS[:1], reader.tokenizer, reader.settings.search).batch(np.arange(1))
    assert np.sum(qa.Reader.load(transformer_run).network.encode(batch)[0].mask) < batch["mask"].sum() / 2 + 16
    kept = reader.network(batch)["start_logits"]
    reader.network.settings = reader.network.settings.replace(token_dropping=False, cuts=())
    np.testing.assert_allclose(kept, reader.network(batch)["start_logits"], atol=1e-4)
