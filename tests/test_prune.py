"""experiments/prune.py"""

import numpy as np
import prune
import pytest

import qa
from qa.data.features import prepare
from qa.models import networks
from qa.reading.keras_engine import KerasEngine
from qa.settings import LayerSize
from tests.materials import DATA, PAIRS, TRAIN


def test_a_head_that_repeats_another_goes_first_and_the_other_takes_over():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(500, 6))
    inputs[:, 4:] = 2 * inputs[:, :2] + 1
    half = prune.Half("attention0", random.normal(size=(7, 3)), head_size=2)
    half.observe(inputs, np.ones(500), rows=1)
    first, second = half.removals()
    assert first.inputs.tolist() in ([0, 1], [4, 5]) and first.harm < second.harm / 10

    path = "transformer/attention0/"
    arrays = {f"{path}query_key_value/kernel": np.arange(18)[None], f"{path}query_key_value/bias": np.arange(18)}
    left, kept = half.cut_down(arrays, [first]), np.delete(np.arange(6), first.inputs)
    assert left[f"{path}query_key_value/bias"].tolist() == [*kept, *kept + 6, *kept + 12]
    outputs = inputs[:, kept] @ left[f"{path}residual/dense/kernel"] + left[f"{path}residual/dense/bias"]
    wanted = inputs @ half.weights[:-1] + half.weights[-1]
    assert np.std(outputs - wanted) < 0.05 * np.std(wanted)


@pytest.mark.slow
def test_idle_parts_go_without_changing_the_logits_and_the_result_trains(transformer_reader, tmp_path):
    shape = {"hidden_size": 8, "heads": 2, "inner_size": 32, "layers": 2, "token_dropping": False, "cuts": ()}
    settings, random = transformer_reader.settings.replace(**shape, keep_tokens=1), np.random.default_rng(0)
    network = networks.build_network(settings.network)
    for weight in network.weights:
        weight.assign(random.normal(weight.name == "gamma", 0.3, weight.shape).astype("float32"))
    for layer, idle in ((network.attentions[1], slice(0, 4)), (network.feed_forwards[0], slice(0, None, 2))):
        kernel = layer.residual.dense.kernel.numpy()
        kernel[idle] = 0
        layer.residual.dense.kernel.assign(kernel)
    whole = qa.Reader(settings, transformer_reader.tokenizer, KerasEngine(network), transformer_reader.scoring)
    whole.save(tmp_path / "whole")

    prune.prune(str(tmp_path / "whole"), TRAIN[:48], {0.3: tmp_path / "pruned"})
    pruned = qa.Reader.load(tmp_path / "pruned", precision="float32")
    assert pruned.settings.network.pruned == (LayerSize(2, 16), LayerSize(1, 32))
    batch = prepare(PAIRS[:4], whole.tokenizer, settings.search).batch(np.arange(4))
    np.testing.assert_allclose(pruned.engine(batch)["start_logits"], whole.engine(batch)["start_logits"], atol=1e-3)

    trained = qa.Reader.load(qa.train(tmp_path / "run", init_from=tmp_path / "pruned", max_steps=1, **DATA))
    assert trained.settings.network.pruned == pruned.settings.network.pruned and trained.answer_all(PAIRS[:1])
