"""`lg.connect` to a worker in this Python. tests/across has the rest, with a worker on TF 1.15."""

import numpy as np

import legacy_grads as lg

from .conftest import SPECS, needs_both

X, Y = np.array([[1.0, 2.0], [0.0, 1.0]]), np.array([0.0, 2.0])


@needs_both
def test_a_graph_mode_worker_serves_gradients_and_takes_weights():
    with lg.connect(f"{SPECS}:linear", "graph,keras2") as side:
        found = side.gradients(X, Y)
        assert found == {"score/kernel": [[3], [5]]} and (found.target, found.backend) == (5, "graph")
        side.set_weights({"score/kernel": [[2.0], [0.0]]})
        assert side.gradients(X, Y) == {"score/kernel": [[2], [2]]}
