"""What older versions computed, for Keras 3. `legacy-grads migrate` writes these names; docs/pinned.md lists them."""

import importlib
from typing import Any

from ._keras.process import require_tensorflow
from ._pinned import keras3
from ._values.old_losses import OLD_LOSSES as _LOSSES

_HOMES = {
    **dict.fromkeys(_LOSSES.values(), "losses"),
    "standardize_user_data": "data",
    **dict.fromkeys(("loss", "SGD", "RMSprop", "Adagrad", "Adadelta", "Adam", "Adamax", "Nadam", "Ftrl"), "training"),
    **dict.fromkeys(("BatchNormalization", "Constant", "TimeDistributed", "selu"), "layers"),
    **dict.fromkeys(("add_weights", "drawing_anew", "reset_states", "with_weights"), "layers"),
    **dict.fromkeys(("save", "save_weights", "load_model", "load_weights"), "files"),
    **dict.fromkeys(("EarlyStopping", "ModelCheckpoint", "ReduceLROnPlateau", "TensorBoard"), "callbacks"),
    **dict.fromkeys(("bidirectional", "dropout_per_gate", "dropout_per_step"), "recurrent"),
    "column_labels": "labels",
    "compile": "compiling",
    "one_shot_iterator": "iterators",
    **dict.fromkeys(("apply_gradients", "summary_writer"), "graph_code"),
    "add_loss": "objective",
    "set_trainable": "freezing",
    "predict_generator": "loops",
    "ImageDataGenerator": "images",
    **dict.fromkeys(("Merge", "named_apart", "predict_classes", "keeping_masks", "carrying_outputs"), "layers"),
}
_ONLY_ON_TENSORFLOW = ("add_weights", "apply_gradients", "one_shot_iterator", "summary_writer", "TensorBoard")
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"legacy_grads.pinned has no {name!r}.")
    found = getattr(importlib.import_module(f"._pinned.{_HOMES[name]}", __package__), name)
    if name in _ONLY_ON_TENSORFLOW:
        keras3.load()
        require_tensorflow(f"pinned.{name}")
    return found
