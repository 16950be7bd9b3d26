import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import qa
from qa.checkpoints.quantization import dequantized, quantized
from qa.core.arrays import IMPOSSIBLE
from qa.core.errors import InputError
from qa.data.features import prepare
from qa.models import networks
from qa.reading import engine, graph, keras_engine
from qa.reading.int8_engine import Int8Engine, start_session
from qa.settings import LayerSize, TransformerSettings
from tests.materials import PAIRS, finish, start_python

STALE = "The shipped graphs are stale. Run: python -m qa.export.engine_graphs"


def random_network(reader, **shape):
    """A transformer of any shape for the reader's tokenizer, and a batch for it."""
    settings = TransformerSettings(vocabulary_size=reader.settings.network.vocabulary_size, **shape)
    network, random = networks.build_network(settings), np.random.default_rng(0)
    for weight in network.weights:
        spread = weight.shape[0] ** -0.5 if weight.name == "kernel" else 0.3
        weight.assign(random.normal(weight.name == "gamma", spread, weight.shape).astype("float32"))
    batch = prepare(PAIRS[::6], reader.tokenizer, reader.settings.search).batch(np.arange(5))
    return settings, network, networks.values(networks.by_name(network.weights)), batch


@pytest.mark.parametrize(
    "shape",
    [
        {"hidden_size": 24, "heads": 3, "inner_size": 40, "layers": 2, "activation": "relu", "epsilon": 0.01},
        {"hidden_size": 12, "heads": 2, "inner_size": 8, "layers": 1, "narrow_embedding": 6},
        {"hidden_size": 20, "heads": 4, "inner_size": 28, "layers": 4, "token_dropping": True, "keep_tokens": 0.8},
        {"hidden_size": 12, "heads": 3, "inner_size": 8, "layers": 2, "pruned": (LayerSize(2, 5), LayerSize(1, 8))},
    ],
)
def test_the_shipped_graphs_compute_what_the_keras_layers_do(shape, transformer_reader):
    settings, network, arrays, batch = random_network(transformer_reader, **shape)
    exact = Int8Engine(settings, arrays)
    exact._session = start_session(graph.build_graph(settings, arrays, int8=False))
    for name, found in exact(batch).items():
        np.testing.assert_allclose(found, network(batch)[name], atol=2e-4, err_msg=STALE)


@pytest.mark.slow
def test_tracing_again_gives_the_shipped_graphs():
    from qa.export.engine_graphs import trace_stages

    traced = {name: sorted(node.op_type for node in model.graph.node) for name, model in trace_stages().items()}
    shipped = {
        path.stem: sorted(node.op_type for node in graph._stage(path.stem).node) for path in graph.GRAPHS.iterdir()
    }
    assert traced == shipped, STALE


@pytest.mark.parametrize("stored", [dict, quantized])
def test_int8_is_close_to_float32_whichever_way_the_weights_are_stored(stored, transformer_reader):
    settings, network, arrays, batch = random_network(
        transformer_reader, hidden_size=128, heads=4, inner_size=128, layers=2
    )
    found, expected = Int8Engine(settings, stored(arrays))(batch)["end_logits"], network(batch)["end_logits"].numpy()
    real = expected > IMPOSSIBLE
    assert 0 < np.abs(found - expected)[real].mean() < 0.05 * expected[real].std()


def test_kernels_stay_small_enough_for_avx2():
    kernel = np.arange(-127, 128, dtype=np.int8)[:, None]
    whole, scales = graph._int8_kernel({"k": kernel, "k.scales": np.float32([[1]])}, "k")
    assert np.array_equal(whole, np.rint(kernel / 2)) and scales == 2 and 2 * 255 * int(np.abs(whole).max()) < 2**15


def test_int8_storage_keeps_every_kernel(transformer_reader, tmp_path):
    settings, _, arrays, _ = random_network(transformer_reader, hidden_size=128, heads=4, inner_size=128, layers=1)
    reader_settings = transformer_reader.settings.replace(network=settings)
    qa.Reader(reader_settings, transformer_reader.tokenizer, Int8Engine(settings, arrays)).save(tmp_path, int8=True)
    stored = qa.Reader.load(tmp_path).engine.arrays()
    assert sum(array.dtype == np.int8 for array in stored.values()) == 5
    for path, array in dequantized(stored).items():
        np.testing.assert_allclose(array, arrays[path], atol=np.abs(arrays[path]).max() / 250, err_msg=path)


def test_the_default_precision(transformer_run, word_run, monkeypatch):
    assert [qa.Reader.load(run).engine.precision for run in (transformer_run, word_run)] == ["int8", "float32"]
    with pytest.raises(InputError, match="int8 is for transformers"):
        qa.Reader.load(word_run, precision="int8")
    monkeypatch.setattr(engine, "may_have_gpu", lambda: True)
    monkeypatch.setattr(keras_engine, "has_gpu", lambda: True)
    on_gpu = qa.Reader.load(transformer_run).engine
    assert on_gpu.precision == "float32" and on_gpu.batch_tokens >= 64 * 384


def test_loading_a_reader_takes_gpu_memory_only_as_it_is_needed(word_run, monkeypatch):
    growing = {}
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: ["first", "second"] * (kind == "GPU"))
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", growing.__setitem__)
    qa.Reader.load(word_run)
    assert growing == {"first": True, "second": True}


def test_settings_that_contradict_the_weights_are_refused(transformer_reader, tmp_path):
    transformer_reader.save(tmp_path)
    manifest = json.loads((tmp_path / "reader.json").read_text())
    for change, message in [({"layers": 4}, "do not fit"), ({"activation": "os.system"}, "damaged: activation must")]:
        changed = manifest["settings"] | {"network": manifest["settings"]["network"] | change}
        (tmp_path / "reader.json").write_text(json.dumps(manifest | {"settings": changed}))
        with pytest.raises(InputError, match=message):
            qa.Reader.load(tmp_path)


def test_an_answer_is_the_same_alone_in_a_batch_and_on_eight_threads(bundled_reader):
    with ThreadPoolExecutor(8) as pool:
        alone = list(pool.map(lambda pair: bundled_reader.answer(*pair)[0], PAIRS))
    for one, (in_batch,) in zip(alone, bundled_reader.answer_all(PAIRS), strict=True):
        assert (one.start, one.end, one.score) == (
            in_batch.start,
            in_batch.end,
            pytest.approx(in_batch.score, abs=1e-5),
        )


def test_a_reader_can_be_pickled(reader):
    pairs = [*PAIRS[:3], ("Which mark?", "The mark [SEP] or </s> is text.")]
    assert pickle.loads(pickle.dumps(reader)).answer_all(pairs, 2) == reader.answer_all(pairs, 2)


FORKS = """
import multiprocessing, sys
import qa

def work(_):
    try:
        return reader.answer_all(pairs) == expected
    except qa.InputError as error:
        return str(error)

reader, pairs = qa.Reader.load(sys.argv[1]), [("Where is it?", "It is in Oslo."), ("When?", "In 1959.")] * 3
expected = reader.answer_all(pairs)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(work, [0]).get(120), "tensorflow" in sys.modules)
"""


def test_a_forked_worker_gives_the_same_answers_without_tensorflow(transformer_run):
    assert finish(start_python("-c", FORKS, transformer_run))[0] == "True False\n"


def test_a_keras_engine_refuses_to_run_after_a_fork(word_run):
    assert "'spawn'" in finish(start_python("-c", FORKS, word_run))[0]
