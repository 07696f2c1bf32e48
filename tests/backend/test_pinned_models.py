"""What a pinned model is to the rest of Keras and of this package. tests/migrate holds its numbers to TF 1.15's."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads import pinned
from legacy_grads.errors import FileError, RequestError

from ..conftest import ROOT
from ..flavours import release

SAVED = ROOT / "tests/data/pinned"
WORDS, LABELS = np.array([[1, 2, 0], [3, 3, 4], [2, 0, 0], [4, 1, 1]]), np.array([0, 1, 1, 0])
X = np.random.RandomState(0).randn(6, 3)
Y = X[:, :1] ** 2


@pytest.fixture
def keras(flavour):
    if flavour.name != "keras3" or flavour.mode != "eager":
        pytest.skip("the pins are for Keras 3 in eager mode")
    return importlib.import_module("keras")


def with_every_pin(keras):
    layers, like = keras.layers, "keras2.2.4"
    keras.utils.set_random_seed(0)
    normal = pinned.drawing_anew(keras.initializers.RandomNormal(0, 0.5))
    model = keras.Sequential(
        [
            keras.Input((3,)),
            layers.Embedding(5, 2, embeddings_initializer=normal, mask_zero=True),
            pinned.carrying_outputs(layers.Bidirectional(layers.SimpleRNN(2, return_sequences=True, unroll=True))),
            pinned.keeping_masks(layers.SimpleRNN(2, return_sequences=True, unroll=True)),
            pinned.TimeDistributed(layers.Dense(2, activation=pinned.selu), like=like),
            layers.SimpleRNN(2, unroll=True),
            layers.BatchNormalization(),
            layers.Dense(1, activation="sigmoid", activity_regularizer="l1"),
        ]
    )
    pinned.compile(model, pinned.Adam(lr=0.1, like=like), "binary_crossentropy", ["accuracy", "mae"], like=like)
    return model


def small(keras, **options):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, **options), keras.layers.Dense(1)])
    pinned.compile(model, pinned.SGD(1.0), "mse")
    return model


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.keras", "model.h5"])
def test_a_saved_model_goes_on_training_as_it_would_have(keras, tmp_path, name):
    if release(keras.__version__) < (3, 3):
        pytest.skip("this Keras cannot save a Bidirectional among other recurrent layers")
    model = with_every_pin(keras)
    model.train_on_batch(WORDS, LABELS)
    pinned.save(model, tmp_path / name)
    loaded = pinned.load_model(tmp_path / name)
    assert loaded.metrics_names == ["loss", "acc", "mean_absolute_error"]
    assert loaded.optimizer.get_config() == model.optimizer.get_config()
    for _ in range(2):
        np.testing.assert_allclose(loaded.train_on_batch(WORDS, LABELS), model.train_on_batch(WORDS, LABELS), 1e-5)


@pytest.mark.slow
def test_files_of_this_release_open_in_a_new_process(keras):
    if release(keras.__version__) < (3, 16):
        pytest.skip("Keras 3.16 wrote the files, with options that earlier versions refuse")
    code = f"""
import keras, numpy as np
from legacy_grads.pinned import load_model
x, y = np.array({WORDS.tolist()}), np.array({LABELS.tolist()})
for name, load in [("every_pin.h5", load_model), ("every_pin.keras", keras.saving.load_model)]:
    model = load({str(SAVED)!r} + "/" + name)
    print(*[np.ravel(model.train_on_batch(x, y))[0] for _ in range(2)])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    losses = [line.split() for line in done.stdout.splitlines()]
    np.testing.assert_allclose(np.array(losses, float), [np.load(SAVED / "next_losses.npy")] * 2, 1e-4)


def test_gradients_are_those_of_the_step_that_it_takes(keras):
    model = small(keras, activity_regularizer="l2", kernel_regularizer="l2")
    pinned.set_trainable(model, False)
    weights = np.array([1.0, 0, 2, 0, 1, 1])
    gradients, before = lg.gradients(model, X, Y, sample_weight=weights), model.get_weights()
    model.train_on_batch(X, Y, sample_weight=weights)
    assert len(gradients) == 4
    for gradient, old, new in zip(gradients.values(), before, model.get_weights()):
        np.testing.assert_allclose(gradient, old - new, 1e-4, 1e-6)


def test_the_logger_sees_its_steps(keras):
    model, logger = small(keras), lg.GradientLogger(every=1)
    before = model.get_weights()[0]
    model.fit(X, Y, verbose=0, callbacks=[logger])
    np.testing.assert_allclose(next(iter(logger.history[0].values())), before - model.get_weights()[0], 1e-4, 1e-6)


def test_it_prints_its_progress(keras, capsys):
    small(keras).fit(X, Y, 4, 2, validation_data=(X, Y))
    output = capsys.readouterr().out
    assert "Epoch 2/2" in output and "val_loss" in output


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.fit(X, Y[:3]), "numbers of rows"),
        (lambda model: model.fit(X), "no labels"),
        (lambda model: model.fit(iter([(X, Y)])), "number of steps"),
        (lambda model: model.fit(iter([(X, Y)]), steps_per_epoch=2, verbose=0), "ran out after 1"),
        (lambda model: model.fit({"dense_1_input": X}, Y), "no entry"),
        (lambda model: model.fit(X, Y > 0, class_weight={0: 1}), r"classes \[True\]"),
        (lambda model: pinned.compile(model, "sgd", "mse", like="tf2.15"), "no Keras of TF 1"),
        (lambda model: pinned.compile(model, "sgd", {"top": "mse"}), "the outputs are"),
        (lambda model: pinned.compile(model, "sgd", "mse", ["auc"]), "no metric 'auc'"),
    ],
)
def test_what_it_cannot_do_is_refused(keras, call, words):
    with pytest.raises(RequestError, match=words):
        call(small(keras))


def test_the_weights_of_a_frozen_part_keep_their_places(keras, tmp_path):
    def build():
        layers = [keras.Input((3,)), *(make() for make in [keras.layers.BatchNormalization] * 2)]
        return keras.Sequential([keras.Input((3,)), keras.Sequential(layers)])

    saved, frozen = build(), build()
    saved.set_weights([np.full(3, at + 1.0) for at in range(8)])
    pinned.save_weights(saved, tmp_path / "weights")
    frozen.trainable = False
    pinned.load_weights(frozen, tmp_path / "weights")
    assert [each[0] for each in frozen.get_weights()] == list(range(1, 9))
    with pytest.raises(FileError, match="weights of 1 layers"):
        pinned.load_weights(small(keras), tmp_path / "weights")


def test_a_model_that_standalone_keras_froze_is_saved_as_trainable(keras, tmp_path):
    model = small(keras)
    pinned.set_trainable(model, False)
    pinned.save(model, tmp_path / "model.h5")
    assert not model.trainable and len(pinned.load_model(tmp_path / "model.h5").trainable_weights) == 4


def test_images_change_as_keras_preprocessing_changed_them(keras):
    recorded = np.load(SAVED / "images.npz")
    np.random.seed(0)
    generator = pinned.ImageDataGenerator(
        rotation_range=30, width_shift_range=0.3, height_shift_range=0.1, shear_range=20, zoom_range=0.3
    )
    np.testing.assert_allclose(next(generator.flow(recorded["given"])), recorded["changed"], atol=1e-5)


def test_a_clone_predicts_and_trains_once_it_is_compiled(keras):
    given = keras.Input((3,))
    model = keras.Model(given, keras.layers.Dense(1)(given))
    pinned.compile(model, "sgd", "mse")
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    np.testing.assert_array_equal(clone.predict(X), model.predict(X))
    with pytest.raises((RequestError, ValueError), match="compile"):
        clone.fit(X, Y)
    pinned.compile(clone, "sgd", "mse")
    assert clone.train_on_batch(X, Y) == model.train_on_batch(X, Y)


def test_a_loss_object_of_tf_keras_counts_masked_steps_as_zeros(keras):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Embedding(5, 2, "ones", mask_zero=True)])
    pinned.compile(model, "sgd", keras.losses.MeanSquaredError(), like="tf1.15")
    assert model.test_on_batch(WORDS, np.zeros((4, 3, 2))) == pytest.approx(np.mean(WORDS != 0))


def test_a_generator_of_bare_arrays_gives_up_only_the_batches_that_are_used(keras):
    model, rows = small(keras), (X[at : at + 2] for at in range(0, 6, 2))
    np.testing.assert_allclose(pinned.predict_generator(model, rows, 2), model.predict(X[:4], batch_size=2), 1e-6)
    assert len(list(rows)) == 1


def test_a_step_is_traced_once_for_all_batches(keras):
    traces = []
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    pinned.compile(model, "nadam", "mse", weighted_metrics=[lambda y, found: traces.append(1) or found[:, 0]])
    model.fit(X, Y, sample_weight=np.ones(6), validation_data=(X, Y, np.ones(6)), verbose=0)
    count = len(traces)
    model.fit(X, Y, sample_weight=np.ones(6), validation_data=(X, Y, np.ones(6)), epochs=2, verbose=0)
    assert 0 < count == len(traces)


def test_a_nested_model_is_saved_as_hdf5_or_the_version_is_named(keras, tmp_path):
    inner = keras.Sequential([keras.layers.Dense(2), keras.layers.Dense(1)])
    model, path = keras.Sequential([keras.Input((3,)), inner]), tmp_path / "model.h5"
    if release(keras.__version__) < (3, 3):
        with pytest.raises(lg.Error, match=r"Keras 3\.3 or later"):
            pinned.save(model, path)
        assert not path.exists()
    else:
        pinned.save(model, path)
        np.testing.assert_array_equal(pinned.load_model(path)(X), model(X))


def dropped_inputs(layer):
    """Where a training pass gives the inputs no gradient."""
    tf = importlib.import_module("tensorflow")
    x = tf.ones((2000, 3, 5))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x, training=True)
    return tape.gradient(y, x).numpy() == 0


@pytest.mark.parametrize("kind", ["LSTM", "GRU"])
def test_each_step_drops_other_inputs_also_in_a_wrapper(keras, kind):
    def wrapped(**options):
        inner = getattr(keras.layers, kind)(4, dropout=0.5, return_sequences=True, **options)
        return keras.layers.Bidirectional(pinned.dropout_per_step(inner))

    dropped, unrolled = dropped_inputs(wrapped()), dropped_inputs(wrapped(unroll=True))
    assert dropped.mean() == pytest.approx(1 / 4, abs=0.04)  # by both directions
    assert (dropped[:, 0] & dropped[:, 1]).mean() == pytest.approx(1 / 16, abs=0.04)
    assert np.array_equal(unrolled[:, 0], unrolled[:, 1])


def test_each_gate_drops_other_inputs_also_after_a_config(keras):
    if release(keras.__version__) < (3, 10):
        pytest.skip("early Keras 3 has one mask for all gates")
    layer = pinned.dropout_per_gate(keras.layers.GRU(4, dropout=0.5))
    for each in (layer, type(layer).from_config(layer.get_config())):
        assert dropped_inputs(each)[:, 1].mean() == pytest.approx(1 / 8, abs=0.04)
    with pytest.raises(RequestError, match="got a Bidirectional"):
        pinned.dropout_per_gate(keras.layers.Bidirectional(layer))


def test_a_loss_of_ones_own_gets_a_column_of_integers(keras):
    class Squared(keras.losses.Loss):
        def call(self, y_true, y_pred):
            assert y_true.dtype.is_integer
            return (keras.ops.cast(y_true, "float32") - y_pred) ** 2

    scores, weights = X[:4, :2].astype("float32"), np.array([1, 2, 3, 4], "float32")
    loss = pinned.column_labels(Squared(reduction="sum"))(LABELS, scores, weights)
    assert float(loss) == pytest.approx(np.sum(weights[:, None] * (LABELS[:, None] - scores) ** 2), rel=1e-5)


def test_the_pins_of_tf_2_are_saved(keras, tmp_path):
    start = pinned.Constant(np.ones((2, 1)))
    recurrent = pinned.dropout_per_step(keras.layers.GRU(2, dropout=0.5))
    model = keras.Sequential([keras.Input((1, 3)), recurrent, keras.layers.Dense(1, kernel_initializer=start)])
    model.compile("sgd", pinned.column_labels(keras.losses.MeanSquaredError()))
    assert type(start) is keras.initializers.Constant
    model.save(tmp_path / "model.keras")
    again = pinned.load_model(tmp_path / "model.keras")
    assert type(again.layers[0]) is type(recurrent)
    assert again.test_on_batch(X[:, None], Y[:, 0]) == pytest.approx(np.mean((model(X[:, None]) - Y) ** 2), rel=1e-5)
