"""Compiles the rebuilt model as the file's was compiled."""

from __future__ import annotations

import warnings
from typing import Any

from ..._keras import private
from ..._keras.families import Family
from ..._values import nest
from ..._values.framework_types import Metric, Model, Optimizer, Tensors
from ..._values.names import unused
from ...errors import GradientWarning
from .archive import Archive, Config, is_object, name_of, settings
from .custom import CustomObjects, Refusal
from .losses import SYNONYMS, LossBuilder
from .objects import instance, parameters, stock

_CHOSEN_BY_SHAPE = ("accuracy", "acc")


def compile_model(model: Model, archive: Archive, family: Family, optimizer: Optimizer, custom: CustomObjects) -> None:
    saved = archive.training
    assert saved is not None
    outputs, losses = _Outputs(model, archive), LossBuilder(archive, family, custom)
    options: Config = {}
    if saved.get("loss") not in (None, [], {}):
        options["loss"] = outputs.packed([losses.get(each) for each in outputs.spread(saved["loss"], "loss")])
    if saved.get("loss_weights") not in (None, [], {}) and "loss" in options:
        weights = [1.0 if each is None else float(each) for each in outputs.spread(saved["loss_weights"], "weight")]
        options["loss_weights"] = outputs.packed(weights) if len(weights) > 1 else weights
    if saved.get("sample_weight_mode") and (family.is_standalone or private.is_v1_engine(model)):
        modes = outputs.spread(saved["sample_weight_mode"], "sample weight mode")
        options["sample_weight_mode"] = outputs.packed(modes)
    for key in ("metrics", "weighted_metrics"):
        if saved.get(key):
            metrics = [_metrics(each, family, custom) for each in outputs.spread_metrics(saved[key])]
            if family.is_standalone and len(metrics) > 1:
                options[key] = dict(zip(model.output_names, metrics))
            elif any(metrics):
                options[key] = outputs.packed(metrics)
    model.compile(optimizer, **{"loss": None, **options})


class _Outputs:
    """Turns the many ways to give one thing for each output into the one that every Keras takes."""

    def __init__(self, model: Model, archive: Archive) -> None:
        config = settings(archive.model)
        self._like: Any = None
        if "output_layers" in config:
            self._like = _layer_names(config["output_layers"])
            layers = nest.flatten(self._like)
        else:
            layers = [name_of(layer) for layer in config.get("layers", ())[-1:]]
        self._is_known = bool(layers) and len(getattr(model, "outputs", None) or layers) == len(layers)
        self._layers = layers
        self._numbered: list[str] = []
        for layer in layers:
            self._numbered.append(layer if archive.writer.is_standalone else unused(layer, self._numbered))

    def spread(self, saved: object, what: str) -> list[Any]:
        count = max(len(self._layers), 1)
        if not isinstance(saved, (dict, list, tuple)) or is_object(saved):
            return [saved] * (count if self._is_known else 1)
        if isinstance(saved, dict):
            names = sorted(self._like) if isinstance(self._like, dict) else []
            names = names if set(saved) <= set(names) and len(names) == count else self._numbered
            if count == 1 and set(saved) == {"output_1"}:
                names = ["output_1"]
            if set(saved) <= set(names):
                return [saved.get(name) for name in names]
        elif len(saved) == count or not self._is_known:
            return list(saved)
        raise Refusal(
            f"its {what} {saved!r} does not match the outputs {self._numbered}. "
            "Save the model with include_optimizer=False, and give the loss as loss=."
        )

    def spread_metrics(self, saved: Any) -> list[Any]:
        is_per_output = isinstance(saved, dict) or any(isinstance(each, list) for each in saved)
        try:
            return self.spread(saved, "metrics") if is_per_output else [saved] * len(self.spread(None, "metrics"))
        except Refusal:
            _dropped(saved)
            return []

    def packed(self, values: list[Any]) -> Any:
        if isinstance(self._like, dict) and len(nest.flatten(self._like)) == len(values):
            return nest.pack(self._like, values)
        return values[0] if len(values) == 1 else values


def _layer_names(outputs: Tensors) -> Any:
    if isinstance(outputs, dict):
        return {key: _layer_names(value) for key, value in outputs.items()}
    return outputs[0] if isinstance(outputs[0], str) else [_layer_names(output) for output in outputs]


def _metrics(saved: Any, family: Family, custom: CustomObjects) -> list[Any]:
    if saved is None:
        return []
    found = []
    for each in saved if isinstance(saved, (list, tuple)) else [saved]:
        try:
            found.append(_metric(each, family, custom))
        except Exception:  # whatever a custom metric raises
            _dropped(each["class_name"] if is_object(each) else each)
    return found


def _metric(saved: Any, family: Family, custom: CustomObjects) -> Any:
    metrics = family.api.metrics
    if is_object(saved) and saved["class_name"] == "MeanMetricWrapper":
        saved = saved["config"]["name" if saved["config"]["name"] in _CHOSEN_BY_SHAPE else "fn"]
    if is_object(saved):
        cls = custom.override(saved["class_name"])
        if cls is not None:
            return instance(cls, saved["config"])
        cls = getattr(metrics, saved["class_name"])
        return cls(**{key: value for key, value in saved["config"].items() if key in parameters(cls)})
    if custom.override(saved) is not None or saved in _CHOSEN_BY_SHAPE:
        return custom.override(saved) or saved
    if saved in ("ce", "crossentropy") and not family.is_keras3:
        return saved
    for name in (saved, saved if "cosine" in saved else SYNONYMS.get(saved, saved)):
        if stock(metrics, name):
            return name
    return getattr(family.api.losses, saved)


def _dropped(metric: Metric) -> None:
    warnings.warn(
        f"The saved metric {metric!r} is unknown here, so the model is compiled without it. "
        "To keep it, pass it in custom_objects.",
        GradientWarning,
        stacklevel=2,
    )
