"""Models built under a MirroredStrategy on two logical CPUs."""

import numpy as np
import pytest

import legacy_grads as lg

from ..flavours import RATE
from ..matrix import zoo
from .models import X, Y, assert_close, by_hand


@pytest.fixture
def strategy(trainable):
    f = trainable
    if f.name == "standalone":
        pytest.skip("standalone Keras knows no strategy")
    # The default sums by collectives, whose keys clash from one strategy to the next.
    return f.tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"], f.tf.distribute.ReductionToOneDevice())


def mirrored(f, strategy, build):
    """In graph mode Keras starts a new session here, so no earlier model outlives it."""
    if f.mode == "graph" and f.version < (2,):
        f.K.set_session(f.tf.Session(config=f.tf.ConfigProto(device_count={"CPU": 2}, allow_soft_placement=True)))
    with strategy.scope():
        model = build(f)
        random = np.random.RandomState(0)
        model.set_weights([random.uniform(0.2, 1, each.shape) for each in model.get_weights()])
    return model


def plain_twin(f, model, build):
    weights = model.get_weights()
    f.reset()
    twin = build(f)
    f.seed_weights(twin).set_weights(weights)
    return twin


def classifier(f, rate=0.5, extra=()):
    layers = [f.layers.Dense(4, activation="tanh", name="hidden"), *extra, zoo.head(f)]
    model = zoo.functional(f, (5,), layers)
    model.compile(f.sgd(rate), "categorical_crossentropy")
    return model


def test_uneven_shares_give_the_one_device_result(f, strategy):
    model, sources = mirrored(f, strategy, classifier), ["weights", "inputs", lg.layers("hidden")]
    assert_close(lg.gradients(model, X[:5], Y[:5], wrt=sources), by_hand(f, model, X[:5], Y[:5]))
    expected = by_hand(f, model)
    with strategy.scope():  # where Keras divides each loss by the replicas
        assert_close(lg.gradients(model, iter([(X[:5], Y[:5]), (X[5:], Y[5:])])), expected)


@pytest.mark.slow
def test_each_replica_runs_its_own_rows_on_its_own_weights(f, strategy):
    model = mirrored(f, strategy, lambda f: zoo.functional(f, (5,), [f.layers.Dense(1, use_bias=False)]))
    kernel = model.weights[0].value if f.name == "keras3" else model.weights[0]
    for number, copy in enumerate(kernel.values):
        f.assign([copy], [np.full((5, 1), number + 1.0)])
    for per_example in (False, True):
        found = lg.gradients(model, X[:5], wrt="inputs", per_example=per_example)
        assert found["input"][:, 0].tolist() == [1, 1, 1, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["masked_sequence", "regularized"])
def test_counts_are_taken_over_all_replicas(f, strategy, kind):
    def build(f):
        return zoo.KINDS[kind](f).model

    x, y = (zoo.padded()[:5], zoo.one_hot(5)[:5]) if kind == "masked_sequence" else (X[:5], Y[:5])
    model = mirrored(f, strategy, build)
    found = lg.gradients(model, x, y, training=True)
    assert_close(found, f.sgd_step(plain_twin(f, model, build), x, y)[0])


@pytest.mark.slow
def test_batch_normalisation_is_as_on_one_device(f, strategy):
    def build(f, rate=RATE):
        return classifier(f, rate, extra=[f.layers.BatchNormalization(momentum=0.5)])

    model = mirrored(f, strategy, lambda f: build(f, 0.01))
    model.fit(X, Y, batch_size=6, verbose=0)  # which leaves each replica with statistics of its own
    before = model.get_weights()
    inference, training = (lg.gradients(model, X, Y, training=each) for each in (False, True))
    for now, then in zip(model.get_weights(), before):
        np.testing.assert_array_equal(now, then)
    twin = plain_twin(f, model, build)
    assert_close(inference, lg.gradients(twin, X, Y).to_list(), 1e-4)
    assert_close(training, f.sgd_step(twin, X, Y)[0], 1e-4)


def test_the_logger_on_replicas(f, strategy):
    model = mirrored(f, strategy, classifier)
    fixed, tapped = lg.GradientLogger(X[:5], Y[:5]), lg.GradientLogger(every=1)
    before = model.get_weights()
    if f.has_train_step:
        model.fit(X[[*range(6), 0, 1, 2]], Y[[*range(6), 0, 1, 2]], batch_size=6, verbose=0, callbacks=[fixed, tapped])
        both = {key: array + tapped.history[1][key] for key, array in tapped.history[0].items()}
        assert_close(both, [(old - new) * 2 for old, new in zip(before, model.get_weights())], 1e-4)
    else:
        model.fit(X, Y, batch_size=6, verbose=0, callbacks=[fixed])
    assert_close(fixed.history[0], by_hand(f, model, X[:5], Y[:5]))
    if not f.has_train_step:
        with pytest.raises(lg.Error, match=r"several replicas.*GradientLogger\(x, y\)"):
            model.fit(X, Y, batch_size=6, verbose=0, callbacks=[tapped])
