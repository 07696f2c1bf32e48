"""Differences that rounding excuses, and those that only look as if it might."""

import contextlib

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._watch.tensorflow.probes.in_float64 import Float64Calls

from ..matrix import zoo
from . import planted
from .models import X, Y, assert_close, by_hand, classifier


@pytest.fixture
def verdict(tmp_path):
    """Records one model, and verifies another against it."""

    def run(old, new, x, y=None, version=2, **arguments):
        lg.record(old, x, y, tmp_path / "old.npz", **arguments)
        if version == 1:
            planted.as_version_1(tmp_path / "old.npz")
        return lg.verify(new, tmp_path / "old.npz")

    return run


def in_float64(model, **arguments):
    with contextlib.closing(Float64Calls("float32")) as calls:
        return calls.of_model(model, arguments), calls.narrow_ops


def chain(f, shape, *layers):
    return zoo.functional(f, shape, layers)


def applying(f, function, name="odd"):
    return f.layers.Lambda(lambda t: function(t), output_shape=lambda shape: shape, name=name)


def back(f, factor):
    return planted.scaled_back(lambda tf, gradient, value, size: gradient * size)(f.tf, factor)


@pytest.mark.core
def test_a_float32_model_is_run_again_in_float64(f):
    model = classifier(f)
    found, narrow_ops = in_float64(model, x=X, y=Y, wrt=["weights", "inputs"])
    assert_close(found, by_hand(f, model, X.astype("float64")), 1e-13)
    assert narrow_ops == []


@pytest.mark.core
def test_loops_and_fused_batch_normalisation_run_in_float64(f):
    layers = f.layers
    norm = [] if f.name == "bundled" else [layers.BatchNormalization()]  # that copy of Keras has lost the layer
    image = [layers.Conv2D(3, 2, name="conv"), *norm, layers.Reshape((4, 3))]
    model = f.seed_weights(chain(f, (3, 3, 2), *image, layers.SimpleRNN(2)))
    for training in (True, False):
        arguments = {"x": zoo.normal(3, 3, 2), "training": training, "wrt": ["weights", "inputs"]}
        found, narrow_ops = in_float64(model, **arguments)
        first = dict(lg.gradients(model, **arguments))
        if training and norm:  # the batch's mean takes the bias out again
            assert np.abs(found["conv/bias"]).max() < 1e-13 and first.pop("conv/bias").any()
        assert_close(first, found, 1e-4)
        assert narrow_ops == []


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("rounding_side", [0, 1])
def test_a_kink_is_excused_and_shows_its_error(version, rounding_side, eager, verdict):
    tf = eager.tf

    def rounded(t):
        large = tf.stop_gradient(tf.reduce_max(t))
        return tf.nn.relu((t + large) - large)

    def model(side):
        dense = eager.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="dense")
        return chain(eager, (8,), dense, applying(eager, rounded if side == rounding_side else tf.nn.relu))

    x = np.ones((100, 8))
    x[0] = [1, -1, 2.0**-23, 0, 0, 0, 0, 0]
    report = verdict(model(0), model(1), x, version=version)
    assert report.ok and [row.status for row in report.rows] == ["within noise"], report
    assert report.max_error == pytest.approx(0.01) and "largest error is 1.0e-02" in str(report)


@pytest.mark.parametrize("version", [1, 2])
def test_a_tie_in_pooling_that_rounding_makes_is_excused(version, eager, verdict):
    def rounded(t):
        large = eager.tf.stop_gradient(eager.tf.reduce_max(t))
        return (t + large) - large

    def model(function):
        return chain(eager, (2, 2, 1), applying(eager, function), eager.layers.MaxPooling2D(2))

    x = np.tile(np.reshape([3.0, 0, 0, 0], (1, 2, 2, 1)), (4, 1, 1, 1))
    x[0, :, :, 0] = [[1, 1 + 2.0**-23], [0, 0]]
    y = [[[[0.9]]], *[[[[0.0]]]] * 3]
    report = verdict(model(rounded), model(eager.tf.identity), x, y, version, loss="mse", wrt="inputs")
    assert report.ok and report.rows[0].status == "within noise" and report.max_error > 0.01, report


@pytest.mark.parametrize("version", [1, 2])
def test_a_fault_behind_a_mask_of_exact_ones_is_not(version, eager, verdict):
    """In float32 the scaled 255 is exactly 1, and in float64 it is not."""
    tf = eager.tf

    def model(factor):
        def masked(t):
            return back(eager, factor)(t) * tf.cast(tf.equal(inputs_of_255(t) * (1 / 255), 1), t.dtype)

        return eager.seed_weights(chain(eager, (5,), eager.layers.Dense(3, name="dense"), applying(eager, masked)))

    def inputs_of_255(t):
        return 255 * tf.cast(t > 0, t.dtype)

    report = verdict(model(1.0), model(-5.0), X, version=version)
    assert report.verdict == "different" and report.max_error == pytest.approx(1.2), report


@pytest.mark.parametrize("version", [1, 2])
def test_a_fault_at_an_exact_tie_is_not(version, eager, verdict):
    def model(passes):
        through = planted.scaled_back(lambda tf, g, x, size: g * tf.cast(passes(tf.abs(x), 1), g.dtype))(eager.tf, 0)
        dense = eager.layers.Dense(5, use_bias=False, kernel_initializer="identity", name="dense")
        return chain(eager, (5,), dense, applying(eager, through))

    report = verdict(model(eager.tf.less_equal), model(eager.tf.less), np.clip(X, -1, 1), version=version)
    assert report.verdict == "different", report


@pytest.mark.parametrize("version", [1, 2])
def test_one_pixel_that_lost_its_gradient_is_found(version, eager, verdict):
    def model(kept):
        factor = np.ones((16, 16, 1), "float32")
        factor[5, 7] = kept
        layers = [eager.layers.Conv2D(4, 3, activation="relu"), eager.layers.MaxPooling2D()]
        return eager.seed_weights(chain(eager, (16, 16, 3), applying(eager, back(eager, factor)), *layers))

    report = verdict(model(1), model(0), zoo.normal(16, 16, 3), wrt="inputs", version=version)
    assert report.verdict == "different" and report.rows[0].detail.startswith("18 of"), report


def test_a_small_gradient_is_not_compared_with_unrelated_ones(eager, verdict):
    def model(factor):
        layers = applying(eager, back(eager, factor)), applying(eager, lambda t: t * 1e-7, "shrink")
        return eager.seed_weights(chain(eager, (5,), *layers, eager.layers.Dense(2)))

    old, new, arguments = model([1.0] * 5), model([-1.0, 1, 3, 0, 2]), {"wrt": ["weights", "inputs"]}
    for report in (
        verdict(old, new, X * 1e7, **arguments),
        lg.compare(*(lg.gradients(each, X * 1e7, **arguments) for each in (old, new))),
    ):
        assert report.verdict == "different" and [row.name for row in report.rows if not row.ok] == ["input"]


def test_a_cast_to_half_precision_is_a_difference(eager, verdict):
    def model(dtype):
        through = applying(eager, lambda t: eager.tf.cast(eager.tf.cast(t, dtype), "float32"))
        return classifier(eager, extra=[through])

    assert verdict(model("float32"), model("float16"), X, Y).verdict == "different"


def test_a_side_that_loses_a_gradient_altogether_is_unresolved(eager, verdict):
    def model(factor):
        """The gradient underflows on its way back, which it does not in float64."""
        steps = [
            applying(eager, lambda t: eager.tf.sin(t), "between"),
            applying(eager, back(eager, 1 / factor), "down"),
        ]
        return classifier(eager, extra=[applying(eager, back(eager, factor), "up"), *steps])

    report = verdict(model(1.0), model(2.0**126), X, Y)
    assert report.verdict == "unresolved" and "the new side loses it" in str(report), report


def test_what_cannot_be_settled_is_unresolved_with_advice(eager, verdict):
    def model(factor):
        built = classifier(eager, None, [applying(eager, back(eager, [factor, 1, 1, 1]))])
        built.compile(eager.sgd(), "categorical_crossentropy", run_eagerly=True)
        return built

    report = verdict(model(1.0), model(1.01), X, Y)
    assert (report.ok, report.verdict) == (False, "unresolved"), report
    assert str(report).splitlines()[-1].startswith("UNRESOLVED: for 2 of 4 gradients")
    assert "runs op by op" in " ".join(str(report).split()) and "--rtol" in report.to_html()
    assert verdict(model(1.0), model(-5.0), X, Y).verdict == "different"


@pytest.mark.parametrize(("dtype", "op_by_op"), [("float32", False), ("float32", True), ("float64", False)])
def test_a_bias_before_batch_normalisation_is_zero(dtype, op_by_op, eager, verdict):
    if eager.name != "keras3":
        pytest.skip("the random models are built for Keras 3")
    family = planted.Family(eager, 0, blocks=["batch norm", "tanh"])
    old, new = (family.model(dtype, twin, op_by_op=op_by_op) for twin in planted.TWINS.values())
    report = verdict(old, new, family.x, family.y, training=True)
    (bias,) = [row for row in report.rows if row.status != "agrees"]
    assert report.ok and (bias.name, bias.status) == ("block0/bias", "zero") and bias.error > 0.1, report
    assert report.max_error < 1e-4 and "Zero on both sides: 1." in str(report)
