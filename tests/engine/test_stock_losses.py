"""Every stock loss, in chunks and row by row, against the step that Keras takes on one batch."""

import warnings

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._keras.losses import facts_about

from ..flavours import release
from ..matrix.zoo import functional
from .models import assert_close

RANDOM = np.random.RandomState(0)
ROWS = 7
X = RANDOM.randn(ROWS, 4, 2)
X[1, 2:] = X[4, 1:] = X[5, 3:] = 0
IDS = RANDOM.randint(3, size=(ROWS, 4))
SOME_IGNORED = np.where(RANDOM.rand(ROWS, 4) < 0.3, -1, IDS)
SOME_IGNORED[2:4] = -1  # a whole chunk
ONE_HOT = np.eye(3)[IDS]
WEIGHTS = np.array([0.5, 2, 1, 3, 0, 0, 1.5])
STEP_WEIGHTS = WEIGHTS[:, None] * RANDOM.uniform(0.5, 2, (ROWS, 4))
SMOOTH = {"label_smoothing": 0.2}
SPLIT = [
    *[(name, {}) for name in ("MeanSquaredError", "MeanAbsoluteError", "MeanAbsolutePercentageError", "LogCosh")],
    *[(name, {}) for name in ("MeanSquaredLogarithmicError", "KLDivergence", "Poisson", "CosineSimilarity")],
    *[(name, {}) for name in ("Hinge", "SquaredHinge", "CategoricalHinge")],
    ("Huber", {"delta": 0.3}),
    ("BinaryCrossentropy", SMOOTH),
    ("BinaryFocalCrossentropy", {"gamma": 1.5, "apply_class_balancing": True, **SMOOTH}),
    ("CategoricalCrossentropy", SMOOTH),
    ("CategoricalFocalCrossentropy", {"alpha": [0.1, 0.5, 0.9], **SMOOTH}),
    ("SparseCategoricalCrossentropy", {}),
    ("SparseCategoricalCrossentropy", {"ignore_class": -1, **SMOOTH}),
    ("SparseCategoricalFocalCrossentropy", {"ignore_class": -1}),
]
FUNCTIONS = "mse mae mape msle kld poisson logcosh cosine hinge squared_hinge categorical_hinge binary_crossentropy"


def stock(f, name, **options):
    try:
        return getattr(f.keras.losses, name)(**options)
    except (AttributeError, TypeError, ValueError):
        pytest.skip(f"this Keras has no {name} with {options}")


def tagger(f, loss, masked=False, **options):
    layers = [f.layers.Masking()] if masked else []
    model = functional(f, (4, 2), [*layers, f.layers.Dense(3, activation="softmax")])
    model.compile(f.sgd(), loss, **options)
    return f.seed_weights(model)


def check_split(f, model, y, *, x=X, is_summed=False, by_row=True, **options):
    expected, value = f.sgd_step(model, x, y, **options)
    with warnings.catch_warnings():
        warnings.simplefilter("error", lg.GradientWarning)
        found = lg.gradients(model, x, y, batch_size=2, **options)
        assert_close(found, expected, 1e-4)
        assert found.target == pytest.approx(value, 1e-4)
        if not options:
            batches = iter([(x[at : at + 2], y[at : at + 2]) for at in range(0, ROWS, 2)])
            assert_close(lg.gradients(model, batches), expected, 1e-4)
        if by_row:
            rows = lg.gradients(model, x, y, per_example=True, **options)
            assert_close(
                {key: (np.sum if is_summed else np.mean)(each, 0) for key, each in rows.items()}, expected, 1e-4
            )


def temporal(f):
    return {} if f.has_train_step else {"sample_weight_mode": "temporal"}


@pytest.mark.core
def test_an_ignored_class_is_counted_over_all_rows(trainable):
    f = trainable
    check_split(f, tagger(f, stock(f, "SparseCategoricalCrossentropy", ignore_class=-1)), SOME_IGNORED)


@pytest.mark.slow
@pytest.mark.parametrize("reduction", ["sum_over_batch_size", "sum", "mean_with_sample_weight"])
@pytest.mark.parametrize("masked", [False, True])
def test_an_ignored_class_with_weights_and_masks(trainable, reduction, masked):
    f = trainable
    loss = stock(f, "SparseCategoricalCrossentropy", ignore_class=-1, reduction=reduction)
    model = tagger(f, loss, masked, **temporal(f))
    y = SOME_IGNORED if f.has_train_step else SOME_IGNORED[..., None]
    check_split(f, model, y, is_summed=reduction == "sum", sample_weight=STEP_WEIGHTS)
    if reduction == "mean_with_sample_weight":
        check_split(f, model, SOME_IGNORED, by_row=False)
        check_split(
            f, tagger(f, stock(f, "Huber", reduction=reduction), masked), ONE_HOT, sample_weight=WEIGHTS[:, None]
        )


@pytest.mark.slow
def test_an_ignored_class_with_class_weights(trainable):
    f = trainable
    model = functional(f, (2,), [f.layers.Dense(3)])
    model.compile(f.sgd(), stock(f, "SparseCategoricalCrossentropy", from_logits=True, ignore_class=0))
    labels = np.array([1, 2, 0, 0, 1, 0, 2])
    check_split(f, f.seed_weights(model), labels, x=X[:, 0], class_weight={0: 1.0, 1: 3.0, 2: 0.5})


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "options"), SPLIT, ids=[name for name, _ in SPLIT])
@pytest.mark.parametrize("reduction", ["sum_over_batch_size", "sum", "mean_with_sample_weight"])
def test_each_loss_that_is_split(trainable, name, options, reduction):
    f = trainable
    model = tagger(f, stock(f, name, reduction=reduction, **options), True, **temporal(f))
    y = SOME_IGNORED if "ignore_class" in options else IDS if "Sparse" in name else ONE_HOT
    y = y if f.has_train_step or y.ndim == 3 else y[..., None]
    is_summed = reduction == "sum"
    check_split(f, model, y, is_summed=is_summed, by_row=reduction == "sum_over_batch_size", sample_weight=STEP_WEIGHTS)


@pytest.mark.thorough
@pytest.mark.parametrize("name", FUNCTIONS.split())
def test_each_loss_of_keras_224(trainable, name):
    if not trainable.is_keras224:
        pytest.skip("the others have loss objects")
    check_split(trainable, tagger(trainable, name, True, **temporal(trainable)), ONE_HOT, sample_weight=STEP_WEIGHTS)


@pytest.mark.slow
def test_classes_on_another_axis(trainable):
    f = trainable
    check_split(f, tagger(f, stock(f, "CosineSimilarity", axis=1)), ONE_HOT)
    check_split(f, tagger(f, stock(f, "CategoricalCrossentropy", axis=1, from_logits=True)), ONE_HOT)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [("Dice", {}), ("Tversky", {}), ("CosineSimilarity", {"axis": 0}), ("Huber", {"reduction": "none"})],
)
def test_a_loss_that_couples_rows_is_not_split(eager, name, options):
    f, tf = eager, eager.tf
    model, loss = tagger(f, "mse"), stock(f, name, **options)
    random = np.random.RandomState(0)
    x, y = random.randn(1100, 4, 2).astype("f"), (random.rand(1100, 4, 3) < np.linspace(0, 1, 1100)[:, None, None])
    with tf.GradientTape() as tape:
        value = tf.reduce_sum(loss(tf.constant(y, tf.float32), model(tf.constant(x))))
    expected = [each.numpy() for each in tape.gradient(value, model.trainable_weights)]
    assert_close(lg.gradients(model, x, y.astype("f"), loss=loss), expected, 1e-4)
    with pytest.warns(lg.GradientWarning, match="may couple the rows"):
        lg.gradients(model, x, y.astype("f"), loss=loss, batch_size=600)


def test_only_known_options_are_split(f):
    loss = stock(f, "Huber")
    assert facts_about(loss, f.keras).reduction == "mean"
    loss._fn_kwargs["normalise_over_batch"] = True
    assert facts_about(loss, f.keras).reduction is None
    for name in set(dir(f.keras.losses)) & {"CTC", "Circle", "Dice", "Tversky"}:
        assert facts_about(stock(f, name), f.keras).reduction is None


@pytest.mark.core
def test_hinge_labels_that_depend_on_their_batch(trainable):
    f = trainable
    model = functional(f, (2,), [f.layers.Dense(1)])
    model.compile(f.sgd(), "hinge")
    x, y = np.random.RandomState(0).randn(1100, 2), np.zeros((1100, 1))
    y[1050:] = -1
    assert_close(lg.gradients(f.seed_weights(model), x, y), f.sgd_step(model, x, y)[0], 1e-4)
    if not f.is_keras224:
        with pytest.warns(lg.GradientWarning, match="reads 0 as -1"):
            lg.gradients(model, iter([(x[:1000], y[:1000]), (x[1050:], y[1050:])]))
        with pytest.raises(lg.Error, match=r"reads 0 as -1.*Use labels of -1 and 1"):
            lg.gradients(model, x, y, per_example=True)


@pytest.mark.slow
def test_a_hinge_loss_looks_at_its_own_labels_alone(trainable):
    f = trainable
    inputs = f.layers.Input((2,))
    model = f.keras.Model(inputs, [f.layers.Dense(3, activation="softmax")(inputs), f.layers.Dense(1)(inputs)])
    model.compile(f.sgd(), ["sparse_categorical_crossentropy", "hinge"])
    y = [np.arange(ROWS) % 3, (IDS[:, :1] > 0).astype("f")]
    check_split(f, f.seed_weights(model), y, x=X[:, 0], sample_weight=[WEIGHTS, WEIGHTS])


def masked_recurrent(f, kind):
    layers, inputs = f.layers, f.keras.Input((4, 2))
    masked = layers.Masking()(inputs)
    if kind == "joined":
        masked = layers.Concatenate()([masked, layers.Dense(2)(masked)])
    if kind == "added":
        masked = layers.Add()([masked, layers.Dense(2)(masked)])
    model = f.keras.Model(inputs, layers.Dense(3)(layers.SimpleRNN(3, return_sequences=True)(masked)))
    model.compile(f.sgd(), "mse")
    return f.seed_weights(model)


@pytest.mark.parametrize(
    "kind",
    [
        pytest.param("plain", marks=pytest.mark.core),
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("joined", "added")),
    ],
)
def test_a_masked_recurrent_layer_is_split(trainable, kind):
    """Keras 3 computes the masks by ops of their own, which must not count as coupling the rows."""
    if kind == "joined" and trainable.name == "keras3" and (3, 4) <= release(trainable.keras.__version__) < (3, 12):
        pytest.skip("this Keras cannot run a Concatenate of masked steps")
    check_split(trainable, masked_recurrent(trainable, kind), ONE_HOT, by_row=False)


def test_a_mask_that_mixes_the_rows_is_not_split(eager):
    if eager.name != "keras3":
        pytest.skip("only Keras 3 has ops between its layers")
    ops, inputs = eager.keras.ops, eager.keras.Input((4, 2))
    mask = ops.any(ops.not_equal(inputs, 0), -1)
    mask = ops.logical_and(mask, ops.all(mask, 0, keepdims=True))
    model = eager.keras.Model(inputs, eager.layers.SimpleRNN(3)(inputs, mask=mask))
    with pytest.warns(lg.GradientWarning, match="the op 'all"):
        lg.gradients(model, X, batch_size=2)
