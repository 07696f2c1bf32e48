"""The graphs of TF 1.15 against the newest stack, and against their rewrites in Keras."""

import numpy as np
import pytest

import legacy_grads as lg

from ..commands.conftest import run
from ..graphs import assert_recorded, data_of
from .conftest import side

pytestmark = pytest.mark.slow

REWRITE = """
import keras

def right(activation="tanh"):
    layers = keras.layers.Dense(6, activation), keras.layers.Dense(3, "softmax")
    return keras.Sequential([keras.Input((4,)), *layers])

def wrong():
    return right("relu")
"""


def test_a_frozen_graph_on_the_command_line(graphs, tmp_path):
    np.save(tmp_path / "data.npy", data_of(graphs / "dense")["x"])
    request = ["--data", tmp_path / "data.npy", "--of", "tensor:scores:1", "--wrt", "inputs,weights"]
    result = run("gradients", graphs / "dense/frozen.pb", *request, "--on", side("latest"), "--out", tmp_path / "g.npz")
    assert (result.returncode, result.stderr) == (0, "")
    assert_recorded(lg.load(tmp_path / "g.npz"), graphs / "dense")


@pytest.mark.parametrize("training", [False, True])
def test_a_slim_resnet_agrees_with_itself(parity, graphs, training):
    report = parity(graphs / "resnet/checkpoint", training=training)
    assert report.ok and len(report.rows) > 30, report


def test_a_graph_against_its_rewrite_and_its_snapshot(parity, graphs, tmp_path):
    (tmp_path / "new.py").write_text(REWRITE)
    path = graphs / "dense/saved_model"
    lg.record(path, path=tmp_path / "old.npz", on=side("tf1.15"))
    assert lg.verify(path, tmp_path / "old.npz", on=side("latest")).ok
    for name, is_ok in (("right", True), ("wrong", False)):
        rewrite = f"{tmp_path / 'new.py'}:{name}"
        assert parity(path, new_model=rewrite).ok == is_ok
        assert lg.verify(rewrite, tmp_path / "old.npz", on=side("latest")).ok == is_ok


def test_a_connection_holds_a_graph(graphs):
    folder = graphs / "dense"
    with lg.connect(folder / "checkpoint", side("tf1.15")) as old:
        assert_recorded(
            old.gradients(data_of(folder)["x"], of=lg.tensor("scores", 1), wrt=["inputs", "weights"]), folder
        )
