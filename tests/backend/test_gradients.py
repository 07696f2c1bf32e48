"""Gradients through models, against NumPy by hand. In graph mode the same code goes to the real backend."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import legacy_grads as lg
from legacy_grads import backend as K

from ..flavours import release

RANDOM = np.random.RandomState(0)
X, Y = RANDOM.randn(5, 3).astype("float32"), RANDOM.randn(5, 2).astype("float32")
W1, W2 = RANDOM.randn(3, 4).astype("float32"), RANDOM.randn(4, 2).astype("float32")
H = np.tanh(X @ W1)
CLOSE = {"rtol": 2e-5, "atol": 2e-6}


def network(f, style="functional", between=None):
    layers = [
        f.layers.Dense(4, activation="tanh", use_bias=False, input_shape=(3,), name="hidden"),
        *([between] if between else []),
        f.layers.Dense(2, use_bias=False, name="head"),
    ]
    if style == "functional":
        x = y = f.keras.Input((3,))
        for layer in layers:
            y = layer(y)
        model = f.keras.Model(x, y)
    elif style == "listed":
        model = f.keras.Sequential(layers)
    else:
        model = f.keras.Sequential()
        for layer in layers:
            model.add(layer)
    layers[0].set_weights([W1])
    layers[-1].set_weights([W2])
    return model


@pytest.fixture
def symbolic_loss(f):
    if f.mode == "eager" and (2, 2) <= f.version < (2, 4):
        pytest.skip("in eager mode this TensorFlow has no symbolic loss")
    return f


@pytest.mark.parametrize("style", ["functional", "listed", "added"])
def test_by_the_input_a_layer_and_a_weight(f, style):
    model = network(f, style)
    hidden = model.get_layer("hidden")
    gradients = K.gradients(model.output[:, 1] + K.sum(hidden.output, 1), [model.input, hidden.output, hidden.kernel])
    found = K.function([model.input, K.learning_phase()], gradients)([X, 0])
    by_hidden = np.tile(W2[:, 1] + 1, (5, 1))
    for got, want in zip(found, [by_hidden * (1 - H**2) @ W1.T, by_hidden, X.T @ (by_hidden * (1 - H**2))]):
        assert_allclose(got, want, **CLOSE)


def test_the_second_order_and_an_upstream_gradient(f):
    model, upstream = network(f), K.placeholder((None, 3))
    (first,) = K.gradients(model.output[:, 0], model.input)
    (second,) = K.function([model.input, upstream], K.gradients(first, model.input, upstream))([X, X])
    expected = (X @ W1) * W2[:, 0] * -2 * H * (1 - H**2) @ W1.T
    assert_allclose(second, expected, 0, 1e-5 * np.abs(expected).max())  # entries are differences of large terms


def test_a_layer_that_hands_its_input_on_has_a_gradient_of_its_own(ours):
    x = ours.keras.Input((3,))
    kept = ours.layers.Dropout(0.5)(x)
    assert_allclose(K.function([x], K.gradients(2 * kept + x, [kept, x]))([X]), [2 + 0 * X, 3 + 0 * X])


def test_two_calls_of_one_layer_stay_apart(ours):
    x, layer = ours.keras.Input((3,)), ours.layers.Dense(2)
    first, second = layer(x), layer(x)
    assert K.gradients(second, first) == [None]


def test_no_path_gives_none(f):
    model = network(f)
    assert K.gradients(K.cast(K.argmax(model.output), "float32"), model.input) == [None]
    assert K.gradients(model.get_layer("hidden").output, model.trainable_weights)[1] is None


def test_the_learning_phase_turns_dropout_on_and_one_call_has_one_mask(ours):
    model = network(ours, between=ours.layers.Dropout(0.5, name="drop"))
    hidden, dropped = model.get_layer("hidden").output, model.get_layer("drop").output
    run = K.function([model.input, K.learning_phase()], [dropped, *K.gradients(model.output[:, 0], hidden)])
    assert_allclose(run([X, 0])[0], H, **CLOSE)
    (kept, gradient), (again, _) = run([X, 1]), run([X, 1])
    assert (kept == 0).any() and ((kept == 0) != (again == 0)).any()
    assert_allclose(gradient, 2 * (kept != 0) * W2[:, 0], **CLOSE)


def test_a_function_leaves_moving_statistics_alone(ours):
    model = network(ours, between=ours.layers.BatchNormalization(name="norm"))
    before = model.get_weights()
    (normalised,) = K.function([model.input, K.learning_phase()], [model.get_layer("norm").output])([X, 1])
    assert_allclose(normalised, (H - H.mean(0)) / np.sqrt(H.var(0) + 1e-3), rtol=1e-4, atol=1e-5)
    assert all((old == new).all() for old, new in zip(before, model.get_weights()))


def test_a_fixed_phase_holds_for_the_layers_called_after_it(ours):
    x = ours.keras.Input((3,))
    before = ours.layers.Dropout(0.5)(x)
    with pytest.warns(lg.GradientWarning, match="K.function alone"):
        K.set_learning_phase(1)
    early, late = K.function([x, K.learning_phase()], [before, ours.layers.Dropout(0.5)(x)])([X, 0])
    assert (early == X).all() and (late == 0).any()


def test_a_layer_that_was_called_with_training_keeps_it(ours):
    x = ours.keras.Input((3,))
    fixed = [ours.layers.Dropout(0.5)(x, training=training) for training in (False, True)]
    run = K.function([x, K.learning_phase()], fixed)
    assert (run([X, 1])[0] == X).all() and any((run([X, 0])[1] == 0).any() for _ in range(3))


def test_the_layers_of_a_sequential_with_masks_and_dropout(ours):
    layers = ours.layers
    model = ours.keras.Sequential([ours.keras.Input((2, 1))])
    for layer in (layers.Masking(), layers.Dropout(0.5), layers.SimpleRNN(1, None), layers.Dense(1, use_bias=False)):
        model.add(layer)
    model.set_weights([np.full(weight.shape, 2.0) for weight in model.weights])
    sources = [layer.output for layer in model.layers[1:3]]
    by_steps, by_state = K.function([model.input], K.gradients(model.output, sources))([[[[1.0], [0.0]]]])
    assert (by_steps.ravel().tolist(), by_state.tolist()) == ([4, 0], [[2]])


def test_a_layer_output_can_be_fed(f):
    model = network(f)
    assert_allclose(K.function([model.get_layer("hidden").output], [model.output])([2 * H])[0], 2 * H @ W2, **CLOSE)


def test_a_recurrent_layer_keeps_its_mask(ours):
    words = ours.keras.Input((4,), dtype="int32")
    embedded = ours.layers.Embedding(5, 3, mask_zero=True)(words)
    score = ours.layers.LSTM(2)(embedded)
    (found,) = K.function([words], K.gradients(score, embedded))([[[1, 2, 0, 0]]])
    assert found[0, :2].all() and not found[0, 2:].any()
    with pytest.raises(lg.Error, match=r"not fed"):
        K.function([embedded], [score])([np.ones((1, 4, 3))])


@pytest.mark.parametrize(
    "penalty",
    [
        lambda w: K.sum(K.square(w)),
        lambda w: K.sum(w**2),
        lambda w: 2 * K.sum(0.5 * K.identity(w) ** 2),
        lambda w: 2 * K.tf.nn.l2_loss(w),
    ],
)
def test_arithmetic_on_weights_follows_them(ours, penalty):
    model = network(ours)
    kernel = model.get_layer("head").kernel
    run = K.function([model.input], K.gradients(K.sum(model.output) + penalty(kernel), kernel))
    K.set_value(kernel, 3 * W2)
    assert_allclose(run([X])[0], H.sum(0)[:, None] + 6 * W2, **CLOSE)


@pytest.mark.parametrize("add", [lambda a, b: a + b, lambda a, b: b + a, lambda a, b: K.sum([a, b])])
def test_a_value_computed_eagerly_from_weights_is_refused(ours, add):
    model = network(ours)
    kernel = model.get_layer("head").kernel
    loss = add(K.sum(model.output), ours.tf.nn.l2_loss(kernel))
    with pytest.raises(lg.Error, match=r"K.identity\(weight\)"):
        K.gradients(loss, kernel)
    with pytest.warns(lg.GradientWarning, match="will not follow the weights"):
        K.function([model.input], [loss])


def test_numbers_on_the_left_are_not_taken_for_such_values(ours):
    model = network(ours)
    loss = K.sum(1 - np.ones(2) * ours.tf.maximum(0.0, 2 * model.output))
    (found,) = K.function([model.input], K.gradients(loss, model.get_layer("head").kernel))([X])
    assert_allclose(found, -2 * H.T @ (H @ W2 > 0), **CLOSE)


def slope_penalty():
    """Its value, and its gradient with respect to W2."""
    slopes = (W2.sum(1) * (1 - H**2)) @ W1.T
    return np.mean(slopes**2), np.tile((2 * slopes / slopes.size @ W1 * (1 - H**2)).sum(0)[:, None], 2)


@pytest.mark.parametrize("place", ["loss", "layer", "closure", "model"])
def test_a_gradient_inside_a_model_is_trained_through(ours, place):
    critic, x = network(ours), ours.keras.Input((3,))
    at = ours.layers.Lambda(lambda x: x * 1)(x)
    score, loss = critic(at), lambda _, slopes: K.mean(K.square(slopes))
    if place == "loss":
        loss = lambda _, score: K.mean(K.square(K.gradients(score, at)[0]))  # noqa: E731
    elif place == "layer":
        score = ours.layers.Lambda(lambda both: K.gradients(both[0], both[1])[0])([score, at])
    elif place == "closure":
        score = ours.layers.Lambda(lambda score: K.gradients(score, at)[0])(score)
    else:
        (score,) = K.gradients(score, at)
    model = ours.keras.Model(x, score)
    model.compile(ours.sgd(), loss)
    value, by_head = slope_penalty()
    steps, found = ours.sgd_step(model, X, Y)
    assert_allclose(found, value, rtol=1e-5)
    assert_allclose(steps[1], by_head, **CLOSE)
    if place != "loss":
        assert_allclose(np.mean(np.square(model(X))), value, rtol=1e-5)
    assert_allclose(lg.gradients(model, X, Y).to_list()[1], by_head, **CLOSE)


def test_a_loss_sees_the_draw_that_the_model_saw(ours):
    x = ours.keras.Input((3,))
    noisy = ours.layers.Lambda(lambda x: x + K.random_normal(K.shape(x)))(x)
    model = ours.keras.Model(x, ours.layers.Dense(3, kernel_initializer=ours.keras.initializers.Identity())(noisy))
    model.compile("sgd", lambda _, output: K.mean(K.abs(1 + noisy - output - 1)) + K.in_train_phase(1.0, 2.0))
    assert_allclose([model.test_on_batch(X, X), ours.loss_of(model.train_on_batch, model, X, X)], [2, 1], atol=1e-6)


def test_an_override_map(f):
    name = f"Tripled{id(f.keras)}"
    f.tf.RegisterGradient(name)(lambda op, upstream: 3 * upstream)
    if f.mode == "eager" and f.version < (2, 4):
        pytest.skip("this TensorFlow builds eager models in a graph of Keras's own")
    with K.gradient_override_map({"Tanh": name}):
        changed = network(f, "added")
    for model, slope in ((changed, 3 + 0 * H), (network(f), 1 - H**2)):
        (found,) = K.function([model.input], K.gradients(model.output[:, 0], model.input))([X])
        assert_allclose(found, slope * W2[:, 0] @ W1.T, **CLOSE)


def test_training_refuses_an_override(ours):
    with K.gradient_override_map({"Tanh": "Relu"}):
        model = network(ours)
    model.compile("sgd", "mse")
    with pytest.raises(Exception, match=r"only K\.gradients follows"):  # Keras may wrap it
        model.train_on_batch(X, Y)


def test_a_saved_model_keeps_the_old_hard_sigmoid(ours, tmp_path):
    if ours.name != "keras3":
        pytest.skip("only Keras 3 has another")
    model = network(ours, between=ours.layers.Activation(K.hard_sigmoid))
    model.save(tmp_path / "model.keras")
    for load in (ours.keras.models.load_model, lg.load):
        assert_allclose(load(tmp_path / "model.keras").predict(X), (0.2 * H + 0.5) @ W2, **CLOSE)


def test_the_models_loss_takes_sample_weights(symbolic_loss):
    model, weights = network(symbolic_loss, "added"), np.array([1, 2, 0.5, 3, 1], "float32")
    if symbolic_loss.name == "keras3" and release(symbolic_loss.keras.__version__) < (3, 3):
        pytest.skip("this Keras takes no loss weight for a single output")
    # Keras 3.4 takes no list for a single output.
    model.compile("sgd", "mse", loss_weights=2.0 if symbolic_loss.name == "keras3" else [2.0])
    loss, feeds = K.model_loss(model)
    assert K.model_loss(model).loss is loss
    run = K.function(feeds, [loss, *K.gradients(loss, [model.get_layer("head").kernel, model.layers[0].output])])
    value, by_kernel, by_hidden = run([X, Y, weights])
    by_output = 2 * weights[:, None] * 2 * (H @ W2 - Y) / Y.size
    assert_allclose(value, 2 * np.mean(weights[:, None] * (H @ W2 - Y) ** 2), rtol=1e-5)
    assert_allclose(by_kernel, H.T @ by_output, **CLOSE)
    assert_allclose(by_hidden, by_output @ W2.T, **CLOSE)


def test_the_models_loss_is_what_it_trains_on(symbolic_loss):
    f = symbolic_loss
    x, l2 = f.keras.Input((3,)), f.keras.regularizers.l2(0.1)
    hidden = f.layers.Dense(4, kernel_regularizer=l2, activity_regularizer=l2, name="unscored")(x)
    outputs = [f.layers.Dense(3, activation="softmax", name="kind")(hidden), f.layers.Dense(1, name="size")(hidden)]
    model = f.seed_weights(f.keras.Model(x, outputs))
    model.compile(
        f.sgd(), {"kind": "sparse_categorical_crossentropy", "size": "mae"}, loss_weights={"kind": 1.0, "size": 0.5}
    )
    labels = [np.array([[0], [2], [1], [1], [0]]), Y[:, :1]]
    parts = K.model_loss(model)
    run = K.function(parts.feeds, [parts.loss, *K.gradients(parts.loss, model.trainable_weights)])
    value, *found = run([X, *labels, np.ones(5), np.ones(5)])
    steps, loss = f.sgd_step(model, X, labels)
    assert_allclose(value, loss, rtol=1e-5)
    for got, want in zip(found, steps):
        assert_allclose(got, want, **CLOSE)


def test_labels_may_lack_their_last_axis_and_weights_may_be_left_out(ours):
    model = network(ours)
    model.compile("sgd", ours.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    loss, feeds = K.model_loss(model)
    logits, labels = H @ W2, np.array([0, 1, 1, 0, 1])
    expected = np.mean(np.log(np.exp(logits).sum(1)) - logits[np.arange(5), labels])
    assert_allclose(K.function(feeds, [loss])([X, labels])[0], expected, rtol=1e-5)
    model.compile("sgd", "mse")
    assert K.model_loss(model).loss is not loss
