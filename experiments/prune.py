"""Make a transformer reader faster by removing attention heads and feed-forward units.

    python experiments/prune.py READER data/train-v2.0.json pruned --shares 0.2 0.3

For each share, it saves a reader that does that much less work, in pruned/0.2 and so on. Train it further with
--init_from and a teacher, which wins back most of what it lost.

Each half of a layer ends in a dense layer, whose inputs are the heads or the units. When some go, least squares refits
that dense layer to do their work with the rest, as in Optimal Brain Surgeon. What it cannot make up is the harm,
and tokens count by how much the loss depends on them. Parts go in the order of harm for the time saved.
"""

import argparse
import heapq
import itertools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tensorflow as tf

import qa
from qa.checkpoints.saved import save_reader
from qa.core.arrays import Arrays
from qa.data import Example, load_examples
from qa.data.batches import TrainingBatches
from qa.data.labels import training_features
from qa.settings import LayerSize, TrainingSettings
from qa.training.losses import span_loss
from qa.training.splits import sample

UNITS_AT_ONCE = 16  # the int8 products are fastest on multiples of this
DAMPING = 0.01  # of the mean variance; it keeps the refitted weights near the old ones where the data says little
HEAD_COST, HEAD_COST_FOR_A_TOKEN = 50, 0.5  # a head's time on the int8 engine, in feed-forward units


class Removal(NamedTuple):
    inputs: np.ndarray  # of the dense layer
    harm: float


@dataclass
class Half:
    """An attention or a feed-forward, as its last dense layer sees it. The bias is one more input, always 1."""

    name: str
    weights: np.ndarray  # (inputs + 1, width)
    head_size: int  # 0 for a feed-forward
    moments: np.ndarray = field(init=False)  # (inputs + 1, inputs + 1): the weighted sum of products of two inputs
    time: float = 0.0  # that one removal saves

    def __post_init__(self) -> None:
        self.moments = np.zeros((len(self.weights),) * 2)

    def observe(self, inputs: np.ndarray, importance: np.ndarray, rows: int) -> None:
        """Count the tokens of `rows` windows, with `inputs` (tokens, inputs) and `importance` (tokens,)."""
        weighted = np.pad(inputs, [(0, 0), (0, 1)], constant_values=1) * np.sqrt(importance)[:, None]
        self.moments += weighted.T @ weighted
        head_cost = HEAD_COST + HEAD_COST_FOR_A_TOKEN * len(inputs) / rows
        self.time += len(inputs) * (head_cost if self.head_size else UNITS_AT_ONCE)

    def damped(self) -> np.ndarray:
        return self.moments + DAMPING * np.diag(self.moments).mean() * np.eye(len(self.moments))

    def removals(self) -> list[Removal]:
        """A head, or a few units, at a time: always the least harmful. The last of them is never removed."""
        inverse, weights, order = np.linalg.inv(self.damped()), self.weights.astype(float), []
        left = np.arange(len(weights) - 1)

        def harm(inputs: np.ndarray) -> float:
            return float(np.sum(weights[inputs] * np.linalg.solve(inverse[np.ix_(inputs, inputs)], weights[inputs])))

        while len(left) > (self.head_size or UNITS_AT_ONCE):
            if self.head_size:
                going = min(left.reshape(-1, self.head_size), key=harm)
            else:
                harm_alone = np.sum(weights[left] ** 2, axis=1) / np.diag(inverse)[left]
                going = left[np.argsort(harm_alone)[:UNITS_AT_ONCE]]
            order.append(Removal(going, harm(going)))
            stand_ins = inverse[:, going] @ np.linalg.inv(inverse[np.ix_(going, going)])
            weights -= stand_ins @ weights[going]
            inverse -= stand_ins @ inverse[going]
            left = np.setdiff1d(left, going)
        return order

    def cut_down(self, arrays: Arrays, removed: list[Removal]) -> Arrays:
        """This half's weights that change when `removed` are gone."""
        kept = np.setdiff1d(np.arange(len(self.weights)), [number for each in removed for number in each.inputs])
        moments = self.damped()
        refitted = np.linalg.solve(moments[np.ix_(kept, kept)], moments[kept] @ self.weights).astype(np.float32)
        first, columns = "expand", kept[:-1]
        if self.head_size:
            first = "query_key_value"
            columns = np.concatenate([columns + part * (len(self.weights) - 1) for part in range(3)])
        path = f"transformer/{self.name}"
        return {
            f"{path}/{first}/kernel": np.take(arrays[f"{path}/{first}/kernel"], columns, axis=1),
            f"{path}/{first}/bias": arrays[f"{path}/{first}/bias"][columns],
            f"{path}/residual/dense/kernel": np.ascontiguousarray(refitted[:-1]),
            f"{path}/residual/dense/bias": np.ascontiguousarray(refitted[-1]),
        }


def observe_halves(reader: qa.Reader, examples: list[Example]) -> list[Half]:
    """Every attention and then every feed-forward, after the reader has read `examples`."""
    network, halves, seen = reader.network, [], {}

    def watched(name: str, call: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
        def record(inputs: tf.Tensor, residual: tf.Tensor, training: bool | None = None) -> tf.Tensor:
            seen[name] = inputs, tf.identity(residual)  # the copy's gradient is that of the dense layer's output
            return call(*seen[name], training=False)

        return record

    for layer in (*network.attentions, *network.feed_forwards):
        weights = np.vstack([layer.residual.dense.kernel.numpy(), layer.residual.dense.bias.numpy()])
        halves.append(Half(layer.name, weights, network.settings.head_size if layer in network.attentions else 0))
        layer.residual.call = watched(layer.name, layer.residual.call)

    settings = TrainingSettings(batch_size=16)
    with tempfile.TemporaryDirectory() as cache:
        features = training_features(examples, reader.tokenizer, reader.settings.search, settings, Path(cache))
    batches = TrainingBatches(features, settings)
    for rows in batches.epoch(0):
        batch = tf.nest.map_structure(tf.constant, batches.batch(rows))
        with tf.GradientTape() as tape:
            loss = span_loss(network(batch, training=True), batch)
        gradients = tape.gradient(loss, [seen[half.name][1] for half in halves])
        importances = [np.square(np.float32(each)).sum(axis=1).reshape(len(rows), -1) for each in gradients]
        totals = sum(each.sum(axis=1, keepdims=True) for each in importances) + 1e-30  # every window counts the same
        for half, importance in zip(halves, importances, strict=True):
            half.observe(np.float32(seen[half.name][0]), (importance / totals).ravel(), len(rows))
    return halves


def prune(source: str, examples: list[Example], folders: dict[float, Path], precision: str = "float32") -> None:
    """Save a reader for each share of the work that is to go."""
    reader = qa.Reader.load(source, precision=precision)
    arrays, halves = reader.engine.arrays(), observe_halves(reader, examples)
    orders = [[(half, removal) for removal in half.removals()] for half in halves]
    queue = list(heapq.merge(*orders, key=lambda entry: entry[1].harm / entry[0].time))
    saved = list(itertools.accumulate(half.time for half, _ in queue))
    whole = saved[-1] + sum(half.time for half in halves)
    for share, folder in folders.items():
        chosen = [entry for entry, time in zip(queue, saved, strict=True) if time <= share * whole]
        pruned = dict(arrays)
        for half in halves:
            pruned |= half.cut_down(arrays, [removal for owner, removal in chosen if owner is half])
        inputs = [len(pruned[f"transformer/{half.name}/residual/dense/kernel"]) for half in halves]
        layers, head_size = len(halves) // 2, halves[0].head_size
        sizes = tuple(LayerSize(inputs[n] // head_size, inputs[layers + n]) for n in range(layers))
        save_reader(folder, reader.settings.replace(pruned=sizes), reader.tokenizer, pruned, reader.scoring)
        print(f"{folder}: heads {[size.heads for size in sizes]}, units {[size.inner_size for size in sizes]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reader")
    parser.add_argument("labels", nargs="+", help="training files, to watch the reader on")
    parser.add_argument("out", type=Path)
    parser.add_argument("--shares", type=float, nargs="+", default=[0.25], help="of the layers' work, to remove")
    parser.add_argument("--sample", type=int, default=500, help="questions from each file")
    parser.add_argument("--precision", default="float32")
    flags = parser.parse_args()
    examples = [example for path in flags.labels for example in sample(load_examples(path), flags.sample)]
    prune(flags.reader, examples, {share: flags.out / str(share) for share in flags.shares}, flags.precision)


if __name__ == "__main__":
    main()
