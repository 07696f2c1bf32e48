"""A framework of a hundred lines on NumPy, and its watcher. It lets the core be tested without TensorFlow."""

import numpy as np

from legacy_grads._compare.records.steps import BATCH, Facts, OptimizerFacts, Weight
from legacy_grads._values.patching import Depth
from legacy_grads._watch.draws import DISTRIBUTIONS, Draws
from legacy_grads._watch.steps import Steps
from legacy_grads._watch.watched import Derivation
from legacy_grads._watch.wiring import Wiring

# Each op's result, and its gradients from that of the result, the result and the inputs.
OPS = {
    "MatMul": (np.matmul, lambda g, y, a, b: (g @ b.T, a.T @ g)),
    "Transpose": (np.transpose, lambda g, y, a: (g.T,)),
    "Add": (np.add, lambda g, y, a, b: (g, g if b.ndim == 2 else g.sum(0))),
    "Sub": (np.subtract, lambda g, y, a, b: (g, -g)),
    "Mul": (np.multiply, lambda g, y, a, b: (g * b, g * a)),
    "Tanh": (np.tanh, lambda g, y, a: (g * (1 - y * y),)),
    "Sigmoid": (lambda a: 1 / (1 + np.exp(-a)), lambda g, y, a: (g * y * (1 - y),)),
    "Softsign": (lambda a: a / (1 + abs(a)), lambda g, y, a: (g / (1 + abs(a)) ** 2,)),
    "StopGradient": (lambda a: a, lambda g, y, a: (0 * g,)),
    "MeanSquare": (lambda a: np.mean(a * a), lambda g, y, a: (2 * g * a / a.size,)),
}


class Tensor:
    def __init__(self, value, kind="", inputs=(), backward=None, key=None):
        self.value, self.kind, self.inputs, self.backward, self.key = value, kind, inputs, backward, key


class NumpyWeights:
    def __init__(self):
        self.own_work = Depth()
        self.tensors = {}
        self.fresh = []

    def newly_live(self):
        fresh, self.fresh = self.fresh, []
        return fresh

    def read(self, keys=None):
        return {key: self.tensors[key].value for key in (self.tensors if keys is None else keys)}

    def write(self, values):
        for key, value in values.items():
            self.tensors[key].value = np.asarray(value, "float32")


class NumpyWatcher:
    """The methods after those of a `Watcher` are the framework: a program is a function that calls them."""

    def __init__(self):
        self.weights = NumpyWeights()
        self.steps = Steps(self.weights)
        self.draws = Draws(self.steps)
        self.raised_first = {}
        self._tape = []
        self._dropout = self.draws.site("uniform")

    def facts_of(self, step):
        return Facts(step.optimizers, "3.0.0", "2.16.0")

    def can_repeat(self, step):
        return False

    def runtime(self, step):
        return "NumPy"

    def notes(self, is_old_side):
        return []

    def order(self):
        return None

    def averages(self, values):
        return {}

    def idle(self):
        return []

    def variable(self, value=None, shape=None, name=None):
        """From a value, or else drawn in a shape."""
        self.steps.settle()
        key, is_drawn = name or f"Variable_{len(self.weights.tensors)}", value is None
        if is_drawn:
            value = 0.6 * self.draws.generator(self.draws.site("normal", "initializer"), shape).standard_normal(shape)
        self.weights.tensors[key] = tensor = Tensor(np.asarray(value, "float32"), key=key)
        self.weights.fresh.append(Weight(key, value.shape, True, is_named=bool(name), is_drawn=is_drawn))
        self.steps.take_in()
        return tensor

    def batch(self, x, y):
        self._tape = []
        return map(Tensor, self.steps.fed({"x 0": x, "y 0": y}, BATCH).values())

    def op(self, kind, *inputs):
        forward, backward = OPS[kind]
        self._tape.append(Tensor(forward(*(each.value for each in inputs)), kind, inputs, backward))
        return self._tape[-1]

    def columns(self, tensor, start, stop):
        def backward(gradient, result, whole):
            return (np.pad(gradient, [(0, 0), (start, whole.shape[1] - stop)], "constant"),)

        self._tape.append(Tensor(tensor.value[:, start:stop], "Slice", [tensor], backward))
        return self._tape[-1]

    def dropout(self, tensor, rate):
        shape = tensor.value.shape
        noise = DISTRIBUTIONS["uniform"](self.draws.generator(self._dropout, shape), shape)
        return self.op("Mul", tensor, Tensor((noise >= rate) / np.float32(1 - rate)))

    def gradients(self, loss):
        found, wiring = {loss: np.float32(1)}, Wiring()
        for result in (each for each in reversed(self._tape) if each in found):
            parts = result.backward(found[result], result.value, *(each.value for each in result.inputs))
            for tensor, part in zip(result.inputs, parts):
                found[tensor] = found.get(tensor, 0) + part
        for key, tensor in self.weights.tensors.items():
            wiring.add_weight(tensor, key)
        for result in self._tape:
            has_data = not all(map(wiring.knows, result.inputs))
            wiring.add(result.kind, result.inputs, [result], takes_data=has_data, transposes=result.kind == "Transpose")
        gradients = {tensor.key: gradient for tensor, gradient in found.items() if tensor.key}
        self.steps.derived(Derivation(float(loss.value), gradients, [], wiring.operations))
        return gradients

    def descend(self, gradients, rate):
        self.steps.applying(list(gradients), OptimizerFacts("SGD", "", {"learning_rate": rate}, {}, self.steps.closed))
        self.weights.write({key: value - rate * gradients[key] for key, value in self.weights.read(gradients).items()})
