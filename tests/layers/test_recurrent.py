"""Every path of `Recurrent` computes what Keras's own layers compute."""

import contextlib
import os
import subprocess
import sys
import threading
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from qa.core.errors import InputError
from qa.layers.kernels import cpu_recurrence
from qa.layers.recurrent import CELLS, Recurrent, portable

WIDTH, UNITS = 3, 5
SIGNATURE = [tf.TensorSpec([None, None, WIDTH]), tf.TensorSpec([None, None], tf.bool)]
HAS_GPU = bool(tf.config.list_physical_devices("GPU"))
# Keras's own recurrent layers, the reference here, warn when they are given a mask.
pytestmark = pytest.mark.filterwarnings("ignore:Layer .* .of type (LSTM|GRU|Bidirectional). was passed")
PATHS = {"default": contextlib.nullcontext, "portable": portable}


def make_layer(cell="lstm", bidirectional=True, **kwargs):
    layer = Recurrent(UNITS, cell, bidirectional, **kwargs)
    layer.build((None, None, WIDTH))
    random = np.random.default_rng(0)
    layer.set_weights([random.normal(0, 0.4, weight.shape) for weight in layer.weights])
    return layer


def make_stock(layer):
    stock = CELLS[layer.cell](UNITS, return_sequences=True, zero_output_for_mask=True, use_cudnn=False)
    stock = keras.layers.Bidirectional(stock) if layer.bidirectional else stock
    stock.build((None, None, WIDTH))
    stock.set_weights(layer.get_weights())
    return stock


def make_batch(lengths, steps):
    sequences = np.random.default_rng(1).normal(size=(len(lengths), steps, WIDTH)).astype("float32")
    return sequences, np.arange(steps) < np.array(lengths)[:, None]


def differentiate(layer):
    """Returns a function that gives the outputs, then the gradients of the input and of every weight."""

    def run(sequences, mask):
        sequences = tf.convert_to_tensor(sequences)
        with tf.GradientTape() as tape:
            tape.watch(sequences)
            outputs = tf.cast(layer(sequences, mask=tf.convert_to_tensor(mask)), tf.float32)
            loss = tf.reduce_sum(tf.sin(outputs + 1))  # Its gradient is not zero at padded steps.
        return [outputs, *map(tf.convert_to_tensor, tape.gradient(loss, [sequences, *layer.trainable_weights]))]

    return run


def traced(function, **options):
    return tf.function(function, input_signature=SIGNATURE, autograph=False, **options)


def assert_all_close(actual, expected, tolerance=1e-2 if HAS_GPU else 1e-4):
    for got, wanted in zip(actual, expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance)


def operations(function):
    graph = function.get_concrete_function().graph.as_graph_def()
    nodes = [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]
    return {node.op for node in nodes} | {"XLA" for node in nodes if node.attr["_XlaMustCompile"].b}


def run_script(script, **environment):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2]), **environment}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stderr


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("bidirectional", [False, True])
def test_outputs_and_gradients_match_keras_for_any_shape(cell, bidirectional):
    layer = make_layer(cell, bidirectional)
    stock, default, exported = (traced(differentiate(each)) for each in (make_stock(layer), layer, layer))
    with portable():
        exported.get_concrete_function()
    holes = make_batch([20, 20, 20], 20)[0], np.random.default_rng(2).random((3, 20)) < 0.6
    for sequences, mask in [
        make_batch([37, 0, 16, 1, 33], 40),
        make_batch([32, 32], 32),
        make_batch([1], 1),
        make_batch([0, 0], 4),
        holes,
    ]:
        expected = stock(sequences, mask)
        spoiled = np.where(mask[:, :, None], sequences, np.float32("nan"))
        for function in (default, exported):
            actual = function(spoiled, mask)
            assert_all_close(actual, expected)
            assert not actual[0].numpy()[~mask].any()
    assert default.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("cell", CELLS)
def test_eager_calls_match_keras(cell, path):
    layer = make_layer(cell)
    batch = make_batch([18, 0, 3, 9, 18, 1, 2, 17, 5], 18)
    with PATHS[path]():
        assert_all_close(differentiate(layer)(*batch), differentiate(make_stock(layer))(*batch))
        assert_all_close([layer(batch[0])], [make_stock(layer)(batch[0])])


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("shape", [(0, 4), (2, 0)])
def test_empty_input_gives_empty_output(shape, cell, path):
    layer = make_layer(cell)
    with PATHS[path]():
        outputs = traced(lambda x, mask: layer(x, mask=mask))(tf.zeros([*shape, WIDTH]), tf.ones(shape, tf.bool))
    assert outputs.shape == (*shape, 2 * UNITS)


def test_gradient_of_a_traced_call_from_outside():
    layer = make_layer()
    sequences, mask = make_batch([18, 2], 18)
    function = traced(lambda x, mask: layer(x, mask=mask))
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.sin(function(sequences, mask) + 1))
    assert_all_close(tape.gradient(loss, layer.trainable_weights), differentiate(layer)(sequences, mask)[2:])


@pytest.mark.parametrize("cell", CELLS)
def test_inside_a_function_compiled_as_a_whole(cell, monkeypatch):
    layer = make_layer(cell)
    batch = make_batch([4, 0, 2], 4)
    compiled = tf.function(differentiate(layer), jit_compile=True, autograph=False)
    with monkeypatch.context() as patch:  # with a GPU, Keras's own layers would choose cuDNN, which XLA cannot compile
        patch.setattr(tf.config, "list_logical_devices", lambda kind: [kind])
        patch.setattr(CELLS[cell], "call", lambda *_, **__: pytest.fail("Keras's own recurrence was traced"))
        compiled(*batch)
    assert_all_close(compiled(*batch), differentiate(layer)(*batch))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("policy", "tolerance"), [("mixed_float16", 0.02), ("mixed_bfloat16", 0.1), ("float64", 0.01)])
def test_precision_policies(policy, tolerance, path):
    layer = make_layer(dtype=policy)
    sequences, mask = make_batch([6, 0, 2], 6)
    with PATHS[path]():
        assert layer(sequences, mask=mask).dtype == layer.compute_dtype
        actual = differentiate(layer)(sequences, mask)
    assert_all_close(actual, differentiate(make_layer())(sequences, mask), tolerance)


def test_batch_sizes_fall_on_few_shapes_with_little_waste():
    rounded = {rows: int(cpu_recurrence._round_rows(tf.constant(rows))) for rows in range(1, 257)}
    assert sorted(set(rounded.values())) == [*range(4, 33, 4), 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256]
    assert all(0 <= padded - rows < max(4, rows / 4) for rows, padded in rounded.items())


@pytest.mark.filterwarnings("error:.*of type Recurrent")
def test_trains_with_fit_passes_masks_on_and_reloads(tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(3, WIDTH, mask_zero=True),
            Recurrent(UNITS, "gru", bidirectional=True),
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(1),
        ]
    )
    words, targets = np.array([[1, 2, 0], [2, 1, 0]]), np.array([1.0, -1.0])
    model.compile(keras.optimizers.Adam(0.05), "mse")
    losses = model.fit(np.tile(words, (30, 1)), np.tile(targets, 30), batch_size=2, epochs=2, verbose=0).history["loss"]
    assert losses[-1] < 0.1
    model.save(tmp_path / "model.keras")
    assert_all_close([keras.saving.load_model(tmp_path / "model.keras")(words[:, :2])], [model(words)])


def test_weights_are_named_and_can_be_frozen():
    layer = make_layer("gru", name="encoder", trainable=False)
    assert [(weight.path, weight.shape) for weight in layer.weights] == [
        (f"encoder/{direction}/gru_cell/{name}", shape)
        for direction in ("forward", "backward")
        for name, shape in [("kernel", (3, 15)), ("recurrent_kernel", (5, 15)), ("bias", (2, 15))]
    ]
    assert not any(weight.trainable for weight in layer.weights)


@pytest.mark.parametrize("cell", CELLS)
def test_portable_graph_has_only_standard_ops_and_survives_export(cell, tmp_path):
    layer = make_layer(cell)
    module = tf.Module()
    module.tracked = [variable.value for variable in layer.variables]
    module.run = traced(lambda x, mask: layer(x, mask=mask))
    with portable():
        assert not [name for name in operations(module.run) if name == "XLA" or "Cudnn" in name or "PyFunc" in name]
        tf.saved_model.save(module, tmp_path)
    sequences, mask = make_batch([7, 0, 3], 7)
    loaded = tf.saved_model.load(tmp_path)
    assert_all_close([loaded.run(sequences, mask)], [layer(sequences, mask=mask)])


def test_portable_lstm_logs_nothing_for_odd_sizes():
    script = """
import tensorflow as tf
from qa.layers.recurrent import Recurrent, portable
with portable():
    for width, units in [(3, 4), (4, 3), (4, 4)]:
        assert Recurrent(units)(tf.ones((3, 2, width))).shape == (3, 2, units)
"""
    assert "BlockLSTM" not in run_script(script, TF_CPP_MIN_LOG_LEVEL="0")


def test_portable_leaves_other_threads_on_the_fast_path():
    layer = make_layer()
    seen = set()
    with portable():
        thread = threading.Thread(target=lambda: seen.update(operations(traced(lambda x, mask: layer(x, mask=mask)))))
        thread.start()
        thread.join()
    assert ("CudnnRNNV3" if HAS_GPU else "XLA") in seen


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("cell", CELLS)
def test_gpu_uses_cudnn_and_accepts_empty_rows(cell):
    layer = make_layer(cell)
    function = traced(differentiate(layer))
    assert "CudnnRNNV3" in operations(function)
    batch = make_batch([6, 0, 2], 6)
    assert_all_close(function(*batch), differentiate(make_stock(layer))(*batch))


@pytest.mark.parametrize(("arguments", "message"), [((4, "rnn"), "lstm, gru, not 'rnn'"), ((0,), "at least 1")])
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        Recurrent(*arguments)


@pytest.mark.slow
def test_mirrored_replicas_sum_to_the_whole_batch():
    run_script(
        """
import tensorflow as tf
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
from tests.layers.test_recurrent import assert_all_close, differentiate, make_batch, make_layer, make_stock, traced

strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    layer = make_layer()

def step(sequences, mask):
    halves = strategy.experimental_distribute_values_from_function(
        lambda replica: tuple(whole[replica.replica_id_in_sync_group :: 2] for whole in (sequences, mask))
    )
    return [strategy.reduce("sum", part, axis=None) for part in strategy.run(differentiate(layer), halves)[2:]]

batch = make_batch([18, 0, 4], 18)
assert_all_close(traced(step)(*batch), differentiate(make_stock(layer))(*batch)[2:])
""",
        CUDA_VISIBLE_DEVICES="",
    )


@pytest.mark.slow
def test_jax_matches_keras_without_tensorflow():
    pytest.importorskip("jax")
    run_script(
        """
import sys
sys.modules["tensorflow"] = None
import jax, keras, numpy as np
from qa.layers.recurrent import CELLS, Recurrent

sequences = np.random.default_rng(0).normal(size=(3, 6, 2)).astype("float32")
mask = np.arange(6) < np.array([[6], [0], [2]])
for cell, stock_class in CELLS.items():
    layer = Recurrent(4, cell, bidirectional=True)
    stock = keras.layers.Bidirectional(stock_class(4, return_sequences=True))
    layer.build(sequences.shape)
    stock.build(sequences.shape)
    stock.set_weights(layer.get_weights())
    actual, expected = (
        jax.jit(jax.value_and_grad(lambda x: jax.numpy.sin(each(x, mask=mask) + 1).sum()))(sequences)
        for each in (layer, stock)
    )
    for got, wanted in zip(actual, expected):
        np.testing.assert_allclose(got, wanted, atol=1e-4)
""",
        KERAS_BACKEND="jax",
        JAX_PLATFORMS="cpu",
    )
