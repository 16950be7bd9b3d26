"""Training speed on SQuAD, in examples a second, each contender in a process of its own.

    python benchmarks/training.py data --torch_python /path/to/python

coattention   our loop, as --mode=train runs it
stock         the same network on Keras's own recurrent layers, with shuffled, padded batches and TensorFlow's defaults
bidaf, rnet   our loop; `bidaf` without its CharCNN, so that it has the size of the PyTorch peer
course, tuned BiDAF in PyTorch; see peer_bidaf.py

Batches are evenly spread from the shortest to the longest. Each runs once untimed, which compiles it.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from common import megabytes, report, run_json, seconds

SETTINGS = {
    "coattention": {"model": "coattention"},
    "stock": {"model": "coattention"},
    "bidaf": {"model": "bidaf", "char_cnn": False},
    "rnet": {"model": "rnet"},
}
PEERS = ("course", "tuned")
BATCHES = 8


def spread(batches: list[Any], length: Any) -> list[Any]:
    ordered = sorted(batches, key=length)
    return [ordered[int((number + 0.5) * len(ordered) / BATCHES)] for number in range(BATCHES)]


def rate(step: Any, batches: list[Any], size: int) -> float:
    return size * len(batches) / [seconds(lambda: [step(batch) for batch in batches]) for _ in range(2)][-1]


def use_stock_layers() -> None:
    import keras

    from qa.layers import Recurrent

    def call(self: Recurrent, sequences: Any, mask: Any = None) -> Any:
        outputs = [self.forward_layer(sequences, mask=mask)]
        if self.bidirectional:
            flip = keras.ops.flip
            outputs.append(flip(self.backward_layer(flip(sequences, 1), mask=flip(mask, 1)), 1))
        return keras.ops.concatenate(outputs, axis=-1)

    Recurrent.call = call


def measure_ours(name: str, data_dir: str) -> None:
    if name == "stock":
        import keras  # noqa: F401  (before SpanQA does, so that TensorFlow has its own defaults)

        use_stock_layers()
    import qa.layers  # noqa: F401
    from qa.data.pipeline import signature  # isort: skip
    import tensorflow as tf

    from qa.training.devices import Devices
    from qa.training.job import prepare_job
    from qa.training.run_folder import RunFolder
    from qa.training.step import TrainingStep

    with tempfile.TemporaryDirectory() as folder:
        job = prepare_job(RunFolder(Path(folder)), {"data_dir": data_dir, **SETTINGS[name]}, "float32")
    features, size, network = job.batches.features, job.settings.batch_size, job.reader.network
    groups = job.batches.epoch(0)
    if name == "stock":
        groups = np.random.default_rng(0).permutation(np.concatenate(groups))[: 200 * size].reshape(-1, size)
    groups = spread([rows for rows in groups if len(rows) == size], lambda rows: features.windows["count"][rows].max())
    batches = [job.batches.batch(rows) for rows in groups]
    step = TrainingStep(network, job.settings, job.schedule, Devices("single"))
    train, forward = (
        tf.function(each, input_signature=[signature(batches[0])], autograph=False)
        for each in (lambda batch: step([batch]), lambda batch: network(batch, training=False))
    )
    weights = sum(int(np.prod(weight.shape)) for weight in network.trainable_weights)
    report(weights=weights, train=rate(train, batches, size), forward=rate(forward, batches, size), peak_mb=megabytes())


def measure_peer(name: str, lengths: list[list[int]]) -> None:
    from peer_bidaf import BATCH_SIZE, Trainer

    order = np.random.default_rng(0).permutation(lengths).tolist()
    order = sorted(order) if name == "tuned" else order
    groups = [order[first : first + BATCH_SIZE] for first in range(0, len(order) - BATCH_SIZE, BATCH_SIZE)]
    trainer = Trainer(packed=name == "course")
    batches = [trainer.batch(group) for group in spread(groups, max)]
    speeds = {"train": rate(trainer.train, batches, BATCH_SIZE), "forward": rate(trainer.forward, batches, BATCH_SIZE)}
    report(weights=trainer.weights, **speeds, peak_mb=megabytes())


def squad_lengths(data_dir: str) -> list[tuple[int, int]]:
    from qa.data import load_examples
    from qa.data.tokenizers.words import split_words

    examples = load_examples(Path(data_dir, "train-v1.1.json"))[::4]
    return [(min(len(split_words(each.context)), 400), len(split_words(each.question))) for each in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir")
    parser.add_argument("--contenders", nargs="+", choices=[*SETTINGS, *PEERS], default=[*SETTINGS, *PEERS])
    parser.add_argument("--torch_python", default=sys.executable)
    parser.add_argument("--here", action="store_true", help="measure the first contender in this process")
    flags = parser.parse_args()
    if flags.here and flags.contenders[0] in PEERS:
        measure_peer(flags.contenders[0], json.load(sys.stdin))
    elif flags.here:
        measure_ours(flags.contenders[0], flags.data_dir)
    else:
        lengths = squad_lengths(flags.data_dir) if set(PEERS) & set(flags.contenders) else None
        for name in flags.contenders:
            python = flags.torch_python if name in PEERS else sys.executable
            report(
                contender=name,
                **run_json(python, __file__, flags.data_dir, "--here", "--contenders", name, given=lengths),
            )


if __name__ == "__main__":
    main()
