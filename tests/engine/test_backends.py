"""Which route runs, and what only graph mode has."""

import numpy as np
import pytest

import legacy_grads as lg

from ..matrix.zoo import functional, normal, one_hot
from .models import X, Y, assert_close, by_hand, classifier


def spy(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)

    def recorded(*args, **kwargs):
        calls.append(args)
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, recorded)
    return calls


@pytest.mark.core
def test_graph_mode_runs_k_gradients_in_a_k_function_over_the_models_feeds(graph_keras2, monkeypatch):
    f = graph_keras2
    model = classifier(f)
    functions, gradients = spy(monkeypatch, f.K, "function"), spy(monkeypatch, f.K, "gradients")
    tapes = spy(monkeypatch, f.tf.GradientTape, "gradient")
    assert_close(lg.gradients(model, X, Y), by_hand(f, model))
    ((feeds, _),), ((target, sources),) = functions, gradients
    assert list(map(id, feeds)) == list(map(id, model._feed_inputs + model._feed_targets + model._feed_sample_weights))
    assert target.op.inputs[0] is model.total_loss or target is model.total_loss
    assert list(map(id, sources)) == list(map(id, model.trainable_weights))
    assert not tapes


@pytest.mark.core
def test_eager_mode_runs_a_tape(eager, monkeypatch):
    model = classifier(eager)
    tapes, symbolic = spy(monkeypatch, eager.tf.GradientTape, "gradient"), spy(monkeypatch, eager.tf, "gradients")
    assert_close(lg.gradients(model, X, Y), by_hand(eager, model))
    assert len(tapes) == 1 and not symbolic


@pytest.mark.parametrize("backend", ["tape", "graph"])
def test_a_forced_backend_runs(f, backend):
    model = classifier(f)
    found = lg.gradients(model, X, Y, wrt=["weights", "inputs", lg.layers("hidden")], backend=backend)
    assert (found.backend, found.runtime.mode) == (backend, f.mode)
    assert_close(found, by_hand(f, model))


@pytest.mark.core
def test_reference_variables_work_in_the_graph_and_refuse_a_tape(f):
    if f.name != "standalone" or not f.is_keras224:
        pytest.skip("only Keras 2.2.4 makes reference variables")
    f.reset(resource_variables=False)
    model = classifier(f, extra=[f.layers.Dropout(0.5)])
    assert_close(lg.gradients(model, X, Y), by_hand(f, model))
    with pytest.raises(lg.Error, match=r'reference variable.*backend="graph"'):
        lg.gradients(model, X, Y, backend="tape")


def test_the_backend_follows_the_model_not_the_process(eager):
    f = eager
    if f.name == "keras3":
        pytest.skip("Keras 3 keeps no session for a graph")
    graph = f.tf.Graph()
    with graph.as_default():
        model = functional(f, (5,), [f.layers.Dense(1, use_bias=False)])
    later = classifier(f)  # which makes Keras swap its base classes back
    assert (lg.detect().mode, lg.detect(model).mode, lg.detect(model).backend) == ("eager", "graph", "graph")
    assert_close(lg.gradients(model, X), [X.sum(0)[:, None]])
    expected = by_hand(f, later)
    with graph.as_default():
        assert_close(lg.gradients(later, X, Y), expected)
    f.K.clear_session()


@pytest.mark.core
def test_recurrent_layers_after_the_session_has_run(graph_keras2):
    f = graph_keras2
    models = [functional(f, (3, 2), [f.layers.SimpleRNN(3, unroll=unroll)]) for unroll in (False, True)]
    for model in models:
        model.compile(f.sgd(), "mse")
    models[1].set_weights(models[0].get_weights())
    x = normal(3, 2)
    models[0].predict(x)
    assert_close(lg.gradients(models[0], x, Y), f.sgd_step(models[1], x, Y)[0])


def test_a_loss_that_reads_tensors_of_the_graph(graph_keras2):
    """The TF 1 way to write a variational autoencoder."""
    f = graph_keras2
    inputs = f.layers.Input((5,))
    code = functional(f, (5,), [f.layers.Dense(2, name="code")], "encoder")(inputs)
    model = f.keras.Model(inputs, f.layers.Dense(5)(code))
    model.add_loss(0.5 * f.K.mean(f.K.abs(code)))
    model.compile(f.sgd(), lambda y, out: f.K.mean(f.K.square(y - out), -1) + f.K.sum(f.K.square(code), -1))
    f.seed_weights(model)
    found = lg.gradients(model, X, X, wrt=["weights", lg.layers("code")])
    step = f.sgd_step(model, X, X)[0]
    assert_close({**found, "encoder/code/output": found["encoder/code/output"].sum(0)}, [*step, step[1]])


def test_a_gradient_override_is_kept(graph_keras2):
    f = graph_keras2
    with f.tf.compat.v1.get_default_graph().gradient_override_map({"Relu": "Identity"}):
        inner = functional(f, (5,), [f.layers.Activation("linear", name="first"), f.layers.Activation("relu")], "inner")
        model = functional(f, (5,), [inner, f.layers.GaussianNoise(0.1)])
    assert_close(lg.gradients(model, X, wrt=["inputs", lg.layers("first")], training=True), [np.ones(X.shape)] * 2)


@pytest.mark.parametrize("phase", [0, 1])
@pytest.mark.parametrize("set_first", [True, False])
def test_training_wins_over_a_learning_phase_that_was_set(f, phase, set_first):
    if f.name == "keras3":
        pytest.skip("Keras 3 has no learning phase")
    try:
        if set_first:
            f.K.set_learning_phase(phase)
        model = functional(f, (400,), [f.layers.Dropout(0.5)])
        f.K.set_learning_phase(phase)
        for training, values in ((False, {1}), (True, {0, 2})):
            assert (
                set(np.unique(lg.gradients(model, np.ones((6, 400)), wrt="inputs", training=training)["input"]))
                == values
            )
        assert f.K.learning_phase() == phase
    finally:
        f.K.clear_session()


def test_a_layer_frozen_after_compile_trains_as_keras_trains_it(trainable):
    f = trainable
    if not hasattr(f.layers, "BatchNormalization"):
        pytest.skip("this Keras has no BatchNormalization")
    model = classifier(f, extra=[f.layers.BatchNormalization(name="norm")])
    model.get_layer("norm").trainable = False
    found = lg.gradients(model, X, one_hot(), training=True)
    assert not model.get_layer("norm").trainable
    assert_close(found, f.sgd_step(model, X, one_hot())[0])


@pytest.mark.core
def test_keras3_in_graph_mode_never_guesses_the_session(f):
    if f.can_train:
        pytest.skip("only Keras 3 in graph mode has no session of its own")
    with f.tf.Graph().as_default() as graph:
        f._session.__exit__(None, None, None)
        f._session = None
        model = functional(f, (5,), [f.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
        with pytest.warns(lg.GradientWarning, match="initial values"):
            assert_close(lg.gradients(model, X, wrt="inputs"), [np.ones(X.shape)])
        session = f.tf.compat.v1.Session(graph=graph)
        with pytest.raises(lg.Error, match=r"session\.as_default"):
            lg.gradients(model, X)
        with session, pytest.raises(lg.Error, match="holds no values"):
            lg.gradients(model, X)
