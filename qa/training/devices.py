"""The devices that a run uses, through `tf.distribute`."""

import json
import os
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from qa.core.errors import InputError
from qa.reading.keras_engine import share_gpu_memory


class Devices:
    """One device, all of this machine's ("mirrored"), or those of the cluster in TF_CONFIG ("multi_worker")."""

    def __init__(self, kind: str) -> None:
        share_gpu_memory()
        self.kind, self.chief, worker = kind, True, 0
        if kind == "multi_worker":
            worker = _worker_number()
            self.chief = worker == 0
            self.strategy = tf.distribute.MultiWorkerMirroredStrategy()
        elif kind == "mirrored":
            self.strategy = tf.distribute.MirroredStrategy(
                tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
            )
        else:
            self.strategy = tf.distribute.get_strategy()
        self.count = self.strategy.num_replicas_in_sync
        local = len(self.strategy.extended.worker_devices) if kind != "single" else 1
        self.local = range(worker * local, (worker + 1) * local)  # this process's parts of a batch
        self.gpus = [tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")]

    def __str__(self) -> str:
        return f"{self.count} x {self.gpus[0].get('device_name', 'GPU') if self.gpus else 'CPU'}"

    def default_precision(self) -> str:
        capability = min((gpu.get("compute_capability", (0, 0)) for gpu in self.gpus), default=(0, 0))
        return "mixed_float16" if capability >= (7, 0) else "float32"  # tensor cores came with 7.0

    def spread(self, parts: Sequence[Any]) -> Any:
        """Give each local device its part."""
        if len(parts) == 1:
            return parts[0]
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: parts[context.replica_id_in_sync_group % len(parts)]
        )

    def total(self, value: float) -> float:
        """The sum of a number over all workers. Each of them must call this at the same point."""
        if self.kind != "multi_worker":
            return value
        each = self.strategy.run(lambda: tf.constant(value / len(self.local), tf.float64))
        return float(self.strategy.reduce("SUM", each, axis=None))


def _worker_number() -> int:
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        task = config["task"]
        return task["index"] + (len(config["cluster"].get("chief", ())) if task["type"] == "worker" else 0)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("--strategy=multi_worker needs TF_CONFIG: JSON with a 'cluster' and a 'task'.") from error
