import importlib

import numpy as np
import pytest

import legacy_grads as lg

from .. import flavours
from ..matrix.zoo import functional
from .models import X, Y, classifier

IDS = Y.argmax(1)
BAD = [
    ({"x": X[:, :4]}, r"takes shape \(None, 5\), but got \(6, 4\)"),
    ({"x": X[0], "y": None}, r"x\[None\]"),
    ({"x": [X, X]}, "1 input.* x holds 2"),
    ({"x": {"other": X}}, "nothing for the input"),
    ({"x": [[1, 2], [3]]}, "Pad rows"),
    ({"x": np.full((6, 5), "a")}, "takes float32"),
    ({"x": None}, "x holds 0"),
    ({"y": Y[:5]}, "6 rows, but y has 5"),
    ({"y": IDS}, "sparse_categorical_crossentropy"),
    ({"y": Y[:, :1], "loss": "mse"}, r"needs \(None, 3\)"),
    ({"y": {"haed": Y}}, "Did you mean 'head'"),
    ({"y": IDS + 5, "loss": "sparse_categorical_crossentropy"}, "valid range"),
    ({"y": None, "of": "loss"}, "needs labels"),
    ({"x": X[:0], "y": Y[:0]}, "no rows"),
    ({"x": iter([]), "y": None}, "no rows"),
    ({"x": iter([(X, Y)])}, "must come with it"),
    ({"sample_weight": np.ones(5)}, "sample_weight has 5"),
    ({"sample_weight": np.ones((6, 3))}, "one weight for each row"),
    ({"class_weight": [1, 2, 3]}, "must be a dict"),
    ({"wrt": lg.weights("hiden/kernel")}, "Did you mean 'hidden/kernel'"),
    ({"wrt": lg.layers("haed")}, "Did you mean 'head'"),
    ({"wrt": lg.inputs("image")}, "'input'"),
    ({"wrt": "weight"}, "Did you mean 'weights'"),
    ({"wrt": [3]}, "holds a int"),
    ({"of": lg.output(3)}, "index 3 is out of range.* 3 classes"),
    ({"of": lg.output([0, 1])}, "2 indices, but the data has 6 rows"),
    ({"of": lg.output(layer="haed")}, "Did you mean 'head'"),
    ({"of": 3}, r"lg\.output\(3\)"),
    ({"of": lg.output(0), "loss": "mse"}, "Leave one of them out"),
    ({"of": lg.output(0), "sample_weight": np.ones(6)}, "belong to a loss"),
    ({"loss": "no_such_loss"}, "no_such_loss"),
    ({"batch_size": 0}, "at least 1"),
    ({"backend": "eager"}, "auto, tape, graph"),
]


def test_bad_arguments_name_their_cause(f):
    model = classifier(f)
    for arguments, message in BAD:
        with pytest.raises(lg.Error, match=message):
            lg.gradients(model, **{"x": X, "y": Y, **arguments})


def test_labels_without_a_loss(f):
    model = classifier(f, None)
    with pytest.raises(lg.Error, match=r"no loss\. Compile it, or pass loss="):
        lg.gradients(model, X, Y)
    with pytest.raises(lg.Error, match="no loss"):
        lg.gradients(model, X, of="loss")


def test_what_is_not_a_model(f):
    with pytest.raises(lg.Error, match="from_function"):
        lg.gradients(f.layers.Dense(2), X)
    with pytest.raises(lg.Error, match=r"lg\.load"):
        lg.gradient_function("model.h5")


@pytest.mark.core
@pytest.mark.parametrize("has_run", [False, True])
def test_a_cleared_session(graph_keras2, has_run):
    model = functional(graph_keras2, (5,), [graph_keras2.layers.Dense(2)])
    if has_run:
        lg.gradients(model, X)
    graph_keras2.K.clear_session()
    with pytest.raises(lg.Error, match=r"clear_session.*Build or load the model again"):
        lg.gradients(model, X)


def test_layers_of_another_keras(f):
    others = [name for name in flavours.installed() if name != f.name] or ["bundled"] * (f.version >= (2, 6))
    if not others:
        pytest.skip("this stack has one Keras")
    stranger = importlib.import_module(flavours.MODULES[others[0]] + ".layers").Dense(2, name="stranger")

    class Mixed(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.own, self.stranger = f.layers.Dense(2), stranger

        def call(self, inputs):
            return self.stranger(self.own(inputs))

    with pytest.raises(lg.Error, match=r"'stranger' is from.*import all layers"):
        lg.gradients(Mixed(), X)


def test_inside_a_tf_function(eager):
    model = classifier(eager)
    with pytest.raises(lg.Error, match=r"inside a tf\.function"):
        eager.tf.function(lambda: lg.gradients(model, X, Y), autograph=False)()


@pytest.mark.core
def test_standalone_keras_in_eager_mode(eager):
    if "standalone" not in flavours.installed():
        pytest.skip("this stack has no standalone Keras")
    keras = importlib.import_module("keras")
    with pytest.raises(lg.Error, match=r"cannot run a model in eager mode.*tf\.keras"):
        lg.gradients(keras.Sequential([keras.layers.Dense(2)]), X)
