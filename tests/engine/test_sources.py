import numpy as np
import pytest

import legacy_grads as lg

from ..matrix import zoo
from ..matrix.zoo import functional, normal
from .models import X, Y, assert_close, by_hand, classifier


@pytest.mark.core
def test_order_follows_wrt_and_then_the_model(f):
    model = classifier(f)
    wrt = [lg.weights("*/bias"), model.get_layer("hidden"), model.weights[2], "inputs", lg.weights("head")]
    found = lg.gradients(model, X, Y, wrt=wrt)
    assert list(found) == ["hidden/bias", "head/bias", "hidden/output", "head/kernel", "input"]
    assert_close(found, by_hand(f, model))


@pytest.mark.core
def test_inside_a_nested_backbone(f):
    backbone = functional(f, (5,), [f.layers.Dense(4, activation="tanh", name="hidden")], "backbone")
    model = f.seed_weights(functional(f, (5,), [backbone, f.layers.Dense(3, activation="softmax", name="head")]))
    found = lg.gradients(
        model, X, Y, loss="categorical_crossentropy", wrt=[lg.layers("hidden"), lg.weights("backbone")]
    )
    expected = by_hand(f, model)
    assert list(found) == ["backbone/hidden/output", "backbone/hidden/kernel", "backbone/hidden/bias"]
    assert_close(found, [expected[key] for key in ("hidden/output", "hidden/kernel", "hidden/bias")])


def test_keys_have_no_cell_scope(f):
    both = f.layers.Bidirectional(f.layers.SimpleRNN(2, use_bias=False, unroll=True, name="rnn"), name="both")
    model = f.seed_weights(functional(f, (2, 3), [both]))
    leaves = ("kernel", "recurrent_kernel")
    expected = [f"both/{side}_rnn/{leaf}" for side in ("forward", "backward") for leaf in leaves]
    assert list(lg.gradients(model, normal(2, 3))) == expected


@pytest.mark.core
@pytest.mark.parametrize("nested", [False, True])
def test_calls_of_a_shared_layer_are_numbered_as_written(f, nested):
    left, right = f.layers.Input((2,), name="left"), f.layers.Input((2,))
    shared = f.layers.Dense(2, name="shared")
    first, second = shared(left), shared(right)
    model = f.keras.Model([left, right], f.layers.Subtract(name="gap")([second, first]), name="pair")
    if nested:
        inputs = [f.layers.Input((2,), name="left"), f.layers.Input((2,))]
        model = f.keras.Model(inputs, model(inputs))
    found = lg.gradients(f.seed_weights(model), [normal(2), normal(2)], wrt=[lg.layers("shared"), "inputs"])
    path = "pair/shared" if nested else "shared"
    assert list(found) == [f"{path}/output_0", f"{path}/output_1", "left", "input_1"]
    assert (found[f"{path}/output_0"] == -1).all() and (found[f"{path}/output_1"] == 1).all()


def test_a_layer_that_returns_its_input_gets_only_its_own_share(f):
    inputs = f.layers.Input((2,))
    trunk = f.layers.Dense(2, name="trunk")(inputs)
    tripled = f.layers.Lambda(lambda t: 3 * t)(f.layers.Activation("linear", name="same")(trunk))
    model = f.seed_weights(f.keras.Model(inputs, f.layers.Add()([trunk, tripled])))
    found = lg.gradients(model, normal(2), wrt=lg.layers("same", "trunk"))
    assert_close(found, [np.full((6, 2), 3), np.full((6, 2), 4)])


@pytest.mark.core
def test_layers_inside_a_layer_of_ones_own(f):
    class Block(f.layers.Layer):
        def __init__(self):
            super().__init__(name="block")
            self.parts = [
                f.layers.Lambda(lambda t: 2 * t, name="twice"),
                f.layers.Lambda(lambda t: 3 * t, name="thrice"),
            ]

        def call(self, inputs):
            return self.parts[1](self.parts[0](inputs))

    found = lg.gradients(functional(f, (5,), [Block()]), X, wrt="layers")
    expected = {"block/twice/output": 3, "block/thrice/output": 1, "block/output": 1}
    assert found == {key: np.full(X.shape, value) for key, value in expected.items()}


def test_layers_inside_a_call_that_is_a_tf_function(f):
    if f.name == "standalone":
        pytest.skip("standalone Keras has no tf.function support")

    class Classifier(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.hidden = f.layers.Dense(4, activation="tanh", name="hidden")
            self.head = f.layers.Dense(3, activation="softmax", name="head")

        @f.tf.function
        def call(self, inputs):
            return self.head(self.hidden(inputs))

    model = Classifier()
    for wrt in (lg.layers("hidden"), "weights"):
        assert_close(lg.gradients(model, X, Y, loss="categorical_crossentropy", wrt=wrt), by_hand(f, model))


def test_ops_between_layers_are_not_layers(f):
    if f.name == "standalone":
        pytest.skip("standalone Keras takes no ops between layers")
    inputs = f.layers.Input((5,))
    model = f.seed_weights(f.keras.Model(inputs, 3 * f.layers.Dense(2, name="only")(inputs)))
    assert lg.gradients(model, X, wrt="layers") == {"only/output": np.full((6, 2), 3)}


def test_frozen_weights_come_only_by_name_and_freezing_is_noticed(f):
    model = classifier(f, None)
    options = {"loss": "categorical_crossentropy"}
    assert len(lg.gradients(model, X, Y, **options)) == 4
    model.get_layer("hidden").trainable = False
    assert list(lg.gradients(model, X, Y, **options)) == ["head/kernel", "head/bias"]
    assert_close(lg.gradients(model, X, Y, wrt=lg.weights("hidden/*"), **options), by_hand(f, model))


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (lambda tf, t: tf.stop_gradient(t), "stop_gradient"),
        (lambda tf, t: tf.one_hot(tf.argmax(t, -1), 4), "argmax"),
    ],
)
def test_a_disconnected_source_gives_zeros_one_warning_and_the_reason(f, block, reason):
    model = classifier(f, None, extra=[f.layers.Lambda(lambda t: block(f.tf, t))])
    with pytest.warns(lg.GradientWarning) as caught:
        found = lg.gradients(model, X, Y, wrt=["weights", "inputs"], loss="mse")
    assert [each.category for each in caught].count(lg.GradientWarning) == 1
    assert list(found.disconnected) == ["hidden/kernel", "hidden/bias", "input"]
    assert all(reason in text for text in found.disconnected.values())
    assert found["input"].shape == X.shape and not found["input"].any() and found["head/bias"].any()
    with pytest.raises(lg.Error, match=f"depends on nothing.*{reason}"):
        lg.gradients(model, X, Y, wrt="inputs", loss="mse")


def test_an_embedding_gives_a_dense_gradient_and_its_ids_none(f):
    model = f.seed_weights(functional(f, (5,), [f.layers.Embedding(9, 2, name="embed")]))
    ids = zoo.token_ids()
    with pytest.warns(lg.GradientWarning, match="integer ids"):
        found = lg.gradients(model, ids, wrt=["weights", "inputs"], batch_size=4)
    assert type(found["embed/embeddings"]) is np.ndarray and found["input"].shape == ids.shape
    np.testing.assert_array_equal(found["embed/embeddings"].T, [np.bincount(ids.ravel(), minlength=9)] * 2)


@pytest.mark.parametrize(
    "options", [pytest.param({}, marks=pytest.mark.core), {"batch_size": 3}, {"per_example": True, "batch_size": 5}]
)
def test_the_values_come_with_the_gradients(f, options):
    backbone = functional(f, (5,), [f.layers.Dense(4, activation="tanh", name="hidden")], "backbone")
    model = f.seed_weights(functional(f, (5,), [backbone, f.layers.Dense(3, activation="softmax", name="head")]))
    kernel, bias = f.values(backbone.weights)
    asked = {"of": lg.output(1), "wrt": [lg.layers("hidden"), "inputs", lg.weights("hidden/bias")], **options}
    plain = lg.gradients(model, X, **asked)
    with pytest.raises(KeyError, match="with_values=True"):
        plain.source_values["input"]
    for x in (-X, X):  # the second call is warm
        found = lg.gradients(model, x, with_values=True, **asked)
        assert list(found.source_values) == list(found)
        assert_close(found.source_values, [np.tanh(x @ kernel + bias), x, bias])
    assert_close(found, plain)


def test_a_value_has_the_dropout_of_its_gradient(f):
    model = functional(f, (5,), [f.layers.Dropout(0.5, name="drop")])
    found = lg.gradients(model, X, wrt=["inputs", lg.layers("drop")], training=True, with_values=True)
    assert set(np.unique(found["input"])) == {0, 2}
    assert_close({"drop": found.source_values["drop/output"]}, [X * found["input"]])
