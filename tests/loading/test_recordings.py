"""Each file gives the numbers that the stack which saved it gave. tests/data/make_h5.py shows the models."""

import pytest

import legacy_grads as lg

from . import custom_objects
from .recordings import FOLDER, ONLY_IN_TRAINING, Recording, assert_same_gradients, assert_same_predictions

pytestmark = [pytest.mark.loading, ONLY_IN_TRAINING]


def core(name):
    return pytest.param(name, marks=pytest.mark.core)


def opened(f, name):
    if name.startswith("tf215") and f.version < (2, 15):
        pytest.skip("the file is newer than this stack")
    if name.startswith("tf115") and f.name == "standalone":
        pytest.skip("a tf.keras file opens in tf.keras")
    if name.endswith("cudnn") and f.is_keras224:
        pytest.skip("Keras 2.2.4 keeps the cuDNN layers, which need a GPU")
    path = FOLDER / f"{name}.h5"
    return lg.load(path, custom_objects.for_keras(f.keras)), Recording(path)


@pytest.mark.parametrize(
    "name",
    [
        core("keras224_sequential"),
        core("keras224_custom"),
        core("keras224_losses"),
        "keras224_nested",
        "keras224_images",
        "keras224_undeclared",
        "tf115_losses",
        core("tf115_ops"),
        "tf115_custom",
        "tf215_ops",
    ],
)
def test_loss_and_gradients(f, name):
    model, recording = opened(f, name)
    assert_same_gradients(f, model, recording)
    assert_same_predictions(f, model, recording)


@pytest.mark.parametrize(
    "name",
    ["keras224_recurrent", "keras224_cudnn", "keras224_masks", "tf115_masks", "tf115_nested", "tf215_attention"],
)
def test_predictions(f, name):
    assert_same_predictions(f, *opened(f, name))


@pytest.mark.parametrize("name", ["keras224_masks", "tf115_ops"])
def test_a_loaded_model_can_be_saved_again(f, name, tmp_path):
    if not f.can_train:
        pytest.skip("Keras 3 cannot save in graph mode")
    model, recording = opened(f, name)
    path = str(tmp_path / ("again.keras" if f.name == "keras3" else "again.h5"))
    model.save(path)
    assert_same_predictions(f, lg.load(path, custom_objects.for_keras(f.keras)), recording)


def test_names_flags_and_training_settings(f):
    model, _ = opened(f, "keras224_sequential")
    assert [layer.name for layer in model.layers] == ["words", "reader", "frozen", "dropout", "scores"]
    assert [layer.name for layer in model.layers if not layer.trainable] == ["frozen"]
    assert [type(layer).__name__ for layer in model.layers] == ["Embedding", "LSTM", "Dense", "Dropout", "Dense"]
    assert model.get_layer("scores").kernel_constraint.max_value == 3
    assert type(model.optimizer).__name__ in ("Adam", "OldAdam")
    if f.can_train:
        assert model.optimizer.get_config()["beta_1"] == pytest.approx(0.8)


def test_a_loaded_model_trains(f):
    if not f.can_train:
        pytest.skip("Keras 3 cannot train in graph mode")
    model, recording = opened(f, "keras224_custom")
    loss, _ = model.train_on_batch(recording.inputs, recording.labels)  # the loss and the metric
    assert loss == pytest.approx(recording.loss, rel=1e-4)
    assert type(model.optimizer).__name__ in ("Nadam", "OldNadam")


@pytest.mark.core
def test_a_file_with_an_old_loss_opens_twice(f):
    opened(f, "tf115_losses")
    assert_same_predictions(f, *opened(f, "tf115_losses"))
