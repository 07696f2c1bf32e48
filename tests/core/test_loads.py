"""First values that the new program replaces before it uses them do not matter."""

import numpy as np
import pytest

from . import threads

START = np.float32([[0, 1, -2], [0.3, 0.1, 5], [1, 1, 0]])
OTHER = START + 1


def program(first, load=None):
    def train(framework):
        kernel = framework.variable(first, name="kernel")
        if load is not None:
            kernel.value = load(kernel.value)
        x, _ = framework.batch(START, START)
        loss = framework.op("MeanSquare", framework.op("MatMul", x, kernel))
        framework.descend(framework.gradients(loss), 0.01)

    return train


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        (lambda own: START, []),
        (None, ["initializer:kernel"]),
        (np.copy, ["initializer:kernel"]),
        (lambda own: np.concatenate([START[:2], own[2:]]), ["initializer:kernel"]),
        (lambda own: OTHER, ["start:kernel"]),
    ],
    ids=["right", "none", "its own", "a part", "wrong"],
)
def test_a_load_is_compared_in_place_of_the_first_values(load, expected):
    report = threads.parity(program(START), program(OTHER, load), None)
    assert [each.id for each in report.differences] == expected and report.ok == (not expected), report
