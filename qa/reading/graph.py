"""A transformer's ONNX graph: the stages that `qa.export.engine_graphs` traced, chained and bound to its weights."""

import functools
import importlib.machinery
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from qa.checkpoints.quantization import SCALES, quantize_matrix, restored
from qa.core.arrays import Array, Arrays
from qa.core.errors import InputError
from qa.settings import TransformerSettings

GRAPHS = Path(__file__).with_name("graphs")
OPSET, IR_VERSION = 18, 9
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
WEIGHT_LIMIT = 64  # AVX2 without VNNI sums two products in 16 bits, which larger weights would overflow
SMALLEST_PEAK = np.float32(0.2)  # GELU's lowest value is -0.17, so no token's peak is taken to be under this


def _message_classes() -> ModuleType:
    """ONNX's protobuf classes. Importing the package around them would double the time to a first answer."""
    package = importlib.util.find_spec("onnx")
    spec = package and importlib.machinery.PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ModuleNotFoundError("No module named 'onnx'")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


if TYPE_CHECKING:
    import onnx
else:
    onnx = _message_classes()

ELEMENT_TYPES = {
    "float32": onnx.TensorProto.FLOAT,
    "int8": onnx.TensorProto.INT8,
    "int32": onnx.TensorProto.INT32,
    "int64": onnx.TensorProto.INT64,
}


def build_graph(settings: TransformerSettings, arrays: Arrays, int8: bool = True) -> bytes:
    """A serialised model from one unpadded window to its logits. Without `int8`, it computes what Keras does."""
    chain, width, cuts = _Chain(arrays, settings.epsilon, int8), settings.hidden_size, settings.scaled_cuts()
    chain.add("embed", "", {})
    for stage in settings.stages():
        if stage.kind == "attention":
            heads = settings.layer_sizes[stage.number].heads
            chain.add("attention", f"{stage.name}/", {"heads": heads, "size": settings.head_size, "width": width})
        elif stage.kind == "feed_forward":
            chain.add(f"feed_forward_{settings.activation}", f"{stage.name}/", {"width": width})
        elif stage.kind == "widening":
            chain.add("widening", f"{stage.name}/", {})
        else:
            cut = cuts[stage.number]
            chain.add("cut", f"{stage.name}/", {"thousandths": round(1000 * cut.fraction), "extra": cut.extra})
    chain.add("decode", "decoder/", {})
    return chain.finish(["start_logits", "end_logits"])


@functools.cache
def _stage(kind: str) -> onnx.GraphProto:
    return onnx.ModelProto.FromString((GRAPHS / f"{kind}.onnx").read_bytes()).graph


class _Chain:
    """Appends stages to one graph. Each reads the state that those before it left."""

    def __init__(self, arrays: Arrays, epsilon: float, int8: bool) -> None:
        self.arrays, self.epsilon, self.int8 = arrays, epsilon, int8
        self.model = onnx.ModelProto(ir_version=IR_VERSION)
        self.model.opset_import.add(version=OPSET)
        self.model.opset_import.add(domain=RUNTIME, version=1)
        self.graph = self.model.graph
        self.state: dict[str, str] = {}
        self.activations: set[str] = set()

    def add(self, kind: str, prefix: str, sizes: Mapping[str, int]) -> None:
        """Append a stage whose weights are under "transformer/" and `prefix`."""
        stage = _stage(kind)
        names = {"": "", **{each.name: self._bind(each, prefix, sizes) for each in stage.input}}
        for constant in stage.initializer:
            self.graph.initializer.append(constant)
            self.graph.initializer[-1].name = prefix + constant.name
        nodes = iter(stage.node)
        for node in nodes:
            inputs = [names.get(name, prefix + name) for name in node.input]
            outputs = [prefix + name for name in node.output]
            if node.op_type == "MatMul" and self._is_int8(inputs[1]):
                adding_bias = next(nodes)
                self._add_int8_dense(inputs[0], inputs[1], names[adding_bias.input[1]], prefix + adding_bias.output[0])
                continue
            added = self.graph.node.add(
                op_type=node.op_type, domain=node.domain, input=inputs, output=outputs, attribute=node.attribute
            )
            if node.op_type == "LayerNormalization":
                added.attribute.add(name="epsilon", type=onnx.AttributeProto.FLOAT, f=self.epsilon)
            elif node.op_type in ("Gelu", "Relu"):
                self.activations.update(outputs)
        self.state |= {each.name.removeprefix("result."): prefix + each.name for each in stage.output}

    def finish(self, results: list[str]) -> bytes:
        for name in results:
            self.graph.output.add(name=self.state[name]).type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        return self.model.SerializeToString()

    def _bind(self, wanted: onnx.ValueInfoProto, prefix: str, sizes: Mapping[str, int]) -> str:
        """The name of the value that a stage's input stands for."""
        source, _, name = wanted.name.partition(".")
        if source == "state":
            return self.state[name]
        if source == "size":
            return self._constant(prefix + name, np.array(sizes[name], np.int32))
        if source == "weight":
            path = f"transformer/{prefix}{name.replace('.', '/')}"
            if path not in self.arrays:
                raise InputError(f"The stored weights do not fit the network: {path} is missing.")
            return path if self._is_int8(path) else self._constant(path, restored(self.arrays, path))
        if all(each.name != name for each in self.graph.input):
            self.graph.input.add(name=name, type=wanted.type)
        return name

    def _is_int8(self, path: str) -> bool:
        """The kernels of the layers are; those of the small heads are not."""
        return self.int8 and path.endswith(("query_key_value/kernel", "dense/kernel", "expand/kernel"))

    def _add_int8_dense(self, inputs: str, path: str, bias: str, output: str) -> None:
        kernel, scales = _int8_kernel(self.arrays, path)
        weights = self._constant(path, kernel), self._constant(path + SCALES, scales[0])
        if inputs not in self.activations:
            self._node("DynamicQuantizeMatMul", [inputs, *weights, "", bias], output, RUNTIME)
            return
        # One scale serves a whole window, and a few tokens' activations dwarf the rest. So each token is first
        # divided by its own peak.
        last_axis = self._constant(f"{output}.axis", np.array([-1], np.int64))
        peaks = self._node("ReduceMax", [inputs, last_axis], f"{output}.greatest")
        peaks = self._node(
            "Max", [peaks, self._constant(f"{output}.floor", np.array(SMALLEST_PEAK))], f"{output}.peaks"
        )
        even = self._node("Mul", [inputs, self._node("Reciprocal", [peaks], f"{output}.inverse")], f"{output}.even")
        product = self._node("DynamicQuantizeMatMul", [even, *weights], f"{output}.product", RUNTIME)
        self._node("Add", [self._node("Mul", [product, peaks], f"{output}.restored"), bias], output)

    def _node(self, operator: str, inputs: list[str], output: str, domain: str = "") -> str:
        self.graph.node.add(op_type=operator, domain=domain, input=inputs, output=[output])
        return output

    def _constant(self, name: str, array: Array) -> str:
        element = ELEMENT_TYPES[array.dtype.name]
        self.graph.initializer.add(name=name, dims=array.shape, data_type=element, raw_data=array.tobytes())
        return name


def _int8_kernel(arrays: Arrays, path: str) -> tuple[Array, Array]:
    """A kernel within `WEIGHT_LIMIT`, and its scales."""
    if path + SCALES not in arrays:
        return quantize_matrix(arrays[path], axis=0, limit=WEIGHT_LIMIT)
    stored = arrays[path]
    halves = stored >> 1
    return halves + (stored & halves & 1), 2 * arrays[path + SCALES]  # halved, and rounded to even
