"""Random networks for the NumPy framework, with rewrites that change nothing and faults that do."""

import functools
from typing import NamedTuple

import numpy as np

WIDTH = 3
ACTIVATIONS = ("Tanh", "Sigmoid", "Softsign")


class Form(NamedTuple):
    """How a program writes its network down."""

    order: int = 0  # the seed of the order in which it makes its layers; 0 for first to last
    transposes: bool = False
    fuses: bool = False  # the layers of each block


def blocks_of(seed):
    """The activations of each block. Its layers read the block before, and their results are joined."""
    random = np.random.RandomState(seed)
    return [list(random.choice(ACTIVATIONS, size)) for size in random.permutation([1, 2, random.randint(1, 4)])]


def from_step(step, fault):
    return dict.fromkeys(range(step, 101), fault)


def program(blocks, form=Form(), faults=None, rounds=100):  # noqa: B008
    """`faults` has the fault of each step that is to have one."""

    def train(framework):
        op = framework.op
        layers = [(depth, None) for depth in range(len(blocks))]
        if not form.fuses:
            layers = [(depth, place) for depth, block in enumerate(blocks) for place in range(len(block))]
        weights = {}
        for position in (
            np.random.RandomState(form.order).permutation(len(layers)) if form.order else range(len(layers))
        ):
            depth, place = layers[position]
            shape = WIDTH, WIDTH * (len(blocks[depth]) if place is None else 1)
            kernel = framework.variable(shape=shape[::-1] if form.transposes else shape)
            weights[depth, place] = kernel, framework.variable(np.zeros(shape[1]))

        def dense(x, kernel, bias):
            return op("Add", op("MatMul", x, op("Transpose", kernel) if form.transposes else kernel), bias)

        def block(x, depth, fault):
            if form.fuses:
                whole = dense(x, *weights[depth, None])
                parts = [framework.columns(whole, WIDTH * n, WIDTH * (n + 1)) for n in range(len(blocks[depth]))]
            else:
                parts = [dense(x, *weights[depth, place]) for place in range(len(blocks[depth]))]
            parts = [op(activation, part) for activation, part in zip(blocks[depth], parts)]
            if fault == "activation" and depth == 1:
                parts[0] = op("Tanh", parts[0])
            if fault == "stop_gradient" and depth == 1:
                parts[0] = op("StopGradient", parts[0])
            return functools.reduce(functools.partial(op, "Sub"), parts)

        random = np.random.RandomState(1)
        for step in range(1, rounds + 1):
            fault = (faults or {}).get(step)
            x, y = random.randn(2, 8, WIDTH).astype("float32")
            x, y = framework.batch(x, y[::-1] if fault == "labels" else y)
            for depth in range(len(blocks)):
                x = block(x, depth, fault)
            x = framework.dropout(x, 0.3 if fault == "dropout" else 0.2)
            gradients = framework.gradients(op("MeanSquare", op("Sub", x, y)))
            if fault == "frozen":
                del gradients[weights[layers[-1]][0].key]
            framework.descend(gradients, 0.303 if fault == "rate" else 0.3)

    return train
