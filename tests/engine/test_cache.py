"""A repeated call skips nearly all of the first one's work. It must still notice every change."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._engine import gradient_call

from ..matrix.zoo import functional, normal
from .models import X, Y, assert_close, by_hand, classifier, node_count


@pytest.fixture
def long_ways(monkeypatch):
    """A list that grows whenever a call cannot take its shortcut."""
    calls, real = [], gradient_call.pass_over_data
    monkeypatch.setattr(gradient_call, "pass_over_data", lambda *arguments: calls.append(1) or real(*arguments))
    return calls


@pytest.mark.core
def test_a_warm_call_takes_new_rows_and_weights_and_still_checks_them(f, long_ways):
    model = classifier(f, "sparse_categorical_crossentropy")
    function = lg.gradient_function(model, wrt=["weights", "inputs"])
    first = function(X, Y.argmax(1), np.ones(6))
    kept = {key: array.copy() for key, array in first.items()}
    f.seed_weights(model, seed=1)
    nodes = node_count(f)
    for rows in (6, 4, 1):
        weights = np.linspace(0.5, 3, rows)
        assert_close(function(X[:rows], Y[:rows].argmax(1), weights), by_hand(f, model, X[:rows], Y[:rows], weights))
    assert (len(long_ways), node_count(f), first == kept) == (1, nodes, True)
    for table in ({0: 0.5, 1: 3.0, 2: 1.0}, {0: 2.0, 1: 1.0, 2: 4.0}):
        found = lg.gradients(model, X, Y.argmax(1), class_weight=table, wrt=["weights", "inputs"])
        assert_close(found, by_hand(f, model, weights=[table[each] for each in Y.argmax(1)]))
    assert len(long_ways) == 2
    with pytest.raises(lg.Error, match="6 rows, but sample_weight has 1"):
        function(X, Y.argmax(1), np.ones(1))


@pytest.mark.slow
def test_a_warm_call_keeps_its_refusals_and_warnings(f):
    model = f.seed_weights(functional(f, (2,), [f.layers.Embedding(9, 3), f.layers.Softmax()], dtype="int32"))
    ids = np.arange(8.0).reshape(4, 2)
    for _ in range(2):
        lg.gradients(model, ids, of=lg.output(2))
        with pytest.warns(lg.GradientWarning, match="whole softmax"):
            lg.gradients(model, ids)
    for x, index, cause in [(ids + 0.5, 2, "cannot hold"), (ids, 3, "out of range"), (ids, [1, 2], "2 indices")]:
        with pytest.raises(lg.Error, match=cause):
            lg.gradients(model, x, of=lg.output(index))


@pytest.mark.slow
def test_arrays_reach_their_own_inputs_even_if_the_first_call_had_one_for_both(f):
    a, b = f.layers.Input((1,), name="a"), f.layers.Input((1,), name="b")
    model, u, v = f.keras.Model([b, a], f.layers.Multiply()([a, b])), normal(), normal(seed=2)
    lg.gradients(model, {"a": u, "b": u}, wrt="inputs")
    assert_close(lg.gradients(model, {"a": u, "b": v}, wrt="inputs"), {"a": v[:, None], "b": u[:, None]})


def test_freezing_is_noticed_at_once(f):
    model = classifier(f)
    function = lg.gradient_function(model, of=lg.output(0))
    assert len(function(X)) == len(function(X)) == 4
    model.get_layer("hidden").trainable = False
    assert list(function(X)) == ["head/kernel", "head/bias"]
    if f.name == "keras3":
        model.get_layer("head").bias.trainable = False
        assert list(function(X)) == ["head/kernel"]


@pytest.mark.slow
def test_a_swapped_layer_and_a_changed_loss_are_noticed(eager):
    f = eager
    model = f.keras.Sequential([f.layers.Activation("relu", input_shape=(5,)), f.layers.Activation("linear")])
    scale = [1.0]
    model.compile(f.sgd(), lambda y, out: scale[0] * 6 * f.tf.reduce_sum(out, -1))
    function = lg.gradient_function(model, wrt="inputs")
    assert_close(function(X, X), [X > 0])
    scale[0] = 2.0
    assert_close(function(X, X), [2 * (X > 0)])
    model.pop()
    model.add(f.layers.Activation("tanh"))
    assert_close(function(X, X), [2 * (X > 0) / np.cosh(X) ** 2])


def test_a_warm_call_notices_clear_session(graph_keras2):
    function = lg.gradient_function(classifier(graph_keras2))
    assert function(X, Y) == function(X, Y)
    graph_keras2.K.clear_session()
    with pytest.raises(lg.Error, match="clear_session"):
        function(X, Y)


@pytest.mark.slow
def test_a_loop_is_traced_at_the_first_call_alone(eager):
    f = eager
    models = [functional(f, (3, 2), [f.layers.SimpleRNN(3, unroll=unroll)]) for unroll in (False, True)]
    models[1].compile(f.sgd(), "mse")
    models[1].set_weights(models[0].get_weights())
    traces, call = [], models[0].layers[-1].cell.call
    vars(models[0].layers[-1].cell)["call"] = lambda inputs, states, training=None: (
        traces.append(1) or call(inputs, states)
    )
    x, y = np.random.RandomState(0).randn(20, 3, 2), np.zeros((20, 3))
    lg.gradients(models[0], x, y, loss="mse")
    count = len(traces)
    for rows in (20, 17):  # the first size has a program of its own
        found = lg.gradients(models[0], x[:rows], y[:rows], loss="mse")
        assert_close(found, f.sgd_step(models[1], x[:rows], y[:rows])[0])
    assert len(traces) == count > 0


@pytest.mark.slow
def test_many_calls_leave_nothing_behind(f):
    if f.mode == "eager" and f.version == (2, 15):
        pytest.skip("TF 2.15 itself keeps some bytes of every eager tensor")
    model = classifier(f)

    def size_after(calls):
        for at in range(calls):
            lg.gradients(model, X[: 1 + at % 6], of=lg.output(at % 3))
        gc.collect()
        return node_count(f), sys.getallocatedblocks()

    (nodes, blocks), (later_nodes, later_blocks) = size_after(100), size_after(2000)
    assert later_nodes == nodes and later_blocks - blocks < 500


@pytest.mark.slow
def test_threads_get_right_answers_and_leave_the_statistics(trainable):
    f = trainable
    model = classifier(f, extra=[f.layers.BatchNormalization(name="norm")])
    before = f.values(model.weights)

    def call(at):
        return lg.gradients(model, X[: 3 + at % 3], Y[: 3 + at % 3], training=bool(at % 2))

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(call, range(60)))  # the first calls, which build, are among them
    for now, then in zip(f.values(model.weights), before):
        np.testing.assert_array_equal(now, then)
    expected = [f.sgd_step(model, X[: 3 + at % 3], Y[: 3 + at % 3])[0] if at % 2 else call(at) for at in range(6)]
    for at, each in enumerate(found):
        assert_close(each, expected[at % 6], 1e-4)


@pytest.mark.slow
def test_a_graph_model_is_not_kept_alive(graph_keras2):
    model = classifier(graph_keras2)
    assert lg.gradients(model, X, Y) == lg.gradients(model, X, Y)
    reference = weakref.ref(model)
    del model
    graph_keras2.reset()
    gc.collect()
    assert reference() is None
