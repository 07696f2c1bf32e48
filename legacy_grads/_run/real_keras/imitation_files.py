"""Translates what was saved under the imitation of Keras 2.2.4 that `run` once had.

It was built on the last Keras 2, so its configs have later arguments, and its pickled objects other attributes.
"""

from __future__ import annotations

import inspect
from typing import Any, Callable

from ..._values.framework_types import Callback, Layer, Module

# Arguments that came later, each with the value that means the old behaviour.
_LATER = {
    "ragged": False,
    "optional": False,
    "sparse": False,
    "groups": 1,
    "keepdims": False,
    "time_major": False,
    "seed": None,
    "synchronized": False,
    "pad_to_aspect_ratio": False,
    "implementation": 1,
}
_PROPERTIES_OF_A_LAYER = ("activity_regularizer", "input_spec", "stateful", "supports_masking")  # once attributes
_EVER_DROPPED = ("zero_output_for_mask",)  # Bidirectional sets it, and the imitation did not follow it


def in_old_words(value: Any, class_called: Callable[[str], Any]) -> Any:
    """A later argument with another value stays, so that the old Keras refuses it by name."""
    if type(value) in (list, tuple):
        return type(value)(in_old_words(each, class_called) for each in value)
    if type(value) is not dict:
        return value
    entry = {key: in_old_words(each, class_called) for key, each in value.items()}
    name, config = entry.get("class_name"), entry.get("config")
    if name in ("__tuple__", "TensorShape"):
        return tuple(entry["items"])
    if name in ("L1", "L2") and class_called(name) is None:
        entry["class_name"] = "L1L2"
    if isinstance(name, str) and isinstance(config, dict) and isinstance(class_called(name), type):
        for key in config.keys() - _arguments_of(class_called(name)):
            if key in _EVER_DROPPED or (key in _LATER and config[key] == _LATER[key]):
                del config[key]
        if name == "BatchNormalization" and isinstance(config.get("axis"), list) and len(config["axis"]) == 1:
            config["axis"] = config["axis"][0]
    return entry


def _arguments_of(cls: type) -> set[str]:
    constructors = (vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base))
    return {name for each in constructors for name in inspect.signature(each).parameters}


def translate_pickles(keras: Module) -> None:
    """Patches the classes themselves, so that it also holds for a script's own subclasses."""

    def set_layer_state(layer: Layer, state: dict[str, Any]) -> None:
        if "_self_setattr_tracking" in state:
            state = _layer_state(keras, layer, state)
        layer.__dict__.update(state)

    def set_stopping_state(callback: Callback, state: dict[str, Any]) -> None:
        if "_sign" in state and "monitor_op" not in state:
            mode = "max" if state["_sign"] > 0 else "min"
            keras.callbacks.EarlyStopping.__init__(callback, min_delta=state["min_delta"], mode=mode)
            state = {**state, "min_delta": callback.min_delta}  # the real one keeps the direction in its sign
        callback.__dict__.update(state)

    def set_board_state(callback: Callback, state: dict[str, Any]) -> None:
        if "embeddings_freq" not in state:
            keras.callbacks.TensorBoard.__init__(callback)
        callback.__dict__.update(state)

    keras.layers.Layer.__setstate__ = set_layer_state
    keras.callbacks.EarlyStopping.__setstate__ = set_stopping_state
    keras.callbacks.TensorBoard.__setstate__ = set_board_state


def _layer_state(keras: Module, layer: Layer, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes that the old Keras expects. Only a layer that had never been called could be pickled."""
    options = {"name": state["_name"], "trainable": state["_trainable"], "weights": state["_initial_weights"]}
    if "_batch_input_shape" in state:
        options.update(batch_input_shape=state["_batch_input_shape"], dtype=state["_dtype_policy"].variable_dtype)
    keras.layers.Layer.__init__(layer, **options)
    public = {name: state[f"_{name}"] for name in _PROPERTIES_OF_A_LAYER}
    return {**state, **vars(layer), **public}
