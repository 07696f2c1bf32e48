"""Makes a layer of this Keras from an old config, with the old behaviour where that has changed."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, Iterator, NamedTuple

from ... import _changes as changes
from ..._changes.layers import CUDNN_OPTIONS
from ..._changes.versions import TF_2_0
from ..._keras import old_code
from ..._keras.families import Family
from ...errors import Error
from . import normalization, removed_layers
from .archive import MODELS, Archive, Config, is_object, name_of, objects_in, settings
from .custom import CustomObjects, Refusal, missing
from .lambdas import Lambdas
from .masks import RECURRENT, MaskFlow
from .objects import ObjectBuilder, instance, kind_of, parameters
from .registry import removed_layer, variant
from .stock_names import had
from .variants import MERGES

_RENAMED = {"BatchNormalizationV1": "BatchNormalization", "BatchNormalizationV2": "BatchNormalization"}
_CUDNN = {"CuDNNLSTM": "LSTM", "CuDNNGRU": "GRU"}
_ONLY_IN_KERAS_2 = ("DenseFeatures", "RandomHeight", "RandomWidth", "InstanceMethod", "InstanceProperty", "ClassMethod")
_USE_KERAS_2 = "Open the file with Keras 2: pip install tf-keras."
_SHAPE_ONLY = ("batch_input_shape", "input_shape", "input_dtype")
# Arguments that Keras 3 dropped and that do not touch the result, or do not while they have the given value.
_WITHOUT_EFFECT = ("implementation", "input_length", "fused", "query_shape", "key_shape", "value_shape", "dynamic")
_NEUTRAL = {"time_major": False, "groups": 1, "sparse": False, "renorm": False, "causal": False}
_UNUSED_KERNEL = ("kernel_initializer", "kernel_regularizer", "kernel_constraint")
_SAME_STEP_BY_STEP = re.compile(
    r"Dense|Activation|Flatten|Reshape|Dropout|.*ReLU|ELU|.*(Conv|Pooling|Padding)[123]D|Sequential|InputLayer"
)


class Surroundings(NamedTuple):
    """What the rest of the model does with a layer."""

    masked: bool = False
    has_state: bool = False  # it is called with an initial state
    pinned: bool = False  # it is called with a fixed `training`
    in_bidirectional: bool = False


class BuiltLayer(NamedTuple):
    layer: Any
    entry: Config
    parts: tuple[BuiltLayer, ...] = ()  # a model's layers in the file's order, or a TimeDistributed's one
    is_custom: bool = False


@contextlib.contextmanager
def blamed_on(entry: Config, family: Family) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # whatever Keras or the user's own code raises
        cause = " ".join(re.sub(r"\x1b\[\d+m", "", f"{type(error).__name__}: {error}").split())[:400]
        fix = "Supply a class that works on this Keras in custom_objects, or open the file with an older Keras."
        if entry["class_name"] == "Lambda":
            fix = f'Pass a function that works on this Keras: custom_objects={{"{name_of(entry)}": function}}.'
        missing = old_code.missing_name(error)
        if missing is not None:  # Keras hides it behind an error of its own
            cause, fix = f"{type(missing).__name__}: {missing}", old_code.fix_for(missing) or fix
        raise Refusal(
            f"{family} cannot rebuild the {entry['class_name']} {name_of(entry)!r} ({cause}). {fix}"
        ) from error


class LayerBuilder:
    def __init__(
        self,
        archive: Archive,
        family: Family,
        custom: CustomObjects,
        model: Callable[[Config, Surroundings], BuiltLayer],
    ) -> None:
        self.family, self.keras, self.writer = family, family.api, archive.writer
        self.masks = MaskFlow(self.is_custom)
        self._archive, self._float, self._custom, self._model = archive, archive.float_dtype, custom, model
        self._objects = ObjectBuilder(archive, family, custom)
        self._lambdas = Lambdas(archive.model, archive.writer, custom, self.keras)
        entries = [entry for _, entry in objects_in(archive.model)]
        self._names = set(map(name_of, entries))
        # Integers come from an input, or from one Lambda to the next.
        self._has_integers = sum(entry["class_name"] == "Lambda" for entry in entries) > 1 or any(
            "float" not in str(settings(entry).get("dtype") or "float") for entry in entries
        )

    def _is_lost(self, change: changes.Change) -> bool:
        """Whether the file's Keras had the old behaviour, and this one has not."""
        return change.separates(self.writer, self.family.generation)

    def name(self, saved: str) -> str:
        """The name that a saved layer gets here. Keras 3 allows no slash in one."""
        if not self.family.is_keras3 or "/" not in saved:
            return saved
        name = saved.replace("/", "_")
        return name + "_" if name in self._names else name

    def is_custom(self, kind: str) -> bool:
        return self._custom.override(kind) is not None or (kind not in MODELS and self._stock_class(kind) is None)

    def pinned(self, cls: type, place: Surroundings) -> Any:
        would_leak = place.pinned and self._is_lost(changes.TRAINING_ARGUMENT_LEAKS)
        return variant(self.family, "Pinned", cls) if would_leak else cls

    def build(self, entry: Config, place: Surroundings) -> BuiltLayer:
        kind = entry["class_name"]
        with blamed_on(entry, self.family):
            if kind in MODELS or {"layers", "input_layers"} <= set(settings(entry)):
                return self._model(entry, place)
            built = self._custom_layer(entry, place) if self.is_custom(kind) else self._stock_layer(entry, place)
        # Keras 3 goes by the flag of each weight, which the constructor does not hand down to a cell.
        if not settings(entry).get("trainable", True) and not built.parts:
            built.layer.trainable = True  # Keras 3 ignores the value that it already has
            built.layer.trainable = False
        return built

    def _stock_class(self, kind: str) -> Any:
        if not had(self.writer, "layer", kind):
            return None
        if self._is_lost(changes.REMOVED_LAYERS) and (kind in removed_layers.ALL or kind == "SlicingOpLambda"):
            return removed_layer(self.family, kind.replace("Slicing", "TF"))
        if kind in ("TensorFlowOpLayer", "AddLoss", "AddMetric"):
            return self.keras.layers.Layer  # Keras 2 has them, but not under a public name
        return getattr(self.keras.layers, _CUDNN.get(kind) or _RENAMED.get(kind, kind), None)

    def _common(self, entry: Config) -> Config:
        config = {key: value for key, value in entry["config"].items() if key not in _SHAPE_ONLY}
        if "name" in config:
            config["name"] = self.name(config["name"])
        dtype: Any = config.get("dtype")
        dtype = dtype["config"]["name"] if is_object(dtype) else dtype
        # In standalone Keras and TF 1 a layer's dtype is that of its input, and may be an integer type.
        is_policy = not self.writer.is_standalone and "float" in (dtype or "")
        if "dtype" in config or self._float != "float32":
            config["dtype"] = dtype if is_policy else self._float
        return config

    def custom_class(self, entry: Config) -> Any:
        kind = entry["class_name"]
        if self._custom.any(kind) is not None:
            return self._custom.any(kind)
        if self.family.is_keras3 and kind in _ONLY_IN_KERAS_2:
            raise Refusal(f"Keras 3 has no {kind}, the class of the layer {name_of(entry)!r}. {_USE_KERAS_2}")
        raise missing(f"the layer {name_of(entry)!r} is of the unknown class {kind!r}", kind, kind.rpartition(">")[2])

    def _custom_layer(self, entry: Config, place: Surroundings) -> BuiltLayer:
        cls, name, config = self.custom_class(entry), name_of(entry), self._common(entry)
        if self.family.is_keras3:
            config = {key: self._rewritten(key, value, name, place) for key, value in config.items()}
        cls = self.pinned(cls, place) if isinstance(cls, type) else cls
        if "custom_objects" in getattr(getattr(getattr(cls, "from_config", None), "__code__", None), "co_varnames", ()):
            return BuiltLayer(cls.from_config(config, custom_objects=self._custom.overrides), entry, is_custom=True)
        layer = instance(cls, config)
        if place.masked and isinstance(layer, (self.keras.layers.RNN, self.keras.layers.Bidirectional)):
            layer.supports_masking = True  # as every recurrent layer of Keras 2 does
        return BuiltLayer(layer, entry, is_custom=True)

    def _rewritten(self, key: str, value: Any, layer: str, place: Surroundings) -> Any:
        """A value of a custom layer's config, as Keras 3 would have written it."""
        kind = "activation" if isinstance(value, str) and value == "hard_sigmoid" else kind_of(key)
        if kind and (is_object(value) or (isinstance(value, str) and value == "hard_sigmoid")):
            return self.keras.saving.serialize_keras_object(self._objects.get(kind, value, layer))
        if is_object(value) and isinstance(value["config"], dict) and "trainable" in value["config"]:
            return self.keras.saving.serialize_keras_object(self.build(value, Surroundings(place.masked)).layer)
        if isinstance(value, list):
            return [self._rewritten(key, item, layer, place) for item in value]
        return value

    def _stock_layer(self, entry: Config, place: Surroundings) -> BuiltLayer:
        kind, name, config = entry["class_name"], name_of(entry), self._common(entry)
        cls = self._stock_class(kind)
        if cls is self.keras.layers.Layer and kind != "Layer":
            return BuiltLayer(
                self.keras.layers.deserialize({"class_name": kind, "config": dict(entry["config"])}), entry
            )
        like = normalization.like(entry, place.masked, self._archive, self.family)
        if like:
            cls, config["like"] = variant(self.family, "OldStatistics", cls), like
        for prefix in dict.fromkeys([*self._old_behaviours(kind, config, place), *reversed(entry.get("variants", ()))]):
            cls = variant(self.family, prefix, cls)
        cls = self.pinned(cls, place)
        if kind == "Lambda":
            return BuiltLayer(self._lambda(cls, entry, config), entry)
        for key, value in config.items():
            role = kind_of(key)
            if role == "activation" and is_object(value) and isinstance(value["config"], dict):
                config[key] = self.build(value, Surroundings()).layer
            elif role and value is not None:
                config[key] = self._objects.get(role, value, name)
        parts = self._add_inner_layers(kind, config, place)
        if kind in _CUDNN:
            config.update({"recurrent_activation": "sigmoid"}, **({"reset_after": True} if "GRU" in kind else {}))
        if kind.startswith("GRU"):
            config.setdefault("reset_after", False)
        if self.family.is_keras3:
            return BuiltLayer(self._keras3_layer(cls, entry, config), entry, parts)
        config.pop("num_constants", None)
        layer = cls(**config) if {"layer", "cell", "cells"} & set(config) else cls.from_config(config)
        return BuiltLayer(layer, entry, parts)

    def _lambda(self, cls: type, entry: Config, config: Config) -> Any:
        common = {key: config[key] for key in ("name", "trainable", "dtype") if key in config}
        arguments = self._lambdas.arguments(entry["config"])
        if self._is_lost(changes.LAMBDA_INPUT_TYPES) and not isinstance(arguments["output_shape"], tuple):
            arguments["output_shape"] = None
            cls = variant(self.family, "Traced", cls) if self._has_integers else cls
        return cls(**arguments, **common)

    def _add_inner_layers(self, kind: str, config: Config, place: Surroundings) -> tuple[BuiltLayer, ...]:
        if "cell" in config:
            config["cell"] = self.build(config["cell"], Surroundings()).layer
        if kind == "StackedRNNCells":
            config["cells"] = [self.build(cell, Surroundings()).layer for cell in config["cells"]]
        inner = Surroundings(place.masked, place.has_state, in_bidirectional=kind == "Bidirectional")
        parts = []
        for key in ("layer", "backward_layer"):
            if is_object(config.get(key)):
                parts.append(self.build(config[key], inner))
                config[key] = parts[-1].layer
        if kind == "Bidirectional" and self._is_lost(changes.BACKWARD_INNER_LAYER) and "backward_layer" not in config:
            entry = parts[0].entry
            turned = {"name": f"backward_{name_of(entry)}", "go_backwards": not entry["config"]["go_backwards"]}
            config["backward_layer"] = self.build({**entry, "config": {**entry["config"], **turned}}, inner).layer
        return tuple(parts) if kind == "TimeDistributed" else ()

    def _old_behaviours(self, kind: str, config: Config, place: Surroundings) -> Iterator[str]:
        """The prefixes of the variants that this layer needs."""
        is_bilinear = kind == "UpSampling2D" and config.get("interpolation") == "bilinear"
        if is_bilinear and self._is_lost(changes.BILINEAR_UPSAMPLING):
            yield "CornerAligned"
        if kind == "GaussianNoise" and self._is_lost(changes.GAUSSIAN_NOISE_LIMIT) and config["stddev"] > 1:
            yield "Wide"
        if kind == "TimeDistributed" and self._is_lost(changes.TIME_DISTRIBUTED_BATCH_NORM):
            inner = [entry for _, entry in objects_in(config["layer"]) if "trainable" in settings(entry)]
            is_plain = all(
                _SAME_STEP_BY_STEP.fullmatch(entry["class_name"]) and not entry["config"].get("activity_regularizer")
                for entry in inner
            )
            if place.masked or not is_plain:
                yield "Folded"
        has_dropout = config.get("dropout") or config.get("recurrent_dropout")
        if kind in ("LSTM", "GRU", "SimpleRNN") and has_dropout and self.family.is_keras3:
            yield from self._dropout_behaviours(kind, config)
        if place.masked:
            yield from self._mask_behaviours(kind, config, place)

    def _dropout_behaviours(self, kind: str, config: Config) -> Iterator[str]:
        writer, has_gates = TF_2_0 if self._archive.is_early_tf2 else self.writer, kind != "SimpleRNN"
        is_fast = has_gates and all(config.get(key, value) == value for key, value in CUDNN_OPTIONS.items())
        implementation = config.get("implementation", 1 if changes.GATE_DROPOUT.applies_to(self.writer) else 2)
        if is_fast and changes.STEP_DROPOUT.applies_to(writer):
            yield "DropoutPerStep"
            return
        if not config.get("unroll") and changes.LOOP_DROPOUT.applies_to(writer):
            yield "DropoutInLoop"
        if has_gates and implementation < 2 and not config.get("recurrent_dropout"):  # with that, Keras 3 does it
            yield "DropoutPerGate"

    def _mask_behaviours(self, kind: str, config: Config, place: Surroundings) -> Iterator[str]:
        if kind in MERGES and self._is_lost(changes.MERGED_MASKS):
            yield "Masked"
        if kind == "Softmax" and self._is_lost(changes.MASKED_SOFTMAX):
            yield "MaskBlind"
        if kind in ("Identity", "Normalization", "Rescaling") and self._is_lost(changes.MASKS_PASSED_ON):
            yield "MaskEnding"
        if kind == "ReLU":
            dropped_masks = changes.MASKED_RELU.applies_to(self.writer)
            if dropped_masks == self.keras.layers.ReLU(name="probe").supports_masking:
                yield "MaskEnding" if dropped_masks else "MaskPassing"
        if kind == "MultiHeadAttention" and changes.MASKED_ATTENTION.applies_to(self.writer):
            raise Refusal(
                f"a mask reaches the MultiHeadAttention {config['name']!r}, which ignored masks before Keras 2.10. "
                "Open the file with the version that saved it."
            )
        if kind == "Bidirectional" and self._is_lost(changes.MASK_DROPPED):
            yield "Masked"
        if RECURRENT.fullmatch(kind):
            yield from self._recurrent_behaviours(config, place)

    def _recurrent_behaviours(self, config: Config, place: Surroundings) -> Iterator[str]:
        if self._is_lost(changes.MASK_DROPPED) and (config["return_sequences"] or place.has_state):
            yield "Masked"
        if self._is_lost(changes.MASKED_OUTPUTS) and place.in_bidirectional and config["return_sequences"]:
            yield "Repeating"
        if not self._is_lost(changes.MASKED_FIRST_STEPS) or config.get("unroll"):
            return
        if len(settings(config["cell"]).get("cells", ())) > 1 if "cell" in config else False:
            raise Refusal(
                f"a mask reaches the stacked cells of {config['name']!r}. At a masked step Keras 2.2.4 outputs the "
                "state of the first cell, which no later Keras does. Save the model with one RNN layer for each cell."
            )
        if place.has_state or config["stateful"]:
            yield "StateFirst"

    def _keras3_layer(self, cls: type, entry: Config, config: Config) -> Any:
        kind = entry["class_name"]
        if kind == "LeakyReLU":
            config["negative_slope"] = config.pop("alpha")
        if kind.startswith("BatchNorm") and isinstance(config["axis"], list) and len(config["axis"]) == 1:
            config["axis"] = config["axis"][0]
        if kind.startswith("LocallyConnected") and config.get("implementation", 1) != 1:
            raise Refusal(f"{config['name']!r} uses implementation {config['implementation']}. {_USE_KERAS_2}")
        if kind == "TensorFlowOpLayer":
            config["name"] = self.name(name_of(entry))
        if hasattr(cls, "FIELDS") and "Op" in kind:
            config["autocast"] = False
        config.pop("trainable", None)  # not every constructor takes it, so it is set afterwards
        known = parameters(cls) | set(getattr(cls, "FIELDS", ()))
        unused = _WITHOUT_EFFECT + _UNUSED_KERNEL if kind.startswith(("Separable", "Depthwise")) else _WITHOUT_EFFECT
        for key in set(config) - known:
            if key not in unused and config[key] != _NEUTRAL.get(key):
                raise Refusal(f"Keras 3 has no {key}={config[key]!r} for the {kind} {name_of(entry)!r}. {_USE_KERAS_2}")
            del config[key]
        layer = cls(**config)
        if config.get("activity_regularizer") is not None and self._is_lost(changes.ACTIVITY_REGULARIZER_DROPPED):
            layer.activity_regularizer = config["activity_regularizer"]
        if kind == "Bidirectional":
            layer.forward_layer.activity_regularizer = config["layer"].activity_regularizer
        return layer
