import itertools

import numpy as np
import pandas as pd
import pytest

import legacy_grads as lg

from ..matrix import zoo
from ..matrix.zoo import functional, normal
from .models import X, Y, assert_close, by_hand, classifier

SPLITS = [slice(0, 4), slice(4, 5), slice(5, 6)]


@pytest.mark.core
def test_ordinary_arrays_just_work(f):
    model = classifier(f, "sparse_categorical_crossentropy")
    ids, pixels = Y.argmax(1), np.abs(2 * X).astype("uint8")
    expected = by_hand(f, model)
    for x, y in [
        (X.astype("float64"), ids[:, None]),
        (X.tolist(), ids.tolist()),
        (list(X), ids.astype("float32")),
        ([X], [ids.astype("uint8")]),
        (pd.DataFrame(X), pd.Series(ids)),
    ]:
        assert_close(lg.gradients(model, x, y), expected)
    assert_close(lg.gradients(model, pixels, ids, wrt="inputs"), by_hand(f, model, pixels.astype(float)))


@pytest.mark.core
@pytest.mark.parametrize("steps", [(), (4,)])
def test_labels_with_or_without_their_last_axis(f, steps):
    model = functional(f, (*steps, 5), [f.layers.Dense(1, use_bias=False)])
    model.compile(f.sgd(), "mse")
    (kernel,) = f.values(f.seed_weights(model).weights)
    x, y = normal(*steps, 5), normal(*steps, seed=2)
    expected = 2 * x.reshape(-1, 5).T @ (x @ kernel - y[..., None]).reshape(-1, 1) / y.size
    for labels, loss in itertools.product((y, y[..., None]), (None, "mse")):
        assert_close(lg.gradients(model, x, labels, loss=loss), [expected])


def test_integers_reach_a_model_that_was_never_called(f):
    model = f.keras.Sequential([f.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
    assert_close(lg.gradients(model, [[1, 2], [3, 4]], wrt=["weights", "inputs"]), [[[4], [6]], np.ones((2, 2))])


@pytest.mark.core
def test_batched_data_gives_the_one_batch_result(f):
    model, weights = classifier(f), np.linspace(0.5, 3, 6)

    class Batches(f.keras.utils.Sequence):
        def __len__(self):
            return len(SPLITS)

        def __getitem__(self, at):
            return X[SPLITS[at]], Y[SPLITS[at]], weights[SPLITS[at]]

    def endless():
        while True:
            yield from (Batches()[at] for at in range(3))

    dataset = f.tf.data.Dataset.from_tensor_slices((X, Y, weights)).batch(4)
    finite = (Batches()[at] for at in range(3))
    for data, steps in [(dataset, None), (dataset.repeat(), 2), (Batches(), None), (finite, None), (endless(), 3)]:
        found = lg.gradients(model, data, steps=steps, wrt=["weights", "inputs"])
        assert_close(found, by_hand(f, model, weights=weights))
        assert found.notes == ()
    for data in (dataset.repeat(), itertools.cycle([(X, Y)]), itertools.repeat((X, Y))):
        with pytest.raises(lg.Error, match=r"endless.*steps="):
            lg.gradients(model, data)


def test_many_rows_are_chunked_unasked(f):
    model = classifier(f)
    x, y = np.random.RandomState(0).randn(2500, 5), np.eye(3)[np.arange(2500) % 3]
    assert_close(lg.gradients(model, x, y, wrt=["weights", "inputs"]), by_hand(f, model, x, y))


@pytest.mark.core
@pytest.mark.parametrize("kind", ["temporal_weights", "several_outputs", "regularized"])
def test_counts_are_taken_over_all_rows(trainable, kind):
    f = trainable
    case = zoo.KINDS[kind](f)
    f.seed_weights(case.model)
    if kind == "temporal_weights":
        case.x[4] = 0  # a chunk with no step left
    whole = lg.gradients(case.model, case.x, case.y, wrt=["weights", "inputs"], **case.options)
    found = lg.gradients(case.model, case.x, case.y, wrt=["weights", "inputs"], batch_size=1, **case.options)
    step, loss = f.sgd_step(case.model, case.x, case.y, **case.options)
    assert_close(found, [*step, whole["input"]])
    assert found.target == pytest.approx(loss, rel=1e-5)


def test_a_summed_loss_is_not_averaged_over_chunks(f):
    if f.is_keras224:
        pytest.skip("Keras 2.2.4 has no loss objects")
    model = classifier(f, f.keras.losses.CategoricalCrossentropy(reduction="sum"))
    assert_close(lg.gradients(model, X, Y, batch_size=4), by_hand(f, model, weights=np.full(6, 6)))


def test_a_weight_for_each_row_of_a_sequence(f):
    model = f.seed_weights(functional(f, (6, 2), [f.layers.Dense(1, use_bias=False)]))
    (kernel,) = f.values(model.weights)
    x, y, weights = normal(6, 2), normal(6, 1, seed=2), np.linspace(0.5, 3, 6)
    expected = 2 * np.einsum("nti,nto,n->io", x, x @ kernel - y, weights) / y.size
    assert_close(lg.gradients(model, x, y, loss="mse", sample_weight=weights), [expected])


@pytest.mark.parametrize("kind", ["batch_norm", "dice_loss"])
def test_coupled_rows_run_as_one_batch_unless_asked(trainable, kind):
    f = trainable
    model = f.seed_weights(zoo.KINDS[kind](f).model)
    x, y = np.random.RandomState(0).randn(1500, 5), np.eye(3)[np.arange(1500) % 3]
    x[1100:] += 2
    options = {"training": True, "wrt": lg.weights("head")}
    assert_close(lg.gradients(model, x, y, **options), f.sgd_step(model, x, y)[0][-2:], 1e-4)
    with pytest.warns(lg.GradientWarning, match="mean.* over 2 batches"):
        found = lg.gradients(model, x, y, batch_size=1000, **options)
    first, second = (f.sgd_step(model, x[part], y[part])[0][-2:] for part in (slice(1000), slice(1000, None)))
    assert_close(found, [(2 * a + b) / 3 for a, b in zip(first, second)], 1e-4)
    assert "mean" in str(found)


def test_sequences_of_any_length_share_a_program(f):
    model = f.seed_weights(functional(f, (None, 2), [f.layers.Dense(1, use_bias=False)]))
    for steps in (3, 7):
        assert_close(lg.gradients(model, normal(steps, 2)), [normal(steps, 2).sum((0, 1))[:, None]])
    with pytest.raises(lg.Error, match="another shape in each batch"):
        lg.gradients(model, iter([normal(3, 2), normal(7, 2)]), wrt="inputs")
