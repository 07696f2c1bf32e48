"""Rebuilds Sequential and functional models by calling their layers, as the code that first built them did."""

from __future__ import annotations

import re
from typing import Any, Iterator, NamedTuple

from ... import _changes as changes
from ..._keras import private
from ..._keras.families import Family
from ..._values import nest
from ..._values.framework_types import Function, Layer, Tensors
from .archive import MODELS, Archive, Config, name_of, settings
from .custom import CustomObjects, Refusal
from .layers import BuiltLayer, LayerBuilder, Surroundings, blamed_on
from .masks import RECURRENT
from .registry import removed_layer

_CONSTANT = "_CONSTANT_VALUE"
_OPTIONAL = ("mask", "training", "initial_state", "constants")
_FIRST_MEANS = ("layers/normalization/vars/0", "layer_with_weights-0/mean")
_OP_CALLS = ("TFOpLambda", "SlicingOpLambda")


class _Reference(NamedTuple):
    layer: str
    call: int
    output: int


class NetworkBuilder:
    def __init__(self, archive: Archive, family: Family, custom: CustomObjects) -> None:
        self._archive, self._family, self._keras = archive, family, family.api
        self._layers = LayerBuilder(archive, family, custom, self._model)

    def build(self) -> BuiltLayer:
        return self._layers.build(self._archive.model, Surroundings())

    def _model(self, entry: Config, place: Surroundings) -> BuiltLayer:
        name = settings(entry).get("name")
        build = self._sequential if entry["class_name"] == "Sequential" else self._functional
        return build(entry, name and self._layers.name(name), place, self._layers.masks.reached(entry, place.masked))

    def _input(self, config: Config, name: str) -> Any:
        options = {key: True for key in ("sparse", "ragged") if config.get(key)}
        shape, dtype = config["batch_input_shape"], config.get("dtype")
        dtype = dtype if isinstance(dtype, str) else self._archive.float_dtype
        return self._keras.Input(batch_shape=tuple(shape), dtype=dtype, name=self._layers.name(name), **options)

    def _sequential(self, entry: Config, name: str | None, place: Surroundings, masked: set[str]) -> BuiltLayer:
        entries = settings(entry)["layers"]
        layers = [each for each in entries if each["class_name"] != "InputLayer"]
        parts = tuple(self._layers.build(layer, Surroundings(name_of(layer) in masked)) for layer in layers)
        declared, is_outermost = _declared_input(entry), entry is self._archive.model
        if declared is None and is_outermost and settings(entry).get("build_input_shape"):
            declared = {"batch_input_shape": settings(entry)["build_input_shape"]}
        if declared is not None and is_outermost and layers and layers[0]["class_name"] == "Normalization":
            declared = _with_adapted_width(declared, layers[0], self._archive)
        if (
            declared is not None
            or not is_outermost
            or not (any(self._archive.weights.values()) or self._archive.by_path)
        ):
            return BuiltLayer(self._stacked(entry, parts, declared, name, place), entry, parts)
        try:
            shape = _shape_from_kernel(entries[0], self._archive.weights[name_of(entries[0])])
            return BuiltLayer(self._stacked(entry, parts, {"batch_input_shape": shape}, name, place), entry, parts)
        except (KeyError, ValueError, TypeError) as error:
            raise Refusal(
                f"it does not record the model's input shape. Save the model with input_shape= on "
                f"{name_of(entries[0])!r}, or build it in a function that calls load_weights (file.py:function)."
            ) from error

    def _stacked(
        self,
        entry: Config,
        parts: tuple[BuiltLayer, ...],
        declared: Config | None,
        name: str | None,
        place: Surroundings,
    ) -> Any:
        inputs = []
        if declared is not None:
            first = settings(entry)["layers"][0]
            input_name = name_of(first) if first["class_name"] == "InputLayer" else f"{name_of(first)}_input"
            inputs = [private.producer(self._input(declared, input_name))]
        model = self._layers.pinned(self._keras.Sequential, place)(inputs + [part.layer for part in parts], name=name)
        if inputs and self._family.is_keras3 and private.network(model) is None:
            # Keras 3 leaves the model unbuilt, and says nothing, if a layer cannot be traced.
            tensor = inputs[0].output
            for part in parts:
                with blamed_on(part.entry, self._family):
                    tensor = part.layer(tensor)
        return model

    def _functional(self, entry: Config, name: str | None, place: Surroundings, masked: set[str]) -> BuiltLayer:
        config = entry["config"]
        entries = [each for each in config["layers"] if each["class_name"] != "AddMetric"]
        graph = _BuiltTensors(config)
        parts, pending = {}, {}
        for each in entries:
            if each["class_name"] == "InputLayer":
                graph.add(each["name"], self._input(each["config"], each["name"]))
                continue
            pending[each["name"]] = calls = [graph.call_arguments(node) for node in each["inbound_nodes"]]
            if each["class_name"] != "AddLoss" and not (self._family.is_keras3 and each["class_name"] in _OP_CALLS):
                has_state = any(len(list(_references(call))) > 1 for call in calls)
                pinned = any(options.get("training") is not None for _, options in calls)
                parts[each["name"]] = self._layers.build(each, Surroundings(each["name"] in masked, has_state, pinned))
        losses = []
        while any(pending.values()):
            waiting = sum(map(len, pending.values()))
            for each in entries:
                calls = pending.get(each["name"], [])
                while calls and graph.has_all(calls[0]):
                    with blamed_on(each, self._family):
                        outputs = self._call(each, parts.get(each["name"]), graph, *calls.pop(0))
                    graph.add(each["name"], outputs)
                    if each["class_name"] == "AddLoss":
                        losses += nest.flatten(outputs)
            if sum(map(len, pending.values())) == waiting:
                stuck = next(layer for layer, calls in pending.items() if calls)
                raise Refusal(f"the layer {stuck!r} takes an input that no layer makes. Save the model again.")
        inputs, outputs = (
            _single(graph.filled(graph.parsed(config[key]))) for key in ("input_layers", "output_layers")
        )
        return BuiltLayer(
            self._assembled(self._model_class(entry, place), inputs, outputs, losses, name),
            entry,
            tuple(parts.values()),
        )

    def _model_class(self, entry: Config, place: Surroundings) -> Any:
        stock = private.functional_class(self._family.package) if self._family.is_keras3 else self._keras.Model
        return self._layers.pinned(stock if entry["class_name"] in MODELS else self._layers.custom_class(entry), place)

    def _assembled(self, cls: type, inputs: Tensors, outputs: Tensors, losses: list[Any], name: str | None) -> Any:
        if not self._family.is_keras3:
            model = cls(inputs=inputs, outputs=outputs, name=name)
            for loss in losses:
                model.add_loss(loss)
            return model
        flat = nest.flatten(outputs)
        names = [private.producer(output).name for output in flat]
        if losses:
            flat[0] = removed_layer(self._family, "AddLoss")(name="add_loss", autocast=False)([flat[0], *losses])
        model = cls(inputs=inputs, outputs=nest.pack(outputs, flat), name=name)
        model.output_names = names
        return model

    def _call(
        self, entry: Config, built: BuiltLayer | None, graph: _BuiltTensors, inputs: Tensors, options: Config
    ) -> Any:
        kind = entry["class_name"]
        if kind == "AddLoss":
            return graph.filled(inputs)
        if built is None:
            return self._call_op(entry, graph, inputs, options)
        inputs, options = _single(graph.filled(inputs)), graph.filled(options)
        options = {key: value for key, value in options.items() if value is not None or key not in _OPTIONAL}
        if (
            kind == "Dot"
            and changes.BATCH_DOT.applies_to(self._archive.writer)
            and max(len(x.shape) for x in inputs) > 3
        ):
            raise Refusal(
                f"the Dot {entry['name']!r} has inputs of more than three axes, which later versions multiply "
                "differently. Save the model with a Lambda layer in its place."
            )
        if isinstance(inputs, list) and _is_recurrent(built.layer):
            inputs, *states = nest.flatten(inputs)
            count = entry["config"].get("num_constants") or 0
            if count:
                states, options["constants"] = states[:-count], states[-count:]
            if states:
                cell = getattr(built.layer, "cell", None)
                options["initial_state"] = nest.pack(_sizes(cell), states) if hasattr(cell, "cells") else states
        return built.layer(inputs, **options)

    def _call_op(self, entry: Config, graph: _BuiltTensors, first: Any, options: Config) -> Any:
        references = list(_references([first, options]))
        arguments = _replaced([first, options], lambda reference: {"tensor": references.index(reference)})
        built = self._layers.build({**entry, "config": {**entry["config"], "arguments": arguments}}, Surroundings())
        return built.layer(graph.filled(references))


class _BuiltTensors:
    """The tensors made so far, by the file's way of naming them: a layer, one of its calls, one of its outputs."""

    def __init__(self, config: Config) -> None:
        self._names = {layer["name"] for layer in config["layers"]}
        self._outputs: dict[str, list[list[Any]]] = {name: [] for name in self._names}
        # Some versions count the call that built a nested model, and some do not.
        nodes = [self.call_arguments(node) for layer in config["layers"] for node in layer["inbound_nodes"]]
        self._first_call: dict[str, int] = {}
        for reference in _references([nodes, self.parsed(config["output_layers"])]):
            self._first_call[reference.layer] = min(reference.call, self._first_call.get(reference.layer, 1))

    def add(self, layer: str, outputs: Tensors) -> None:
        self._outputs[layer].append(nest.flatten(outputs))

    def has_all(self, value: object) -> bool:
        return all(self._position(each) < len(self._outputs[each.layer]) for each in _references(value))

    def filled(self, value: object) -> Any:
        return _replaced(value, lambda each: self._outputs[each.layer][self._position(each)][each.output])

    def _position(self, reference: _Reference) -> int:
        return reference.call - self._first_call.get(reference.layer, 0)

    def _is_tensor(self, value: Any) -> bool:
        is_shaped = isinstance(value, (list, tuple)) and len(value) in (3, 4) and isinstance(value[0], str)
        return is_shaped and isinstance(value[1], int) and (value[0] in self._names or value[0] == _CONSTANT)

    def parsed(self, value: Any, options: Config | None = None) -> Any:
        """Collects in `options` the call's other arguments, which the file repeats after each input."""
        if self._is_tensor(value):
            if options is not None and len(value) == 4:
                options.update(self.parsed(value[3] or {}))
            return value[2] if value[0] == _CONSTANT else _Reference(*value[:3])
        if isinstance(value, dict):
            return {key: self.parsed(item, options) for key, item in value.items()}
        return [self.parsed(item, options) for item in value] if isinstance(value, (list, tuple)) else value

    def call_arguments(self, node: Any) -> tuple[Any, Config]:
        options: Config = {}
        return self.parsed(node, options), options


def _references(value: object) -> Iterator[_Reference]:
    if isinstance(value, _Reference):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references(item)


def _replaced(value: object, replace: Function) -> Any:
    if isinstance(value, _Reference):
        return replace(value)
    if isinstance(value, dict):
        return {key: _replaced(item, replace) for key, item in value.items()}
    return [_replaced(item, replace) for item in value] if isinstance(value, list) else value


def _single(value: object) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _is_recurrent(layer: Layer) -> bool:
    return any(base.__name__ in ("RNN", "Bidirectional") for base in type(layer).__mro__)


def _sizes(cell: Layer) -> Any:
    if hasattr(cell, "cells"):
        return [_sizes(each) for each in cell.cells]
    return cell.state_size if isinstance(cell.state_size, int) else list(cell.state_size)


def _declared_input(entry: Config) -> Config | None:
    """The config that gives the input of a layer or a model, if there is one."""
    config = settings(entry)
    if entry["class_name"] not in MODELS:
        return config if config.get("batch_input_shape") is not None else None
    return _declared_input(config["layers"][0]) if config["layers"] else None


def _with_adapted_width(declared: Config, normalization: Config, archive: Archive) -> Config:
    """`adapt` declares an input of any shape, on which a new layer cannot be built."""
    means = [weight.value for weight in archive.weights.get(name_of(normalization), ())]
    means += [value for path, value in (archive.by_path or {}).items() if path in _FIRST_MEANS]
    *others, width = declared["batch_input_shape"]
    if width is None and means and list(nest.flatten(normalization["config"]["axis"])) == [-1]:
        return {**declared, "batch_input_shape": [*others, len(means[0])]}
    return declared


def _shape_from_kernel(entry: Config, weights: Any) -> list[int | None]:
    kind, convolution = entry["class_name"], re.fullmatch(r"Conv([123])D", entry["class_name"])
    if kind == "Embedding":
        return [None, None]
    if kind == "Dense":
        return [None, weights[0].value.shape[0]]
    if convolution and entry["config"]["data_format"] == "channels_last":
        return [*[None] * (1 + int(convolution.group(1))), weights[0].value.shape[-2]]
    if kind == "Bidirectional" or (RECURRENT.fullmatch(kind) and "Conv" not in kind):
        return [None, None, weights[0].value.shape[0]]
    raise ValueError(f"a {kind} says nothing of its input")
