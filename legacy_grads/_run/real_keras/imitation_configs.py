"""The imitation saves a model as today's Keras 2 does. This puts that in the words of the old one."""

from __future__ import annotations

import inspect
from typing import Any, Callable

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
_EVER_DROPPED = ("zero_output_for_mask",)  # Bidirectional sets it, and the imitation does not follow it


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
