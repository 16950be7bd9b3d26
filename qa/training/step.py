"""One training step, as a `tf.function`."""

import logging
from collections.abc import Sequence

import keras
import tensorflow as tf

from qa.data.types import Batch
from qa.layers.kernels.fusion import fusing
from qa.models.networks import by_name
from qa.settings import TrainingSettings
from qa.training.averaging import MovingAverage
from qa.training.devices import Devices
from qa.training.losses import inversion_rate, l2_penalty, span_loss
from qa.training.optimizers import Schedule, build_optimizer

logger = logging.getLogger(__name__)
FUSED_UPDATE_WEIGHTS = 3_000_000  # from here on, compiling Adam's update repays its start-up on a CPU
FUSED_LAYERS_STEPS = 1000  # and from here on, so does compiling parts of a transformer's layers


class TrainingStep:
    """Call it with a batch for each local device. Build it in the scope of the devices' strategy."""

    def __init__(self, network: keras.Model, settings: TrainingSettings, schedule: Schedule, devices: Devices) -> None:
        self.network, self.settings, self.devices = network, settings, devices
        self.optimizer = build_optimizer(network, schedule)
        self.average = MovingAverage(network.trainable_weights, settings.ema_decay)
        large = sum(weight.numpy().size for weight in network.trainable_weights) >= FUSED_UPDATE_WEIGHTS
        fuse = large and devices.kind == "single" and not devices.gpus and not settings.eager
        self.fuse_layers = fuse and schedule.total_steps >= FUSED_LAYERS_STEPS
        self.update = tf.function(self._update, jit_compile=True, autograph=False) if fuse else self._update
        self._unused: set[str] = set()  # the weights that have been reported

    def __call__(self, parts: Sequence[Batch]) -> dict[str, tf.Tensor]:
        strategy = self.devices.strategy
        figures = strategy.run(self._on_each_device, (self.devices.spread(parts),))
        self.average.update(self.optimizer.iterations)
        return {name: strategy.experimental_local_results(value)[0] for name, value in figures.items()}

    def _on_each_device(self, batch: Batch) -> dict[str, tf.Tensor]:
        weights = self.network.trainable_weights
        with tf.GradientTape() as tape, fusing(self.fuse_layers):
            outputs = self.network(batch, training=True)
            loss = span_loss(outputs, batch) + l2_penalty(self.network, self.settings.l2) / self.devices.count
            scaled_loss = self.optimizer.scale_loss(loss)  # changes nothing outside float16
        gradients = list(map(self._dense_gradient, weights, tape.gradient(scaled_loss, weights)))
        figures = {"loss": loss, "inversion_rate": inversion_rate(outputs, batch)}
        if self.devices.count > 1:  # clipping needs the whole batch's gradient, so sum before it
            gradients, figures = tf.distribute.get_replica_context().all_reduce("SUM", (gradients, figures))

        norm = tf.linalg.global_norm(gradients) / self.optimizer.scale_loss(tf.constant(1.0))
        factor = tf.minimum(1.0, self.settings.max_gradient_norm / norm) if self.settings.max_gradient_norm else 1.0
        factor /= self.devices.count  # Keras sums the devices again
        self.update([gradient * factor for gradient in gradients])
        return figures | {"gradient_norm": norm}

    def _dense_gradient(self, weight: keras.Variable, gradient: tf.Tensor | tf.IndexedSlices | None) -> tf.Tensor:
        if gradient is not None:
            return tf.convert_to_tensor(gradient)
        if weight.path not in self._unused:
            self._unused.add(weight.path)
            logger.warning("The weight %s does not reach the loss, so it will not be trained.", weight.path)
        return tf.zeros(weight.shape, weight.dtype)

    def _update(self, gradients: list[tf.Tensor]) -> None:
        # Unless it is given the weights, loss scaling updates none in some versions of Keras.
        self.optimizer.apply(gradients, self.network.trainable_weights)

    def variables(self) -> dict[str, keras.Variable]:
        """All that a resume needs: weights, dropout seeds, optimizer and averages, but no frozen word vectors."""
        changing = [variable for variable in self.network.variables if variable.name != "frozen_vectors"]
        adam = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        scaling = [
            variable for variable in self.optimizer.variables if variable.name in ("dynamic_scale", "step_counter")
        ]
        return {
            **by_name(changing),
            **{f"loss_scale/{variable.name}": variable for variable in scaling},
            **{f"optimizer/{number}": variable for number, variable in enumerate(adam.variables)},
            **{f"average/{number}": variable for number, variable in enumerate(self.average.variables)},
        }
