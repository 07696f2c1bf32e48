import numpy as np
import pytest

import legacy_grads as lg

from ..matrix.zoo import functional, normal
from .models import X, Y, classifier

ONE_ENTRY = np.where(np.arange(20).reshape(5, 4) == 7, 1.5, 1).astype("float32")


def planted(f, distort, size=1.0):
    """A model that computes rightly, but distorts the gradient of one kernel."""

    @f.tf.custom_gradient
    def distorted(kernel):
        return f.tf.identity(kernel), distort

    class Faulty(f.layers.Layer):
        def build(self, shape):
            self.kernel = self.add_weight(name="kernel", shape=(5, 4), initializer="ones")
            self.built = True

        def compute_output_shape(self, shape):
            return (shape[0], 4)

        def call(self, inputs):
            return f.tf.tanh(f.tf.matmul(inputs, distorted(1 * self.kernel)))

    model = f.seed_weights(functional(f, (5,), [Faulty(name="faulty"), f.layers.Dense(3)]))
    return lg.check_numerically(model, X, Y, loss=lambda y, out: size * f.tf.square(y - out), wrt=lg.weights("kernel"))


@pytest.mark.core
def test_a_right_gradient_passes_and_the_weights_are_kept(f):
    model = classifier(f)
    before = f.values(model.weights)
    report = lg.check_numerically(model, X, Y, wrt=[lg.weights("hidden/kernel", "head/bias"), "inputs"])
    assert report.ok, report
    assert [row.name for row in report.rows] == ["hidden/kernel", "head/bias", "input"]
    assert all(map(np.array_equal, before, f.values(model.weights)))


@pytest.mark.parametrize(
    ("distort", "size"),
    [
        pytest.param(lambda g: -g, 1, id="sign"),
        pytest.param(lambda g: 1.01 * g, 1, id="factor"),
        pytest.param(lambda g: ONE_ENTRY * g, 1, id="one entry"),
        pytest.param(lambda g: 2 * g, 1e-9, id="tiny"),
        pytest.param(lambda g: np.nan * g, 1, id="nan"),
        pytest.param(lambda g: 0 * g, 1, id="missing"),
    ],
)
def test_a_planted_gradient_is_caught(f, distort, size):
    report = planted(f, distort, size)
    assert [row.name for row in report.rows if not row.ok] == ["faulty/kernel"], report
    assert not report.ok and report.first_difference == ("faulty", "backward")


def test_the_same_model_passes_unplanted_even_when_tiny(f):
    assert planted(f, lambda g: g, 1e-9).ok


def test_kinks_and_batch_normalisation_raise_no_false_alarm(f):
    layers = [f.layers.Conv2D(3, 3), f.layers.BatchNormalization(), f.layers.Activation("relu")]
    layers += [f.layers.MaxPooling2D((2, 2)), f.layers.Flatten(), f.layers.Dense(3, activation="softmax")]
    model = f.seed_weights(functional(f, (6, 6, 1), layers))
    report = lg.check_numerically(model, normal(6, 6, 1), Y, loss="categorical_crossentropy", training=True)
    assert report.ok, report


def test_what_cannot_be_moved_is_refused(f):
    with pytest.raises(lg.Error, match="not a layer's output"):
        lg.check_numerically(classifier(f), X, Y, wrt=lg.layers("hidden"))
