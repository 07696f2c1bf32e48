"""The optimizer of a file, of the same kind and with the settings that this Keras still has. It starts afresh."""

from __future__ import annotations

import warnings
from typing import Any

from ... import _changes as changes
from ..._changes.versions import Version
from ..._keras.families import Family
from ...errors import GradientWarning
from .archive import Config, is_object
from .custom import CustomObjects
from .objects import instance, parameters


def build(saved: Config, writer: Version, family: Family, custom: CustomObjects) -> Any:
    while is_object(saved["config"].get("inner_optimizer") or saved["config"].get("optimizer")):  # loss scaling
        saved = saved["config"].get("inner_optimizer") or saved["config"]["optimizer"]
    try:
        if custom.override(saved["class_name"]):
            return instance(custom.override(saved["class_name"]), saved["config"])
        return _stock(saved["class_name"].rpartition(">")[2], dict(saved["config"]), writer, family)
    except Exception as error:  # whatever a custom optimizer or schedule raises
        warnings.warn(
            f"The saved optimizer {saved['class_name']!r} cannot be rebuilt ({error}), so the model has SGD in its "
            "place. Predictions and gradients do not depend on it. Before training, pass its class in custom_objects "
            "or compile the model again.",
            GradientWarning,
            stacklevel=2,
        )
        return "sgd"


def _stock(kind: str, config: Config, writer: Version, family: Family) -> Any:
    optimizers = family.api.optimizers
    cls = getattr(optimizers if family.is_keras3 else getattr(optimizers, "legacy", optimizers), kind)
    rate = config.pop("lr", None) if "learning_rate" not in config else config["learning_rate"]
    if is_object(rate):
        rate = optimizers.schedules.deserialize({"class_name": rate["class_name"], "config": rate["config"]})
    if kind == "Nadam":  # its decay is that of the momentum
        config["schedule_decay"] = config.pop("decay", config.get("schedule_decay"))
    if kind == "Adagrad" and changes.ADAGRAD_DEFAULTS.applies_to(writer):
        config["initial_accumulator_value"] = 0.0
    known = parameters(cls)
    if changes.DECAY.separates(writer, family.generation) and config.get("decay") and isinstance(rate, float):
        rate = optimizers.schedules.InverseTimeDecay(rate, 1, config["decay"])
    elif not family.is_keras3:
        known |= {"clipnorm", "clipvalue", "schedule_decay" if kind == "Nadam" else "decay"}
    is_global = "clipnorm" in config and changes.GLOBAL_CLIPNORM.applies_to(writer)
    if is_global and (family.is_keras3 or hasattr(cls, "global_clipnorm")):
        config["global_clipnorm"] = config.pop("clipnorm")
        known.add("global_clipnorm")
    config["lr" if family.version == "2.2.4" else "learning_rate"] = rate
    return cls(**{key: value for key, value in config.items() if key in known and value is not None})
