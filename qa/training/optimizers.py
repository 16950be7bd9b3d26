"""The optimizer and its learning-rate schedules."""

import re
from typing import Any

import keras
from keras import ops

from qa.layers.masking import Tensor
from qa.settings import TrainingSettings
from qa.training.losses import kernels

LOWEST_RATE = 1e-6
LONGEST_WARM_UP = 250  # steps; a short run warms up for a tenth of its length


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """The paper's `max(1e-6, rate * 0.84^(t / 7000))`, or a linear rise and fall that ends after `total_steps`."""

    def __init__(self, settings: TrainingSettings, total_steps: int) -> None:
        self.settings, self.total_steps = settings, total_steps

    def __call__(self, step: Tensor) -> Tensor:
        step, settings = ops.cast(step, "float32"), self.settings
        if settings.schedule == "exponential":
            rate = settings.learning_rate * ops.power(settings.decay_rate, step / settings.decay_steps)
            return ops.maximum(rate, min(LOWEST_RATE, settings.learning_rate))
        warm_up = max(min(self.total_steps // 10, LONGEST_WARM_UP), 1)
        rise, fall = (step + 1) / warm_up, (self.total_steps - step) / max(self.total_steps - warm_up, 1)
        return settings.learning_rate * ops.clip(ops.minimum(rise, fall), 0.0, 1.0)


def build_optimizer(network: keras.Model, schedule: Schedule, **options: Any) -> keras.optimizers.Optimizer:
    """Adam or Muon, with loss scaling where the network computes in float16."""
    options["weight_decay"] = schedule.settings.weight_decay or None
    if schedule.settings.optimizer == "muon":
        # Muon is for hidden layers' matrices. It leaves the rest, such as word vectors and output layers, to Adam.
        rest = [each for each in network.trainable_weights if "kernel" not in each.name or min(each.shape) <= 2]
        paths = [f"^{re.escape(weight.path)}$" for weight in rest]
        optimizer = keras.optimizers.Muon(
            schedule, adam_weight_decay=options["weight_decay"], exclude_layers=paths, name="muon", **options
        )
    else:
        optimizer = keras.optimizers.Adam(schedule, name="adam", **options)
    decayed = {id(kernel) for kernel in kernels(network)}
    optimizer.exclude_from_weight_decay([weight for weight in network.trainable_weights if id(weight) not in decayed])
    if network.compute_dtype == "float16":
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer, name="loss_scale")
    optimizer.build(network.trainable_weights)
    return optimizer
