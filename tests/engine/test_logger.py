"""GradientLogger, held against SGD steps and NumPy, and read back with TensorBoard's own reader."""

import random
import warnings

import numpy as np
import pytest

import legacy_grads as lg

from ..matrix.zoo import ROWS, functional, one_hot, token_ids
from .models import X, Y, assert_close, by_hand, classifier, node_count

QUIET = {"verbose": 0, "shuffle": False}
pytestmark = pytest.mark.usefixtures("trainable")


@pytest.fixture
def stepwise(f):
    if not f.has_train_step:
        pytest.skip("only Keras from TF 2.2 on, in eager mode, has train_step")
    return f


def events_in(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return EventAccumulator(str(folder / "gradients"), {"histograms": 0, "scalars": 0}).Reload()


def watching(f, model):
    """The trainable weights before each run of steps, and after the last; and a callback that notes them."""
    seen = []

    class Watch(f.keras.callbacks.Callback):
        def on_batch_begin(self, *unused, **others):
            seen.append(f.values(model.trainable_weights))

        on_train_end = on_batch_begin

    return seen, Watch()


def step_between(before, after, rate):
    return [(old.astype("float64") - new) / rate for old, new in zip(before, after)]


@pytest.mark.core
def test_an_epochs_entry_is_its_last_sgd_step_in_tensorboard_too(f, tmp_path, capsys):
    model, rate = classifier(f, None), 0.5
    model.compile(f.sgd(rate), "categorical_crossentropy")
    model.fit(X, Y, batch_size=4, **QUIET)  # so that a train function exists already
    (seen, watch), logger = watching(f, model), lg.GradientLogger(log_dir=tmp_path, console=True)
    model.fit(X, Y, batch_size=4, epochs=2, callbacks=[watch, logger], validation_data=(X, Y), **QUIET)
    model.fit(X, Y, batch_size=4, epochs=3, initial_epoch=2, callbacks=[watch, logger], **QUIET)
    assert isinstance(logger.history, list) and logger.history.steps == [0, 1, 2]
    events = events_in(tmp_path)
    for epoch, at in enumerate([1, 3, 6]):
        expected = dict(zip(logger.history[epoch], step_between(seen[at], seen[at + 1], rate)))
        assert_close(logger.history[epoch], expected)
        for (key, gradient), before, after in zip(expected.items(), seen[at], seen[at + 1]):
            for tag, array in ((f"gradients/{key}", gradient), (f"weights/{key}", after)):
                found = events.Histograms(tag)[epoch].histogram_value
                assert [found.min, found.max, found.sum_squares] == pytest.approx(
                    [array.min(), array.max(), np.sum(array**2)], 1e-3
                )
                assert sum(found.bucket) == found.num == array.size
            assert events.Scalars(f"gradient_norms/{key}")[epoch].value == pytest.approx(np.linalg.norm(gradient), 1e-5)
            ratio = np.linalg.norm(after - before) / np.linalg.norm(before)
            assert events.Scalars(f"update_ratios/{key}")[epoch].value == pytest.approx(ratio, 1e-5)
        total = np.sqrt(sum(np.sum(each**2) for each in expected.values()))
        assert events.Scalars("global_norm")[epoch].value == pytest.approx(total, 1e-5)
    assert [each.step for each in events.Scalars("global_norm")] == [0, 1, 2]
    assert f"Gradients at epoch 2: global norm {total:.4g}" in capsys.readouterr().out


def shared_embedding(f):
    ids, table = f.layers.Input((5,), dtype="int32"), f.layers.Embedding(9, 3, name="embed")
    both = f.layers.Add()([table(ids), table(f.layers.Lambda(lambda t: 8 - t, dtype="int32")(ids))])
    twins = [f.layers.Dense(3, activation="tanh"), f.layers.Dense(3, activation="softmax")]
    return f.keras.Model(ids, twins[1](twins[0](f.layers.SimpleRNN(3)(both))))


@pytest.mark.core
def test_sparse_and_looped_gradients_come_before_clipping(f):
    logger, models = lg.GradientLogger(), [shared_embedding(f), shared_embedding(f)]
    models[0].compile(f.sgd(), "categorical_crossentropy")
    optimizers = getattr(f.keras.optimizers, "legacy", f.keras.optimizers) if f.mode == "graph" else f.keras.optimizers
    kind = type(f.sgd()) if f.name == "bundled" else optimizers.Adam  # that copy of Keras exports no Adam
    models[1].compile(kind(clipnorm=1e-3), "categorical_crossentropy")
    for model in models if f.mode == "graph" else ():
        model._make_train_function()  # Keras cannot differentiate its loops once the session has run
    step, loss = f.sgd_step(f.seed_weights(models[0]), token_ids(), one_hot())
    f.seed_weights(models[1]).fit(token_ids(), one_hot(), callbacks=[logger], **QUIET)
    assert_close(logger.history[0], step)
    knows_loss = f.mode == "graph" or f.version > (2, 3)
    assert logger.history[0].target == pytest.approx(loss if knows_loss else np.nan, 1e-5, nan_ok=True)


def trained(f, loggers, dropout=0.3, **options):
    f.reset()
    f.K.clear_session() if f.mode == "eager" else None
    np.random.seed(0)
    random.seed(0)
    getattr(f.keras.utils, "set_random_seed", f.tf.compat.v1.set_random_seed)(0)
    model = functional(f, (5,), [f.layers.Dense(4, activation="tanh"), f.layers.Dropout(dropout), f.layers.Dense(3)])
    model.compile("rmsprop", "mse", **options)  # Keras 2.2.4's Adam races with its own step count
    for callbacks in (list(loggers), []):
        model.fit(X, Y, batch_size=2, epochs=2, verbose=0, callbacks=callbacks)
    return f.values(model.weights)


def test_training_is_bit_for_bit_the_same(f, tmp_path):
    loggers = [lg.GradientLogger(log_dir=tmp_path, every=2), lg.GradientLogger(X, Y, training=True)]
    assert all(map(np.array_equal, trained(f, loggers), trained(f, [])))
    assert [logger.history.steps for logger in loggers] == [[2, 4, 6], [0, 1]]


def test_the_model_saves_during_and_after_beside_keras_own_tensorboard(f, tmp_path):
    model, logger = classifier(f, None), lg.GradientLogger(log_dir=tmp_path, wrt=lg.weights("*/bias"), every=1)
    model.compile("adam", "mse")
    paths = [str(tmp_path / name) + (".keras" if f.name == "keras3" else ".h5") for name in ("during", "after")]
    options = {} if f.name == "standalone" else {"profile_batch": 0}
    others = [f.keras.callbacks.ModelCheckpoint(paths[0]), f.keras.callbacks.TensorBoard(str(tmp_path), **options)]
    model.fit(X, Y, batch_size=3, epochs=3, initial_epoch=2, callbacks=[logger, *others], **QUIET)
    model.save(paths[1])
    for path in paths:
        assert all(map(np.array_equal, f.keras.models.load_model(path).get_weights(), model.get_weights()))
    assert list(logger.history[0]) == ["hidden/bias", "head/bias"]
    assert [each.step for each in events_in(tmp_path).Scalars("global_norm")] == [5, 6]
    assert len({path.parent for path in tmp_path.rglob("events.out.*")}) == 2


def test_a_subclass_on_a_generator_with_sample_weights(f):
    class Net(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = f.layers.Dense(1, use_bias=False, kernel_initializer="ones", name="dense")

        def call(self, inputs):
            return self.dense(inputs)

    model, logger, weights = Net(), lg.GradientLogger(), np.arange(1.0, ROWS + 1, dtype="float32")
    model.compile(f.sgd(), "mse")
    if f.name == "standalone":
        model.predict(X)  # its fit_generator cannot build a model
        model.compile(f.sgd(), "mse")
    fit = model.fit_generator if f.name == "standalone" else model.fit
    fit((each for each in [(X, Y[:, :1], weights)] * 30), steps_per_epoch=1, callbacks=[logger], verbose=0)
    errors = X.sum(1, keepdims=True) - Y[:, :1]
    assert_close(logger.history[0], {"dense/kernel": 2 * X.T @ (weights[:, None] * errors) / ROWS})


def test_a_fixed_data_set_builds_its_graph_once(f):
    model, sizes, expected = classifier(f, None), [], []
    model.compile(f.sgd(0.5), "categorical_crossentropy")
    traced = model.get_layer("hidden").activation
    calls = []
    model.get_layer("hidden").activation = lambda t: calls.append(1) or traced(t)
    logger = lg.GradientLogger(
        iter([(X[:4], Y[:4]), (X[4:], Y[4:])]), wrt=[lg.weights("*/bias"), "inputs"], batch_size=4
    )

    def note(*unused):
        expected.append(by_hand(f, model))
        sizes.append((len(calls), node_count(f) if f.mode == "graph" else 0))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the activation is the user's own, so it may couple rows
        model.fit(X, Y, epochs=3, callbacks=[logger, f.keras.callbacks.LambdaCallback(on_epoch_end=note)], **QUIET)
    assert len(logger.history) == 3 and sizes[1] == sizes[2]
    for found, by_numpy in zip(logger.history, expected):
        assert list(found) == ["hidden/bias", "head/bias", "input"]
        assert_close(found, by_numpy)


def test_nan_and_zeros_are_warned_of_once_and_crash_nothing(f, tmp_path):
    dead = f.layers.Dense(2, activation="relu", kernel_initializer="zeros", use_bias=False, name="dead")
    model, logger = (
        functional(f, (5,), [dead, f.layers.Dense(3, name="head")]),
        lg.GradientLogger(log_dir=tmp_path, every=1),
    )
    model.compile(f.sgd(0.1), "mse")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, np.where(np.arange(ROWS)[:, None] == 2, np.nan, Y), batch_size=1, callbacks=[logger], **QUIET)
    zeros, nan = (str(each.message) for each in caught if each.category is lg.GradientWarning)
    assert zeros.startswith("At step 1, the gradient of 'dead/kernel', 'head/kernel' is all zeros")
    assert nan.startswith("At step 3") and "'head/bias' is NaN" in nan
    assert np.isnan([each.value for each in events_in(tmp_path).Scalars("global_norm")]).tolist() == [0, 0, 1, 1, 1, 1]


def test_what_is_wrong_fails_before_the_first_step(f, tmp_path):
    model = classifier(f)
    (tmp_path / "file").touch()
    before = f.values(model.weights)
    for logger, message in (
        (lg.GradientLogger(log_dir=tmp_path / "file"), "Choose a log_dir"),
        (lg.GradientLogger(wrt=lg.weights("haed")), "Did you mean"),
        (lg.GradientLogger(X[:, :2], Y), "takes shape"),
    ):
        with pytest.raises(lg.Error, match=message):
            model.fit(X, Y, callbacks=[logger], **QUIET)
    assert all(map(np.array_equal, f.values(model.weights), before))


@pytest.mark.core
def test_steps_are_counted_under_steps_per_execution(stepwise):
    if stepwise.version < (2, 4):
        pytest.skip("compile has no steps_per_execution yet")
    model, logger = classifier(stepwise, None), lg.GradientLogger(every=2)
    model.compile(stepwise.sgd(0.5), "mse", steps_per_execution=4)
    model.fit(X, Y, batch_size=1, epochs=2, callbacks=[logger], **QUIET)
    assert logger.history.steps == [4, 6, 10, 12]


def test_steps_per_execution_and_xla(stepwise, tmp_path):
    f = stepwise
    if f.version < (2, 8):
        pytest.skip("compile has neither option yet")
    options = {"steps_per_execution": 2, "jit_compile": True}
    loggers = lg.GradientLogger(log_dir=tmp_path), lg.GradientLogger(every=2)
    # No dropout: under XLA, Keras 2's ignores its seed.
    assert all(map(np.array_equal, trained(f, loggers, 0, **options), trained(f, [], 0, **options)))
    assert [logger.history.steps for logger in loggers] == [[0, 1], [2, 5, 6]]
    ids = f.layers.Input((5,), dtype="int32")
    model = f.keras.Model(ids, f.layers.GlobalAveragePooling1D()(f.layers.Embedding(9, 3)(ids)))
    model.compile(f.sgd(), "mse")
    step, _ = f.sgd_step(model, token_ids()[3:], Y[3:])
    model.compile(f.sgd(), "mse", **options)
    # The first of the two steps has weights of zero, so the second starts from the same place.
    weights = np.repeat([0.0, 1.0], 3)
    model.fit(token_ids(), Y, sample_weight=weights, batch_size=3, callbacks=[loggers[0]], **QUIET)
    assert_close(loggers[0].history[-1], step)


def test_loss_scaling_is_taken_out(f):
    if f.name == "standalone":
        pytest.skip("standalone Keras has no loss scaling")
    model, logger, precision = classifier(f, None), lg.GradientLogger(), f.keras.mixed_precision
    if hasattr(precision, "LossScaleOptimizer"):
        optimizer = precision.LossScaleOptimizer(f.sgd(), dynamic_growth_steps=1)  # the scale changes in this step
    else:
        optimizer = precision.experimental.LossScaleOptimizer(f.sgd(), "dynamic")
    model.compile(optimizer, "categorical_crossentropy")
    expected = by_hand(f, model)
    model.fit(X, Y, callbacks=[logger], **QUIET)
    assert_close(logger.history[0], expected)


def test_a_train_step_with_two_optimizers_and_one_with_none(stepwise):
    f = stepwise

    class Pair(f.keras.Model):
        def __init__(self, optimizers):
            super().__init__()
            self.optimizers = optimizers
            self.parts = [f.layers.Dense(1, use_bias=False, kernel_initializer="ones", name=name) for name in "ab"]
            self(X)

        def call(self, inputs):
            return [part(inputs) for part in self.parts]

        def train_step(self, x):
            for factor, optimizer, part in zip((1, 3), self.optimizers, self.parts):
                with f.tf.GradientTape() as tape:
                    loss = factor * f.tf.reduce_sum(part(f.tf.nest.flatten(x)[0]))
                optimizer.apply_gradients(zip(tape.gradient(loss, part.trainable_weights), part.trainable_weights))
            return {}

    model, logger = Pair([f.sgd(), f.sgd()]), lg.GradientLogger()
    model.compile()
    model.fit(X, callbacks=[logger], **QUIET)
    assert_close(logger.history[0], {"a/kernel": X.sum(0)[:, None], "b/kernel": 3 * X.sum(0)[:, None]})
    model = Pair([])
    model.compile()
    with pytest.raises(lg.Error, match=r"cannot read the gradients.*GradientLogger\(x, y\)"):
        model.fit(X, callbacks=[logger], **QUIET)


def test_a_loop_of_ones_own(eager, tmp_path):
    tf, logger = eager.tf, lg.GradientLogger(log_dir=tmp_path)
    table = tf.Variable(np.ones((4, 2), "float32"), name="table")
    for step in range(2):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.gather(table, [1, 1, 3]))
        logger.log(zip(tape.gradient(loss, [table]), [table]), tf.constant(step))
        table.assign(table / 2)
    assert logger.history[1] == {"table": [[0, 0], [2, 2], [0, 0], [1, 1]]}
    assert [(each.step, each.value) for each in events_in(tmp_path).Scalars("update_ratios/table")] == [(1, 0.5)]


@pytest.mark.parametrize(
    ("hooks", "every", "steps"),
    [
        pytest.param("epoch_end", "epoch", [0, 1], marks=pytest.mark.core),
        pytest.param("batch_end", 2, [2, 4], marks=pytest.mark.core),
        ("epoch_end", 2, [2, 4]),
        ("batch_end epoch_end", "epoch", [0, 1]),
        ("batch_begin batch_end", 2, [2, 4]),
    ],
)
def test_driven_by_hand_around_train_on_batch(f, hooks, every, steps):
    model, expected = classifier(f, None), []
    model.compile(f.sgd(0.5), "categorical_crossentropy")
    loggers = [lg.GradientLogger(every=every), lg.GradientLogger(X, Y, every=every)]

    def call(hook, number):
        for logger in loggers if hook in hooks else ():
            getattr(logger, f"on_{hook}")(number, {})

    for logger in loggers:
        logger.set_model(model)
    for epoch in range(2):
        for batch in range(2):
            before = by_hand(f, model)
            call("batch_begin", batch)
            model.train_on_batch(X, Y)
            call("batch_end", batch)
        call("epoch_end", epoch)
        expected.append((before, by_hand(f, model)))
    for logger, gradients in zip(loggers, zip(*expected)):
        assert logger.history.steps == steps
        for found, wanted in zip(logger.history, gradients):
            assert_close(found, wanted)


def test_a_loop_by_hand_that_cannot_log_is_told_how(f):
    model, logger = classifier(f, None), lg.GradientLogger()
    model.compile(f.sgd(0.5), "mse")
    with pytest.raises(lg.Error, match=r"has no model.*logger.set_model\(model\)"):
        logger.on_epoch_end(0)
    logger.set_model(model)
    with pytest.raises(lg.Error, match="has seen no step"):
        logger.on_epoch_end(0)
    model.train_on_batch(X, Y)
    with pytest.warns(lg.GradientWarning, match="told of no step.*on_train_batch_end"):
        assert not logger.history
    logger.on_train_batch_end(0)
    with pytest.warns(lg.GradientWarning, match="until logger.on_epoch_end.*every=1"):
        assert not logger.history
    model.compile(f.sgd(0.5), "categorical_crossentropy")
    expected = by_hand(f, model)
    model.train_on_batch(X, Y)
    if f.mode == "graph":  # there the logger sees the new train function being made
        logger.on_epoch_end(0)
        assert_close(logger.history[0], expected)
    else:
        with pytest.raises(lg.Error, match="after compile"):
            logger.on_epoch_end(0)
