"""Trace the int8 engine's graphs from the Keras layers: python -m qa.export.engine_graphs

Each kind of stage becomes one small ONNX graph. Its weights and sizes are inputs, so it serves every transformer, and
`qa.reading.graph` can chain the stages of a reader without starting Keras. This needs tf2onnx, from the `dev` extra.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import cast

import keras
import onnx
import tensorflow as tf
import tf2onnx

from qa.core.files import replacing
from qa.data.types import Batch, columns
from qa.models.networks import build_network
from qa.models.transformer import State
from qa.reading.graph import GRAPHS, OPSET
from qa.settings import TransformerSettings
from qa.settings.transformer import ACTIVATIONS

Tensors = Mapping[str, tf.Tensor]

# One unpadded window at a time.
STATE = {
    "hidden": tf.TensorSpec([1, None, None]),
    "positions": tf.TensorSpec([1, None], tf.int32),
    "mask": tf.TensorSpec([1, None], tf.bool),
}
BATCH = {
    "words": tf.TensorSpec([1, None, None]),
    "segment_ids": tf.TensorSpec([1, None], tf.int32),
    "passage_mask": tf.TensorSpec([1, None], tf.bool),
    "mask": tf.TensorSpec([1, None], tf.bool),
}


def trace_stages() -> dict[str, onnx.ModelProto]:
    """The graph of each kind of stage, from a tiny network whose sizes leave no trace in them."""
    tiny = TransformerSettings(hidden_size=2, layers=1, heads=1, inner_size=2, vocabulary_size=2, token_dropping=True)
    network = build_network(tiny.replace(narrow_embedding=1))
    (attention,), (feed_forward,), (cut,) = network.attentions, network.feed_forwards, network.cuts
    embedding_weights = [network.position_vectors, network.segment_vectors, *network.embedding_norm.weights]

    def trace_layer(
        layer: keras.Layer, sizes: Iterable[str], call: Callable[[State, Batch], Tensors]
    ) -> onnx.ModelProto:
        return _trace(layer, layer.weights, sizes, call)

    graphs = {
        "embed": _trace(
            network, embedding_weights, (), lambda _, batch: network.embed(columns(batch)["words"], batch)._asdict()
        ),
        "widening": trace_layer(network.widening, (), lambda state, _: {"hidden": network.widening(state.hidden)}),
        "attention": trace_layer(
            attention, ("heads", "size", "width"), lambda state, _: {"hidden": attention(state.hidden)}
        ),
        "cut": trace_layer(
            cut, ("thousandths", "extra"), lambda state, batch: network.cut(cut, state, batch, False)[0]._asdict()
        ),
        "decode": trace_layer(network.decoder, (), network.decode),
    }
    for activation in ACTIVATIONS:
        feed_forward.activation = activation
        graphs[f"feed_forward_{activation}"] = trace_layer(
            feed_forward, ("width",), lambda state, _: {"hidden": feed_forward(state.hidden)}
        )
    return graphs


def _trace(
    layer: keras.Layer, weights: list[keras.Variable], sizes: Iterable[str], call: Callable[[State, Batch], Tensors]
) -> onnx.ModelProto:
    """Convert `call`, with `weights` and the attributes `sizes` of `layer` as inputs.

    An input is named by its source and its own name: "state.hidden", "batch.mask", "size.heads", "weight.expand.bias".
    """
    prefix = f"{layer.path or layer.name}/"
    variables = {"weight." + weight.path.removeprefix(prefix).replace("/", "."): weight for weight in weights}
    specs = {
        **{f"state.{name}": spec for name, spec in STATE.items()},
        **{f"batch.{name}": spec for name, spec in BATCH.items()},
        **{f"size.{name}": tf.TensorSpec([], tf.int32) for name in sizes},
        **{name: tf.TensorSpec([None] * weight.ndim) for name, weight in variables.items()},
    }

    def stage(*tensors: tf.Tensor) -> Tensors:
        inputs = dict(zip(specs, tensors, strict=True))
        for name in sizes:
            setattr(layer, name, inputs[f"size.{name}"])
        with keras.StatelessScope() as scope:
            scope.state_mapping.update({id(weight): inputs[name] for name, weight in variables.items()})
            state = State(*(inputs[f"state.{name}"] for name in State._fields))
            outputs = call(state, cast(Batch, {name: inputs[f"batch.{name}"] for name in BATCH}))
        return {f"result.{name}": tf.identity(tensor) for name, tensor in outputs.items()}

    signature = [tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in specs.items()]
    model, _ = tf2onnx.convert.from_function(tf.function(stage, autograph=False), signature, opset=OPSET)
    _use_fused_operators(model.graph)
    return _stripped(model)


def _use_fused_operators(graph: onnx.GraphProto) -> None:
    """Put the runtime's own operators in the place of `normalize` and `gelu`."""
    maker = {output: node for node in graph.node for output in node.output}
    user = {name: node for node in graph.node for name in node.input}

    def replace(node: onnx.NodeProto, operator: str, inputs: list[str], domain: str | None = None) -> None:
        node.CopyFrom(onnx.helper.make_node(operator, inputs, node.output, domain=domain))

    for node in graph.node:
        if node.op_type == "Mul" and node.input[1].endswith("gamma"):  # (inputs - mean) * scale * gamma + beta
            centred, shifted = maker[maker[node.input[0]].input[0]], user[node.output[0]]
            replace(shifted, "LayerNormalization", [centred.input[0], node.input[1], shifted.input[1]])
        elif node.op_type == "Erf":  # 0.5 * inputs * (1 + erf(inputs * constant))
            scaled, product = maker[node.input[0]], user[user[node.output[0]].output[0]]
            replace(product, "Gelu", [scaled.input[0]], domain="com.microsoft")


def _stripped(model: onnx.ModelProto) -> onnx.ModelProto:
    """Only what the outputs need, with short names, and nothing that says where or with what it was traced."""
    needed = {output.name for output in model.graph.output}
    nodes: list[onnx.NodeProto] = []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.insert(0, node)
    constants = [each for each in model.graph.initializer if each.name in needed]
    inputs = [each for each in model.graph.input if each.name in needed]
    names = {"": "", **{each.name: each.name for each in (*inputs, *model.graph.output)}}
    for node in nodes:
        node.ClearField("name")
        for ends in (node.input, node.output):
            ends[:] = [names.setdefault(name, f"n{len(names)}") for name in ends]
    for constant in constants:
        constant.name = names[constant.name]
    constants.sort(key=lambda constant: constant.name)
    return onnx.ModelProto(graph=onnx.helper.make_graph(nodes, "stage", inputs, model.graph.output, constants))


def write_graphs(folder: Path) -> None:
    for name, model in trace_stages().items():
        with replacing(folder / f"{name}.onnx") as scratch:
            scratch.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    write_graphs(GRAPHS)
