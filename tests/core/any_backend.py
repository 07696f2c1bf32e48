"""The contract's network in Keras 3, on JAX or PyTorch."""

import keras
import numpy as np
from keras import ops

FAULTS = {}  # the test fills this in, by step

weights = [keras.Variable(0.6 * keras.random.normal((3, 3))) for _ in range(2)]


def loss_of(first, second, x, y, fault):
    hidden = (ops.sigmoid if fault == "activation" else ops.tanh)(ops.matmul(x, first))
    if fault == "stop_gradient":
        hidden = 0.5 * hidden + 0.5 * ops.stop_gradient(hidden)
    outputs = keras.random.dropout(ops.matmul(hidden, second), 0.3 if fault == "dropout" else 0.2)
    return ops.mean((outputs - y) ** 2)


def gradients_of(*given):
    if keras.backend.backend() == "jax":
        import jax

        return jax.grad(loss_of, (0, 1))(*given)
    import torch

    return torch.autograd.grad(loss_of(*given), given[:2])


for step in range(1, 100):
    fault = FAULTS.get(step)
    x, y = map(ops.convert_to_tensor, np.random.randn(2, 8, 3).astype("float32"))
    gradients = gradients_of(*(weight.value for weight in weights), x, y, fault)
    weights[0].assign_sub((0.303 if fault == "rate" else 0.3) * gradients[0])
    weights[1].assign_sub(0.3 * gradients[1])
