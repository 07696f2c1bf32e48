import gc
import random
import weakref

import numpy as np
import pytest

import legacy_grads as lg

from ..matrix.zoo import functional, normal, one_hot
from .models import X, Y, assert_close, by_hand, classifier, node_count

EVERYTHING = ["weights", "inputs", "layers"]


def noisy_model(f):
    """Everything that a careless call would disturb: random streams, moving statistics, losses and a loop."""
    l2 = f.keras.regularizers.l2(0.01)
    inner = [f.layers.SimpleRNN(3, name="rnn"), f.layers.Dense(4, activity_regularizer=l2)]
    inner += [f.layers.BatchNormalization()] if hasattr(f.layers, "BatchNormalization") else []
    layers = [functional(f, (2, 3), inner, "inner"), f.layers.Dropout(0.3, seed=7), f.layers.Dropout(0.1)]
    model = functional(f, (2, 3), [*layers, f.layers.Dense(3, activation="softmax")])
    metrics = {"metrics": ["accuracy"], "weighted_metrics": ["mse"]}
    model.compile(f.sgd(0.1), "categorical_crossentropy", **metrics)
    return model


def trained(f, look):
    f.reset()
    if f.mode == "eager":
        f.K.clear_session()
    np.random.seed(0)
    random.seed(0)
    getattr(f.keras.utils, "set_random_seed", f.tf.compat.v1.set_random_seed)(0)
    model, x, y = noisy_model(f), normal(2, 3), one_hot()
    seen = []

    def take(*_, **__):
        if look:
            seen.append(lg.gradients(model, x, y, training=True, sample_weight=np.arange(6), wrt=EVERYTHING))

    take()  # before Keras has built its train function, or run its session
    callback = f.keras.callbacks.LambdaCallback(on_batch_end=take)
    history = model.fit(x, y, batch_size=3, epochs=2, verbose=0, shuffle=False, callbacks=[callback]).history
    assert len(seen) == (5 if look else 0)
    return f.values(model.weights), history, np.random.rand(), random.random()


@pytest.mark.core
def test_training_is_bit_for_bit_the_same(trainable):
    if trainable.version == (2, 0) and trainable.mode == "eager":
        pytest.skip("TF 2.0 does not repeat this training in one process, even with no gradient call")
    plain, watched = trained(trainable, False), trained(trainable, True)
    for expected, found in zip(plain[0], watched[0]):
        np.testing.assert_array_equal(found, expected)
    assert watched[1:] == plain[1:]


def test_fit_still_works_with_dropout_inside_a_loop(graph_keras2):
    """It is not compared bit for bit, since with such dropout two plain runs of TensorFlow 2 differ."""
    f = graph_keras2
    model = functional(f, (2, 3), [f.layers.SimpleRNN(3, dropout=0.2)])
    model.compile(f.sgd(0.01), "mse")
    before = lg.gradients(model, normal(2, 3), Y)
    model.fit(normal(2, 3), Y, epochs=20, verbose=0)
    assert before.disconnected == {} and lg.gradients(model, normal(2, 3), Y).target < before.target


@pytest.mark.core
def test_the_model_keeps_its_attributes_and_a_second_call_adds_no_node(f):
    model = classifier(f, extra=[f.layers.Dropout(0.5)])

    def state():
        nodes = [len(layer._inbound_nodes) for layer in model.layers]
        return {key: id(value) for key, value in vars(model).items()}, nodes, len(model.losses)

    def call(rows, index):
        lg.gradients(model, X[:rows], Y[:rows], sample_weight=np.ones(rows), wrt=EVERYTHING, training=True)
        lg.gradients(model, X[:rows], of=lg.output(index), batch_size=2)
        lg.gradients(model, X[:rows], of=lambda out: out[:, 0])
        lg.gradients(model, dataset)

    dataset = f.tf.data.Dataset.from_tensor_slices((X, Y)).batch(4)
    before = state()
    call(6, 0)
    assert state() == before
    nodes = node_count(f)
    call(3, 1)
    assert node_count(f) == nodes


def test_dropout_acts_in_training_alone(f):
    model = f.seed_weights(functional(f, (400,), [f.layers.Dropout(0.5)]))
    x = np.ones((6, 400))
    assert set(np.unique(lg.gradients(model, x, wrt="inputs", training=True)["input"])) == {0, 2}
    assert set(np.unique(lg.gradients(model, x, wrt="inputs")["input"])) == {1}


def test_the_state_of_a_recurrent_layer_is_used_and_kept(trainable):
    f = trainable
    inputs = f.layers.Input(batch_shape=(6, 2, 3))
    layer = f.layers.SimpleRNN(3, stateful=True)
    model = f.keras.Model(inputs, layer(inputs))
    model.compile(f.sgd(), "mse")
    f.seed_weights(model).predict_on_batch(normal(2, 3))
    (before,) = f.values(layer.states)
    found = lg.gradients(model, normal(2, 3), Y, training=True)
    assert before.any()
    np.testing.assert_array_equal(f.values(layer.states)[0], before)
    assert_close(found, f.sgd_step(model, normal(2, 3), Y)[0])
    with pytest.raises(lg.Error, match="exactly 6 rows"):
        lg.gradients(model, normal(2, 3)[:4], Y[:4])


def test_a_variable_that_a_layer_assigns_to_is_put_back(trainable):
    f = trainable

    class Counting(f.layers.Layer):
        def build(self, shape):
            self.calls = self.add_weight(name="calls", shape=(), initializer="ones", trainable=False)
            self.built = True

        def call(self, inputs):
            add = f.tf.compat.v1.assign_add if f.name == "standalone" else type(self.calls).assign_add
            update = add(self.calls, 1.0)
            with f.tf.control_dependencies([update] if f.mode == "graph" else []):
                return inputs * f.tf.identity(self.calls + 0)

    f.reset(resource_variables=f.name != "standalone")
    model = functional(f, (5,), [Counting()])
    for _ in range(2):
        assert_close(lg.gradients(model, X, wrt="inputs"), [np.full(X.shape, 2)])
    assert f.values(model.weights) == [1]


def test_a_model_that_only_runs_eagerly(eager):
    f = eager

    class Peeking(f.layers.Layer):
        def compute_output_shape(self, shape):
            return shape

        def call(self, inputs):
            return inputs * float(inputs.numpy().size > 0)

    dynamic = {} if f.name == "keras3" else {"dynamic": True}
    model = classifier(f, None, extra=[Peeking(**dynamic)])
    found = lg.gradients(model, X, of=lg.output(1, logits=True), wrt=["weights", lg.layers("hidden")])
    assert_close(found, by_hand(f, model, d_logits=np.tile([0, 1, 0], (6, 1))))


def test_running_op_by_op_leaves_statistics_and_random_streams(eager):
    f = eager

    def predictions(look):
        random.seed(0)
        getattr(f.keras.utils, "set_random_seed", f.tf.compat.v1.set_random_seed)(0)
        model = classifier(
            f, None, [f.layers.BatchNormalization(), f.layers.Dropout(0.5), f.layers.Dropout(0.5, seed=3)]
        )
        model.compile(f.sgd(), "mse", run_eagerly=True)
        if look:
            lg.gradients(model, X, Y, training=True)
        return [*f.values(model.weights), model(X, training=True).numpy()]

    for expected, found in zip(predictions(False), predictions(True)):
        np.testing.assert_array_equal(found, expected)


def test_a_recompile_and_new_weights_are_noticed(f):
    model = classifier(f, "mse")
    function = lg.gradient_function(model)
    function(X, Y)
    model.compile(f.sgd(), "categorical_crossentropy")
    assert_close(function(X, Y), by_hand(f, model))
    f.seed_weights(model, seed=1)
    assert_close(function(X, Y), by_hand(f, model))


def test_a_changed_setting_of_a_layer_is_noticed(eager):
    f = eager

    class Scale(f.layers.Layer):
        def call(self, inputs):
            return self.factor * inputs

    layer = Scale()
    layer.factor = 2.0
    model = functional(f, (5,), [layer])
    assert (lg.gradients(model, X, wrt="inputs")["input"] == 2).all()
    layer.factor = 3.0
    assert (lg.gradients(model, X, wrt="inputs")["input"] == 3).all()


def test_the_cache_keeps_no_model_alive(eager):
    model = classifier(eager)
    lg.gradients(model, X, Y, wrt=EVERYTHING)
    assert lg.gradients(model, X, Y) == lg.gradients(model, X, Y)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None
