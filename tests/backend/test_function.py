import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import legacy_grads as lg
from legacy_grads import backend as K

from ..conftest import ROOT
from .test_gradients import CLOSE, W1, W2, H, X, network


def test_it_is_traced_once_for_all_batch_sizes(ours):
    calls = []
    model = network(ours, between=ours.layers.Lambda(lambda x: calls.append(1) or x))
    run = K.function([model.input], K.gradients(model.output, model.input))
    run([X])
    count = len(calls)
    assert run([X[:2]])[0].shape == (2, 3) and len(calls) == count


def test_a_loop_gives_the_same_once_its_shapes_are_fixed(ours):
    x = K.placeholder((None, 3))
    run = K.function([x], K.gradients(K.foldl(lambda total, row: total * row, x), x))
    for rows in [5] * 25 + [2]:
        assert_allclose(run([X[:rows]])[0], X[:rows].prod(0) / X[:rows], **CLOSE)


def test_updates_read_the_old_values(ours):
    a, b, step = K.variable(1.0), K.variable(10.0), K.placeholder(())
    run = K.function([step], [a + b], updates=[(a, b), K.update_sub(b, a * step), K.update_add(b, 100.0)])
    assert [run([2])[0], *K.batch_get_value([a, b])] == [11, 10, 108]


def test_a_weight_on_the_left_of_an_update_is_read_at_each_call(ours):
    model = network(ours)
    kernel = model.get_layer("head").kernel
    (gradient,) = K.gradients(model.output, kernel)
    run = K.function([model.input], [], updates=[K.update(kernel, kernel - 0.5 * gradient)])
    run([X]), run([X])
    assert_allclose(K.get_value(kernel), W2 - H.sum(0)[:, None], **CLOSE)


def test_an_optimizers_updates_and_clipping(f):
    if f.mode == "eager" and f.version < (2, 4):
        pytest.skip("this TensorFlow cannot make an optimizer's state in Keras's own graph")
    model, optimizer = network(f), type(f.sgd())(0.5, momentum=0.5, clipvalue=1.0)
    kernel, loss = model.get_layer("head").kernel, K.sum(model.output)
    clipped = np.tile(H.sum(0).clip(-1, 1)[:, None], 2)
    assert_allclose(K.function([model.input], K.get_gradients(optimizer, loss, [kernel]))([X])[0], clipped, **CLOSE)
    run = K.function([model.input], [loss], updates=K.get_updates(optimizer, loss, [kernel]))
    run([X]), run([X])
    assert_allclose(K.get_value(kernel), W2 - 1.25 * clipped, **CLOSE)


def test_a_moving_average_has_no_bias_towards_its_start(ours):
    average, x = K.variable(5.0), K.placeholder(())
    run = K.function([x], [], updates=[K.moving_average_update(average, x, 0.5)])
    run([2]), run([8])
    assert_allclose(K.eval(average), (0.25 * 2 + 0.5 * 8) / 0.75)


def test_a_variable_can_be_added_to_changed_and_fed(ours):
    scale, x = K.variable(2.0), K.placeholder(ndim=1)
    loss = K.variable(0.0)
    loss += (1 - 2 * scale) * K.sum(x)
    run = K.function([x, scale], [loss, *K.gradients(loss, scale)])
    K.batch_set_value([(scale, 3)])
    assert run([[1, 1]]) == [-10, -4] and run([[1], 10]) == [-19, -2] and K.eval(scale * 2) == 6
    assert K.eval(K.gradients(K.square(scale), scale)[0]) == 6


def test_a_variable_in_a_loss_follows_set_value(ours):
    model, factor = network(ours), K.variable(1.0)
    model.compile("sgd", lambda y, p: factor * K.sum(K.variable([1, 0]) * p + K.zeros((2,))))
    before = ours.loss_of(model.test_on_batch, model, X, X)
    K.set_value(factor, 2)
    assert_allclose(
        [before, ours.loss_of(model.test_on_batch, model, X, X)], np.array([1, 2]) * (H @ W2)[:, 0].sum(), 1e-5
    )


def test_under_a_tape_functions_give_values(ours):
    x = K.variable([1.0, 2.0])
    with ours.tf.GradientTape() as tape:
        y = K.sum(K.square(x) * K.constant(3))
    assert tape.gradient(y, x).numpy().tolist() == [6, 12]


def test_a_placeholder_of_unknown_rank_and_an_array_that_changes_later(ours):
    x, factors = K.placeholder(), np.array([1.0, 2.0])
    run = K.function([x], [K.sum(x * 2 * factors, axis=-1)])
    factors += 1
    assert K.int_shape(x) is None and run([[[1, 1]]])[0].tolist() == [6] and run([[1, 0]])[0] == 2


def test_a_model_on_a_computed_input(ours):
    canvas = K.placeholder((1, 3))
    stacked = ours.keras.Input(tensor=K.concatenate([K.variable(X), canvas], 0))
    output = network(ours)(stacked)
    (found,) = K.function([canvas], K.gradients(output[5, 0], canvas))([X[:1]])
    assert_allclose(found, W2[:, 0] * (1 - H[:1] ** 2) @ W1.T, **CLOSE)


def test_a_model_on_a_variable(ours):
    image = K.variable(2 * X)
    (gradient,) = K.gradients(network(ours)(image)[:, 0], image)
    K.set_value(image, X)
    assert_allclose(K.eval(gradient), W2[:, 0] * (1 - H**2) @ W1.T, **CLOSE)


def test_the_session_runs_a_structure(f):
    if f.mode == "eager" and f.version < (2, 4):
        pytest.skip("eager Keras of this TensorFlow has no session for its graph")
    model = network(f)
    is_hashable = f.mode == "graph" or f.name == "keras3"
    feed = {model.input if is_hashable else model.input.ref(): X}
    found = K.get_session().run({"y": model.output, "w": model.weights}, feed)
    assert_allclose(found["y"], H @ W2, **CLOSE)
    assert (found["w"][0] == W1).all()


def test_a_deep_expression(ours):
    x = total = K.placeholder(())
    for _ in range(600):
        total = total + 1 if ours.name == "keras3" else K.identity(total)
    assert K.function([x], [total])([0])[0] == (600 if ours.name == "keras3" else 0)


@pytest.mark.parametrize(
    ("words", "act"),
    [
        ("not fed", lambda model: K.function([], [model.output])([])),
        ("An output is None", lambda model: K.function([], K.gradients(K.argmax(model.output), model.input))),
        ("already computed", lambda model: K.gradients(model(X), model.weights)),
        ("Inputs are symbolic", lambda model: K.function([X], [model.output])),
        ("fed the shape", lambda model: K.function([model.input], [model.output])([X[:, :2]])),
        ("not compiled", lambda model: K.model_loss(model)),
        ("Only a variable", lambda model: K.set_value(model.output, 0)),
        ("no meaning in eager mode", lambda model: K.set_session(None)),
        ("has no gradient with respect to", lambda model: K.get_gradients(None, model.layers[1].output, model.weights)),
    ],
)
def test_a_refusal_names_its_cause(ours, words, act):
    with pytest.raises(lg.Error, match=words):
        act(network(ours))


def test_values_that_are_not_used_as_declared_give_a_warning(ours):
    x = K.placeholder((None,))
    with pytest.warns(lg.GradientWarning, match="The rest is not used"):
        K.function([x], [x])([[1], [2]])
    with pytest.warns(lg.GradientWarning, match="may be broadcast"):
        assert K.function([x], [x * 2])([[[1]]])[0].tolist() == [[2]]


def test_keras3_in_graph_mode_is_refused(flavour):
    if flavour.can_train or "tf_keras" in sys.modules:
        pytest.skip("needs Keras 3 alone, in graph mode")
    with pytest.raises(lg.Error, match="Take out disable_eager_execution"):
        K.placeholder(())


LATE_IMPORT = """
import keras
model = keras.Sequential([keras.Input((1,))])
for _ in range(3):
    model.add(keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(2)))
from legacy_grads import backend as K
print(K.function([model.input], K.gradients(model.output, model.layers[0].output))([[[1]]])[0])
"""


def test_a_sequential_from_before_the_import(ours):
    if ours.name != "keras3":
        pytest.skip("only Keras 3 builds a Sequential again at each add")
    done = subprocess.run([sys.executable, "-c", LATE_IMPORT], capture_output=True, text=True, cwd=ROOT)
    assert done.stdout.strip() == "[[4.]]", done.stderr


def test_an_assignment_follows_the_outputs_on_every_version(f):
    total, x = K.variable([1.0, 2.0]), K.placeholder((2,))
    run = K.function([x], [K.sum(x * total)], updates=[(total, x * total)])
    assert [run([np.array([2.0, 3.0], "float32")])[0] for _ in range(2)] == [8, 22]


def test_a_weight_in_an_operator_keeps_its_gradient_on_every_version(f):
    weight, x = K.variable([1.0, 2.0]), K.placeholder((2,))
    loss = K.sum(0.5 * x * weight + weight / x * K.constant(3.0) + x * np.float32([1, 2]))
    with warnings.catch_warnings():
        warnings.simplefilter("error", lg.GradientWarning)
        run = K.function([x], K.gradients(loss, [weight]))
    np.testing.assert_allclose(run([np.float32([2, 3])])[0], [2.5, 2.5])


def test_a_penalty_that_eager_mode_has_computed_is_never_lost_in_silence(f):
    weight, x = K.variable([1.0, 2.0]), K.placeholder((2,))
    loss = K.sum(x * weight) + K.sum(K.square(weight))
    if f.mode == "eager" and f.version < (2, 4):
        with pytest.warns(lg.GradientWarning, match="the gradient is incomplete"):
            K.gradients(loss, [weight])
    else:
        assert K.function([x], K.gradients(loss, [weight]))([np.float32([2, 3])])[0].tolist() == [4, 7]
