import numpy as np
import pytest

import legacy_grads as lg

from ..matrix import zoo
from ..matrix.zoo import functional, normal
from .models import X, Y, assert_close, by_hand, classifier, node_count

SOURCES = ["weights", "inputs", lg.layers("hidden")]


def row_by_row(f, model, **options):
    """Each row as a batch of its own, in NumPy."""
    rows = [by_hand(f, model, X[[at]], Y[[at]], **{k: v[[at]] for k, v in options.items()}) for at in range(len(X))]
    join = dict.fromkeys(["input", "hidden/output", "scores"], np.concatenate)
    return {key: join.get(key, np.stack)([row[key] for row in rows]) for key in rows[0]}


def test_each_row_has_its_own_gradient(f):
    model, weights = classifier(f), np.linspace(0.5, 3, 6)
    expected = row_by_row(f, model, weights=weights)
    found = lg.gradient_function(model, wrt=SOURCES, per_example=True)(X, Y, weights)
    assert_close(found, expected)
    assert found.target == pytest.approx(np.mean(-weights * np.log((expected["scores"] * Y).sum(1))), rel=1e-5)
    nodes = node_count(f)
    batches = [(X[part], Y[part], weights[part]) for part in (slice(1), slice(1, 4), slice(4, 6))]
    assert_close(lg.gradients(model, iter(batches), wrt=SOURCES, per_example=True), expected)
    assert node_count(f) == nodes


@pytest.mark.parametrize("backend", ["tape", "graph"])
def test_the_rows_of_an_output_on_either_backend(f, backend):
    model = classifier(f)
    found = lg.gradients(
        model, X, of=lg.output(Y.argmax(1), logits=True), wrt=SOURCES, per_example=True, backend=backend
    )
    assert_close(found, row_by_row(f, model, d_logits=Y))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["temporal_weights", "regularized", "masked_sequence", "embedding", "add_loss"])
def test_the_mean_over_rows_is_what_training_takes(trainable, kind):
    f = trainable
    case = zoo.KINDS[kind](f)
    f.seed_weights(case.model)
    if kind == "temporal_weights":
        case.x[4] = 0  # a row with no step left
    found = lg.gradients(case.model, case.x, case.y, per_example=True, training=True, **case.options)
    step, loss = f.sgd_step(case.model, case.x, case.y, **case.options)
    assert_close({key: rows.mean(0) for key, rows in found.items()}, step)
    assert found.target == pytest.approx(loss, rel=1e-5)


@pytest.mark.slow
def test_the_rows_of_a_summed_loss_add_up(f):
    if f.is_keras224:
        pytest.skip("Keras 2.2.4 has no loss objects")
    model = classifier(f, f.keras.losses.CategoricalCrossentropy(reduction="sum"))
    assert_close(lg.gradients(model, X, Y, per_example=True), row_by_row(f, model))


@pytest.mark.slow
def test_each_row_draws_its_own_dropout(f):
    model = f.seed_weights(functional(f, (400,), [f.layers.Dropout(0.5)]))
    rows = lg.gradients(model, np.ones((6, 400)), wrt="inputs", training=True, per_example=True)["input"]
    assert set(np.unique(rows)) == {0, 2} and len(np.unique(rows, axis=0)) == 6


@pytest.mark.slow
def test_rows_that_are_coupled_are_refused(f):
    model = f.seed_weights(zoo.batch_norm(f).model)
    with pytest.raises(lg.Error, match=r"batch normalisation in 'norm'.*training=False"):
        lg.gradients(model, X, Y, training=True, per_example=True)
    with pytest.raises(lg.Error, match=r"mixed by the loss 'dice'.*one call for each row"):
        lg.gradients(f.seed_weights(zoo.dice_loss(f).model), X, Y, per_example=True)
    with pytest.raises(lg.Error, match="Leave out per_example"):
        lg.check_numerically(model, X, Y, per_example=True)


@pytest.mark.slow
def test_results_share_no_memory(f):
    inputs = f.layers.Input((5,))
    model = f.seed_weights(f.keras.Model(inputs, f.layers.Add()([f.layers.Dense(1)(inputs) for _ in range(2)])))
    weights = np.array([0, 2, 0.5, 0, 3, 1])  # Keras 2.2.4 divides by the share that is not zero, so rows are scaled
    arguments = {"loss": "mse", "sample_weight": weights, "wrt": lg.weights("*/bias")}
    one, other = lg.gradients(model, X, normal(1), per_example=True, **arguments).values()
    w1, b1, w2, b2 = f.values(model.weights)
    expected = 2 * weights[:, None] * (X @ (w1 + w2) + b1 + b2 - normal(1)) * (1.5 if f.is_keras224 else 1)
    one[:] = 0
    assert_close({"bias": other}, [expected])
