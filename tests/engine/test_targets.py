import numpy as np
import pytest

import legacy_grads as lg

from ..matrix.zoo import functional, normal, through
from .models import X, Y, assert_close, by_hand, classifier

ALL = ["weights", "inputs", lg.layers("hidden")]


@pytest.mark.core
def test_loss_gradient_equals_backpropagation_by_hand(f):
    model = classifier(f)
    found, expected = lg.gradients(model, X, Y, wrt=ALL), by_hand(f, model)
    assert list(found) == ["hidden/kernel", "hidden/bias", "head/kernel", "head/bias", "input", "hidden/output"]
    assert_close(found, expected)
    assert found.target == pytest.approx(-(Y * np.log(expected["scores"])).sum(1).mean(), rel=1e-5)
    assert found.runtime == lg.detect(model)
    assert (found.runtime.mode, found.backend) == (f.mode, "tape" if f.mode == "eager" else "graph")
    assert (lg.detect().mode, lg.detect().tensorflow) == (f.mode, f.tf.__version__)


@pytest.mark.core
def test_sample_weights_count_after_a_plain_compile(f):
    model, weights = classifier(f), np.linspace(0.5, 3, len(X))
    function = lg.gradient_function(model)
    assert_close(function(X, Y, sample_weight=weights), by_hand(f, model, weights=weights))
    assert_close(function(X, Y, weights[:, None]), by_hand(f, model, weights=weights))
    assert_close(function(X, Y), by_hand(f, model))


@pytest.mark.core
def test_one_class_for_all_rows_or_for_each(f):
    model, index = classifier(f, None), np.array([0, 2, 1, 1, 0, 2])
    for given in (2, -1, index):
        picked = np.eye(3)[np.broadcast_to(given, 6)]
        found = lg.gradients(model, X, of=lg.output(given, logits=True), wrt=ALL, batch_size=4)
        assert_close(found, by_hand(f, model, d_logits=picked))
    found = lg.gradients(model, X, of=lg.output(index), wrt=ALL)
    assert_close(found, by_hand(f, model, d_logits=lambda p: (p * picked).sum(1, keepdims=True) * (picked - p)))


def test_a_function_of_the_outputs_follows_what_it_captures(f):
    model = classifier(f, None)

    def log_score(outputs):
        return f.tf.math.log(outputs[:, column])

    for column in (0, 2):
        expected = by_hand(f, model, d_logits=lambda p, column=column: np.eye(3)[column] - p)
        assert_close(lg.gradients(model, X, of=log_score), expected)


def test_a_hidden_layer_as_the_target(f):
    model = classifier(f, None)
    kernel, bias = f.values(model.weights[:2])
    by_sum = (1 - np.tanh(X @ kernel + bias) ** 2)[:, 1:2]
    found = lg.gradients(model, X, of=lg.output(1, layer="hidden"), wrt="inputs")
    assert_close(found, [by_sum * kernel[:, 1]])
    found = lg.gradients(model, X, of=lg.output(1, layer=model.get_layer("hidden"), logits=True), wrt="inputs")
    assert_close(found, [np.tile(kernel[:, 1], (6, 1))])


@pytest.mark.core
def test_the_loss_by_the_softmax_itself_is_not_lost_to_the_logits_shortcut(f):
    model = classifier(f)
    scores = by_hand(f, model)["scores"]
    found = lg.gradients(model, X, Y, wrt=lg.layers("head"))
    # Keras rescales probabilities to sum to one, which adds the constant.
    assert_close(found, [(1 - Y / scores) / len(X)])
    assert_close(lg.gradients(model, X, Y, loss="mse", wrt=lg.layers("head")), [2 * (scores - Y) / Y.size])


def test_a_whole_softmax_warns_and_suggests_an_index(f):
    with pytest.warns(lg.GradientWarning, match=r"softmax.*lg\.output\(") as caught:
        found = lg.gradients(classifier(f, None), X)
    assert found.target == pytest.approx(len(X))
    assert [each.filename for each in caught if each.category is lg.GradientWarning] == [__file__]


def test_a_saturated_softmax_has_the_gradient_that_training_has(trainable):
    f = trainable
    model = functional(f, (5,), [f.layers.Dense(3, activation="softmax")])
    model.compile(f.sgd(), "categorical_crossentropy")
    f.seed_weights(model)
    assert_close(lg.gradients(model, 60 * X, Y, training=True), f.sgd_step(model, 60 * X, Y)[0])


def test_labels_and_weights_by_output_name_and_an_output_without_a_loss(trainable):
    f = trainable
    inputs = f.layers.Input((5,), name="features")
    shared = f.layers.Dense(4, activation="tanh", name="shared")(inputs)
    model = f.keras.Model(inputs, [f.layers.Dense(n, name=name)(shared) for name, n in (("z", 2), ("a", 2))])
    model.compile(f.sgd(), {"z": "mse", "a": "mae"}, loss_weights={"z": 0.25, "a": 2.0})
    f.seed_weights(model)
    y, weights = [normal(2, seed=2), normal(2, seed=3)], np.linspace(1, 2, 6)
    expected = f.sgd_step(model, X, y, sample_weight=[np.ones(6), weights])[0]
    assert_close(lg.gradients(model, {"features": X}, {"a": y[1], "z": y[0]}, sample_weight={"a": weights}), expected)
    with pytest.warns(lg.GradientWarning, match="another branch"):
        found = lg.gradients(model, X, y[1], loss=[None, "mae"])
    assert list(found.disconnected) == ["z/kernel", "z/bias"]
    assert_close({"a": found["a/bias"]}, [np.sign(np.asarray(model.predict_on_batch(X)[1]) - y[1]).sum(0) / 12])


def test_class_and_sample_weights_together_count_as_in_fit(trainable):
    f = trainable
    model, options = classifier(f), {"class_weight": {0: 2.0, 1: 0.5, 2: 1.0}, "sample_weight": np.linspace(1, 2, 6)}
    if f.name == "keras3":
        with pytest.raises(lg.Error, match="Multiply"):
            lg.gradients(model, X, Y, **options)
    else:
        assert_close(lg.gradients(model, X, Y, **options), f.sgd_step(model, X, Y, **options)[0])


def test_a_model_with_only_add_loss_terms(f):
    dense = f.layers.Dense(2, use_bias=False, kernel_regularizer=f.keras.regularizers.l2(0.25))
    model = f.seed_weights(functional(f, (5,), [dense]))
    assert_close(lg.gradients(model, X, of="loss"), [0.5 * f.values(model.weights)[0]])


def test_own_train_step_needs_a_loss(f):
    class Trainer(f.keras.Sequential):
        def train_step(self, data):
            raise NotImplementedError

    model = Trainer([f.layers.Dense(3, use_bias=False, input_shape=(5,))])
    f.seed_weights(model)
    with pytest.raises(lg.Error, match=r"train_step.*loss="):
        lg.gradients(model, X, Y)
    (kernel,) = f.values(model.weights)
    assert_close(lg.gradients(model, X, Y, loss="mse"), [2 * X.T @ (X @ kernel - Y) / Y.size])


def test_compute_loss_counts_and_its_tracker_does_not_move(eager):
    f = eager
    if not hasattr(f.keras.Model, "compute_loss"):
        pytest.skip("this Keras has no compute_loss")

    class Custom(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense, self.tracker = f.layers.Dense(3), f.keras.metrics.Mean(name="tracked")

        def call(self, inputs):
            return self.dense(inputs)

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None):
            loss = super().compute_loss(x, y, y_pred, sample_weight) + f.tf.reduce_mean(y_pred * x[:, :3])
            self.tracker.update_state(loss)
            return loss

    model = Custom()
    model.compile(f.sgd(), "mse")
    found = lg.gradients(model, X, Y, training=True)
    assert float(model.tracker.count.numpy()) == 0
    assert_close(found, f.sgd_step(model, X, Y)[0])


def test_half_precision_does_not_underflow(f):
    if f.name in ("standalone", "bundled") or f.version < (2, 4):
        pytest.skip("this Keras has no stable mixed-precision policy")
    layers = [f.layers.Dense(3, use_bias=False, dtype=f.keras.mixed_precision.Policy("mixed_float16"))]
    model = f.seed_weights(functional(f, (5,), [*layers, f.layers.Activation("linear", dtype="float32")]))
    for size in (1e-8, 1e3):  # the second overflows at the first scale that is tried
        found = lg.gradients(model, X, Y, loss=lambda y, out, size=size: size * f.tf.reduce_sum(y * out, -1))
        assert_close(found, [size * X.T @ Y / len(X)], 1e-2)


def test_logits_behind_an_activation_that_is_not_a_layers(f):
    class Classifier(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = f.layers.Dense(3, use_bias=False, kernel_initializer="ones")

        def call(self, inputs):
            return f.tf.nn.softmax(self.dense(inputs))

    assert_close(lg.gradients(Classifier(), X, of=lg.output(0, logits=True)), [np.outer(X.sum(0), [1, 0, 0])])


def test_logits_that_cannot_be_told_are_refused(f):
    inputs = f.layers.Input((5,))
    model = f.keras.Model(inputs, through(inputs, [f.layers.Dense(3), f.layers.Lambda(lambda t: t / (1 + t * t))]))
    with pytest.raises(lg.Error, match=r"logits.*layer="):
        lg.gradients(f.seed_weights(model), X, of=lg.output(0, logits=True))


@pytest.mark.parametrize("activation", [pytest.param("softmax", marks=pytest.mark.core), "sigmoid"])
def test_a_saturated_output_points_to_the_logits(f, activation):
    model = f.seed_weights(functional(f, (2,), [f.layers.Dense(2, activation=activation, use_bias=False)]))
    f.assign(model.weights, [np.eye(2)])
    calm, saturated = [0.5, -0.5], [200.0, -200.0]
    assert not lg.gradients(model, np.array([calm, calm]), of=lg.output(0), wrt="inputs").notes
    for rows, count in (([calm, saturated], 1), ([saturated, saturated], 2)):
        with pytest.warns(lg.GradientWarning, match=f"saturated in {count} of 2 rows.*logits=True"):
            assert not lg.gradients(model, np.array(rows), of=lg.output(0), wrt="inputs")["input"][1].any()
    found = lg.gradients(model, np.array([saturated]), of=lg.output(0, logits=True), wrt="inputs")
    assert found["input"].tolist() == [[1, 0]] and not found.notes


@pytest.mark.usefixtures("trainable")
def test_a_result_says_its_mode_where_that_matters(f, tmp_path):
    x = np.arange(10.0).reshape(2, 5)
    model = functional(f, (5,), [f.layers.BatchNormalization()])
    for training, word in ((False, "inference"), (False, "inference"), (True, "training")):
        lg.gradients(model, x, x, loss="mse", training=training).save(tmp_path / "g.npz")
        found = lg.load(tmp_path / "g.npz")
        assert found.training is training and f" in {word} mode on " in str(found)
    assert lg.gradients(functional(f, (5,), [f.layers.Dense(1)]), x).training is None
