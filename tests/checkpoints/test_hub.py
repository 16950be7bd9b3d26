import json
import math
import shutil

import numpy as np
import pytest
import safetensors.numpy

import qa
from qa.core.errors import InputError
from qa.data.features import prepare
from tests.layers.checks import softmax
from tests.materials import HEADS, PAIRS, WIDTH, layer_names, write_checkpoint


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


def test_a_hub_name_is_fetched_through_huggingface_hub(checkpoints, monkeypatch):
    folders = {"someone/bert-squad2": str(checkpoints["bert"]), "someone/bert-squad": str(checkpoints["bert"])}
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: folders[name])
    assert [qa.Reader.load(f"hf://{name}").scoring.threshold for name in folders] == [0.0, None]


def test_a_model_card_can_say_that_a_checkpoint_abstains(checkpoints, tmp_path):
    folder = shutil.copytree(checkpoints["bert"], tmp_path / "copy")
    (folder / "README.md").write_text("---\ndatasets:\n- other\n- rajpurkar/squad_v2\n---\n")
    assert qa.Reader.load(folder).scoring.threshold == 0
    (folder / "README.md").write_text("---\ndatasets:\n- squad\n---\nUnlike models of SQuAD v2, it always answers.")
    assert qa.Reader.load(folder).scoring.threshold is None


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
