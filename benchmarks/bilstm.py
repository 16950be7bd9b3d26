"""Time one recurrent layer's forward and backward pass: SpanQA, stock Keras and PyTorch.

    python benchmarks/bilstm.py --torch_python /path/to/python

Each contender runs in a process of its own, stock Keras with TensorFlow's default settings. A step yields the
gradients of the input and of every weight. No row is padded, and only SpanQA is given a mask and shapes that are
unknown at trace time. Prints one JSON line per size, with the best of `--repeats` steps in milliseconds.
With `--bfloat16`, each contender uses its own mixed precision.
"""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from common import run_json, seconds


class Size(NamedTuple):
    cell: str
    bidirectional: bool
    batch: int
    steps: int
    width: int
    units: int


SIZES = {
    "bilstm": Size("lstm", True, 32, 144, 256, 128),
    "bigru": Size("gru", True, 32, 144, 256, 128),
    "coattention_fusion": Size("lstm", True, 64, 144, 150, 50),
    "coattention_decoder": Size("lstm", False, 64, 144, 1, 300),
    "bidaf_context": Size("lstm", True, 16, 144, 200, 100),
    "bidaf_modelling": Size("lstm", True, 32, 144, 800, 100),
}


def tensorflow_step(layer: Any, size: Size, masked: bool) -> Callable[[], object]:
    import tensorflow as tf

    sequences = tf.random.normal([size.batch, size.steps, size.width])
    mask = tf.ones([size.batch, size.steps], tf.bool)
    layer.build(tuple(sequences.shape))
    leading = [None, None] if masked else [size.batch, size.steps]

    @tf.function(input_signature=[tf.TensorSpec([*leading, size.width]), tf.TensorSpec(leading, tf.bool)])
    def step(sequences: tf.Tensor, mask: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(sequences)
            loss = tf.reduce_sum(tf.square(layer(sequences, mask=mask if masked else None)))
        return tape.gradient(loss, [sequences, *layer.trainable_variables])

    return lambda: step(sequences, mask)


def spanqa_step(size: Size, policy: str) -> Callable[[], object]:
    from qa.layers.recurrent import Recurrent

    return tensorflow_step(Recurrent(size.units, size.cell, size.bidirectional, dtype=policy), size, masked=True)


def keras_step(size: Size, policy: str) -> Callable[[], object]:
    import keras

    keras.config.set_dtype_policy(policy)
    layer = getattr(keras.layers, size.cell.upper())(size.units, return_sequences=True)
    return tensorflow_step(keras.layers.Bidirectional(layer) if size.bidirectional else layer, size, masked=False)


def torch_step(size: Size, policy: str) -> Callable[[], object]:
    import torch

    layer = getattr(torch.nn, size.cell.upper())(size.width, size.units, bidirectional=size.bidirectional)
    sequences = torch.randn(size.steps, size.batch, size.width, requires_grad=True)

    def step() -> object:
        with torch.autocast("cpu", torch.bfloat16, enabled=policy == "mixed_bfloat16"):
            loss = layer(sequences)[0].square().sum()
        return torch.autograd.grad(loss, [sequences, *layer.parameters()])

    return step


CONTENDERS = {"spanqa": spanqa_step, "keras": keras_step, "torch": torch_step}


def best_milliseconds(step: Callable[[], object], repeats: int) -> float:
    step()  # Traces and compiles.
    return round(1000 * min(seconds(step) for _ in range(repeats)), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--torch_python", help="an interpreter that has PyTorch; without it PyTorch is left out")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--bfloat16", action="store_true")
    parser.add_argument("--contender", choices=CONTENDERS, help="time only this one, in this process")
    flags = parser.parse_args()
    if flags.contender:
        make_step, policy = CONTENDERS[flags.contender], "mixed_bfloat16" if flags.bfloat16 else "float32"
        times = {name: best_milliseconds(make_step(SIZES[name], policy), flags.repeats) for name in flags.sizes}
        print(json.dumps(times))
        return

    pythons = {"spanqa": sys.executable, "keras": sys.executable, "torch": flags.torch_python}
    arguments = ["--repeats", flags.repeats, *["--bfloat16"] * flags.bfloat16, "--sizes", *flags.sizes]
    times = {
        name: run_json(python, __file__, "--contender", name, *arguments) for name, python in pythons.items() if python
    }
    for size in flags.sizes:
        row = {"size": size, **SIZES[size]._asdict(), **{f"{name}_ms": times[name][size] for name in times}}
        for rival in [name for name in times if name != "spanqa"]:
            row[f"speedup_over_{rival}"] = round(times[rival][size] / times["spanqa"][size], 2)
        print(json.dumps(row))


if __name__ == "__main__":
    main()
