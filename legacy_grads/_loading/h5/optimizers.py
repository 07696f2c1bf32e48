"""The optimizer of a file, with the update rule that it had there."""

from __future__ import annotations

from typing import Any, NamedTuple

from ... import _changes as changes
from ..._changes.versions import tf_keras
from ..._formulas.update_rules import RULES
from ..._keras import private
from ..._keras.families import Family, class_name, is_stock
from ..._keras.layer_tree import LayerTree
from ..._values.framework_types import Model
from .archive import Archive, Config, is_object
from .custom import CustomObjects
from .objects import instance, parameters
from .registry import old_optimizer, stock_optimizer, unknown_optimizer
from .training_gaps import warn

_CLIPPING = ("global_clipnorm", "clipnorm", "clipvalue")


class RebuiltOptimizer(NamedTuple):
    instance: Any
    kind: str
    config: Config | None = None  # None unless it has the rule of a stock optimizer up to TF 2.10
    is_recent: bool = False  # a stock optimizer of TF 2.11 or later


def build(archive: Archive, model: Model, family: Family, custom: CustomObjects) -> RebuiltOptimizer:
    assert archive.training is not None
    saved = archive.training["optimizer_config"]
    while is_object(saved["config"].get("inner_optimizer") or saved["config"].get("optimizer")):
        warn(
            f"The saved {saved['class_name']} is not kept, nor is a loss scale. Training uses the optimizer inside it."
        )
        saved = saved["config"].get("inner_optimizer") or saved["config"]["optimizer"]
    kind, is_ours = saved["class_name"].rpartition(">")[2], "old_gradients" in saved["config"]
    try:
        if is_ours:
            kind = kind.replace("Old", "", 1)
        elif custom.override(saved["class_name"]):
            return RebuiltOptimizer(instance(custom.override(saved["class_name"]), saved["config"]), kind)
        config = _settings(kind, saved["config"], archive, family)
        if kind not in RULES or not config.get("is_legacy_optimizer", True):
            squares_rows = kind == "Adam" and family.is_keras3 and _may_have_tables(model)  # before it sums them
            return RebuiltOptimizer((_old if squares_rows else _stock)(kind, config, family), kind, is_recent=True)
        make = _stock if _stock_will_do(kind, config, model, family) else _old
        rebuilt = make(kind, config, family)
    except Exception as error:  # whatever a custom optimizer or schedule raises
        warn(
            f"The saved optimizer {saved['class_name']!r} cannot be rebuilt ({error}). The model predicts and gives "
            "gradients. To train it, pass that class in custom_objects, or compile the model again."
        )
        return RebuiltOptimizer(unknown_optimizer(family)(saved["class_name"]), kind)
    if not is_ours:
        _warn_of_clipping(config, archive)
    return RebuiltOptimizer(rebuilt, kind, config)


def _settings(kind: str, saved: Config, archive: Archive, family: Family) -> Config:
    """The options of the update rule. tf.keras had the optimizers of standalone Keras while it called the rate lr."""
    config = {key: value for key, value in saved.items() if value is not None}
    rate = config.pop("lr") if "lr" in config else config["learning_rate"]
    if is_object(rate):
        options = {key: value for key, value in rate["config"].items() if (key, value) != ("name", None)}
        rate = family.api.optimizers.schedules.deserialize({"class_name": rate["class_name"], "config": options})
    config["learning_rate"] = float(rate) if isinstance(rate, int) else rate
    config["used_rows_only"] = changes.SPARSE_UPDATES.applies_to(archive.writer) and "lr" not in saved
    if kind == "Nadam" and "decay" in config:  # that of the momentum
        config["schedule_decay"] = config.pop("decay")
    if kind == "Adagrad" and (changes.ADAGRAD_DEFAULTS.applies_to(archive.writer) or "lr" in saved):
        config["initial_accumulator_value"] = 0.0
    if "clipnorm" in config and changes.GLOBAL_CLIPNORM.applies_to(archive.writer) and not family.is_standalone:
        config.update(global_clipnorm=config.pop("clipnorm"), summed_norm=True)
    config.update(config.pop("old_gradients", {}))
    return {key: value for key, value in config.items() if value or key not in _CLIPPING}


def _clips_twice(config: Config) -> bool:
    return sum(key in config for key in _CLIPPING) > 1


def _warn_of_clipping(config: Config, archive: Archive) -> None:
    if _clips_twice(config) and archive.writer >= tf_keras(2, 4):
        warn("The saved optimizer clipped by value and then by norm. Training now clips in the other order.")
    was_ignored = archive.is_early_tf2 and changes.GIVEN_GRADIENTS_UNCLIPPED.applies_to(archive.writer)
    if was_ignored and any(key in config for key in _CLIPPING):
        warn("TF 2.0 and 2.1 mostly ignored the saved optimizer's clipnorm and clipvalue. Training now clips by them.")


def _stock_will_do(kind: str, config: Config, model: Model, family: Family) -> bool:
    """Whether this Keras's own class takes the same steps. A model with that can be saved for Keras alone."""
    if family.is_standalone:
        return True
    may_have_tables = _may_have_tables(model)
    if _clips_twice(config):
        return False
    if family.is_keras3:
        return kind in private.KERAS3_SLOTS and not (may_have_tables or config.get("decay") or config.get("amsgrad"))
    if "global_clipnorm" in config and not hasattr(stock_optimizer(family, kind), "global_clipnorm"):
        return False
    return config["used_rows_only"] or not may_have_tables


def _may_have_tables(model: Model) -> bool:
    return any(class_name(layer) == "Embedding" or not is_stock(layer) for layer in LayerTree(model).layers)


def _stock(kind: str, config: Config, family: Family) -> Any:
    cls = stock_optimizer(family, kind)
    if family.version == "2.2.4":
        config = {"lr": config["learning_rate"], **config}
    return cls(**_known(cls, kind, config, family))


def _old(kind: str, config: Config, family: Family) -> Any:
    cls = old_optimizer(family, kind)
    if family.is_keras3:
        return cls(**_known(cls, kind, config, family))
    own = {key: config[key] for key in (*_CLIPPING, "summed_norm", "used_rows_only") if key in config}
    others = {key: value for key, value in config.items() if key not in own}
    return cls(old_gradients=own, **_known(cls, kind, others, family))


def _known(cls: type, kind: str, config: Config, family: Family) -> Config:
    known = parameters(cls)
    if not family.is_keras3:  # it takes these from its **kwargs
        known |= {*_CLIPPING, "epsilon", "schedule_decay" if kind == "Nadam" else "decay"}
    return {key: value for key, value in config.items() if key in known}
