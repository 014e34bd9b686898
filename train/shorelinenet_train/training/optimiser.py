"""The fast network's optimiser."""

import math
from typing import Any

import keras
from keras import ops

_MOMENTUM, _VARIANCE_DECAY = 0.9, 0.99
_ENCODER_PACE = 0.25
_BIAS_SIZE = 0.2
_DECODER_DECAY = 0.03


class RelativeSteps(keras.optimizers.Optimizer):
    """Moves each weight by a share of its own size, which a network without batch norm needs.

    Folding batch norm leaves the encoder's channels with sizes that differ a hundredfold, so each takes Adam's step
    times its own size. The decoder starts from nothing and learns faster with orthogonalised steps, as in Muon.
    """

    def build(self, variables: list[keras.Variable]) -> None:
        if not self.built:
            super().build(variables)
            self._momenta = [self.add_variable_from_reference(variable, "momentum") for variable in variables]
            self._variances = [self.add_variable_from_reference(variable, "variance") for variable in variables]
            self._paths = [variable.path for variable in variables]

    def update_step(self, gradient: Any, variable: keras.Variable, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        in_encoder, depthwise = "block_" in self._paths[index], "depthwise" in self._paths[index]
        is_kernel = len(variable.shape) == 4
        momentum = _MOMENTUM * self._momenta[index] + (1 - _MOMENTUM) * gradient
        self.assign(self._momenta[index], momentum)
        if is_kernel and not in_encoder and not depthwise:
            direction = _orthogonalised(_MOMENTUM * momentum + (1 - _MOMENTUM) * gradient)
        else:
            variance = _VARIANCE_DECAY * self._variances[index] + (1 - _VARIANCE_DECAY) * ops.square(gradient)
            self.assign(self._variances[index], variance)
            settled = 1 - ops.power(_VARIANCE_DECAY, ops.cast(self.iterations + 1, "float32"))
            direction = momentum * ops.rsqrt(variance / settled + 1e-18)
        if not is_kernel:
            size = _BIAS_SIZE
        elif in_encoder:
            size = _ENCODER_PACE * ops.sqrt(ops.mean(ops.square(variable), (0, 1) if depthwise else (0, 1, 2), True))
        else:
            size = math.prod(variable.shape[: 2 if depthwise else 3]) ** -0.5
            size *= 0.25 if "skip" in self._paths[index] else 1
            direction = direction + _DECODER_DECAY / size * variable
        self.assign_sub(variable, learning_rate * size * direction)


def _orthogonalised(kernel: Any) -> Any:
    """The nearest matrix with equal singular values, by Newton-Schulz steps, with entries of size about 1."""
    x = ops.reshape(kernel, (-1, kernel.shape[-1]))
    x = x * ops.rsqrt(ops.sum(ops.square(x)) + 1e-24)
    for _ in range(5):
        gram = ops.matmul(ops.transpose(x), x)
        x = 3.4445 * x + ops.matmul(x, -4.775 * gram + 2.0315 * ops.matmul(gram, gram))
    return ops.reshape(x, kernel.shape) * max(x.shape) ** 0.5
