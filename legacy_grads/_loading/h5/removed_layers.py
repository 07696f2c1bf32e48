"""Layers that Keras 3 no longer has, as mixins for its `Layer`. Saved models refer to them by name."""

from __future__ import annotations

import functools
import importlib
import inspect
import itertools
from typing import Any

import numpy as np

from ..._keras.families import family_of
from ..._tensorflow.core import internal, load, tf
from ..._values import nest
from ..._values.framework_types import Layer, Shape, Tensor, Tensors
from .archive import Config


class _Configured:
    """Keeps the arguments named in `FIELDS` as attributes, and saves them."""

    FIELDS: tuple[str, ...] = ()

    def __init__(self, **config: Any) -> None:
        fields = {name: config.pop(name, None) for name in self.FIELDS}
        super().__init__(**config)
        vars(self).update(fields)

    @property
    def _keras(self) -> Any:
        family = family_of(self)
        assert family is not None
        return family.api

    def get_config(self: Layer) -> Config:
        serialize = self._keras.saving.serialize_keras_object
        base = self._keras.layers.Layer.get_config(self)
        return {**{name: serialize(vars(self)[name]) for name in self.FIELDS}, **base}

    @classmethod
    def from_config(cls, config: Config) -> Any:
        deserialize = importlib.import_module("keras").saving.deserialize_keras_object
        return cls(**{name: deserialize(value) for name, value in config.items()})


class ThresholdedReLU(_Configured):
    FIELDS = ("theta",)
    supports_masking = True

    def call(self: Layer, inputs: Tensors) -> Any:
        return inputs * tf.cast(inputs > self.theta, inputs.dtype)


class LocallyConnected1D(_Configured):
    FIELDS = (
        *("filters", "kernel_size", "strides", "padding", "data_format", "activation", "use_bias"),
        *(f"{w}_{kind}" for w in ("kernel", "bias") for kind in ("initializer", "regularizer", "constraint")),
    )

    def _output_sizes(self: Layer, shape: Shape) -> list[int]:
        sizes = shape[2:] if self.data_format == "channels_first" else shape[1:-1]
        return [(size - width) // step + 1 for size, width, step in zip(sizes, self.kernel_size, self.strides)]

    def build(self: Layer, input_shape: Shape) -> None:
        sizes = self._output_sizes(input_shape)
        patch = int(np.prod(self.kernel_size)) * input_shape[1 if self.data_format == "channels_first" else -1]
        self.kernel = self._weight("kernel", (int(np.prod(sizes)), patch, self.filters))
        self.bias = self._weight("bias", (*sizes, self.filters)) if self.use_bias else None

    def _weight(self: Layer, name: str, shape: tuple[int, ...]) -> Any:
        options = {kind: getattr(self, f"{name}_{kind}") for kind in ("initializer", "regularizer", "constraint")}
        return self.add_weight(shape=shape, name=name, **options)

    def call(self: Layer, inputs: Tensors) -> Any:
        channels_first, sizes = self.data_format == "channels_first", self._output_sizes(inputs.shape)
        shifted = []
        for offsets in itertools.product(*map(range, self.kernel_size)):
            spans = [slice(at, at + (n - 1) * step + 1, step) for at, n, step in zip(offsets, sizes, self.strides)]
            shifted.append(inputs[(slice(None),) * (1 + channels_first) + tuple(spans)])
        patches = tf.stack(shifted, axis=-1 if channels_first else -2)
        if channels_first:  # a patch then runs over the channels first
            patches = tf.transpose(patches, [0, *range(2, 2 + len(sizes)), 1, 2 + len(sizes)])
        patches = tf.reshape(patches, [-1, *self.kernel.shape[:2]])
        outputs = tf.reshape(tf.einsum("npi,pif->npf", patches, self.kernel), [-1, *sizes, self.filters])
        if channels_first:
            outputs = tf.transpose(outputs, [0, 1 + len(sizes), *range(1, 1 + len(sizes))])
        if self.use_bias:  # Keras 2 reshapes the bias for channels_first; it does not transpose it
            outputs += tf.reshape(self.bias, outputs.shape[1:])
        return self.activation(outputs)


class LocallyConnected2D(LocallyConnected1D):
    pass


class AddLoss(_Configured):
    """Passes its first input on, and adds the others to the loss. Keras 3 runs only what an output depends on."""

    supports_masking = True

    def call(self: Layer, inputs: Tensors) -> Any:
        for loss in inputs[1:]:
            self.add_loss(loss)
        return inputs[0]

    def compute_mask(self, inputs: Tensors, mask: Tensor) -> Any:
        return nest.flatten(mask)[0]


class TensorFlowOpLayer(_Configured):
    """One raw op. `constants` holds, by position, the inputs that no layer makes."""

    FIELDS = ("node_def", "constants")

    def call(self: Layer, inputs: Tensors) -> Any:
        node = importlib.import_module("google.protobuf.json_format").ParseDict(self.node_def, tf.compat.v1.NodeDef())
        definition = internal("framework.op_def_registry").get(node.op)
        values = nest.flatten(inputs)
        for position in sorted(map(int, self.constants)):
            values.insert(position, self.constants[str(position)])
        operation, arguments = getattr(tf.raw_ops, node.op), {}
        inferred: set[str] = set()
        # Python renames some inputs, but keeps their order.
        for name, argument in zip(inspect.signature(operation).parameters, definition.input_arg):
            count = node.attr[argument.number_attr].i if argument.number_attr else 1
            dtype = tf.as_dtype(argument.type or node.attr[argument.type_attr].type)
            taken = [
                tf.cast(each, dtype) if tf.is_tensor(each) else tf.constant(each, dtype) for each in values[:count]
            ]
            arguments[name], values = taken if argument.number_attr else taken[0], values[count:]
            inferred.update((argument.number_attr, argument.type_attr))
        for attribute in definition.attr:
            if attribute.name not in inferred and attribute.name in node.attr:
                arguments[attribute.name] = _attribute_value(node.attr[attribute.name], attribute.type)
        outputs = operation(**arguments)
        return list(outputs) if isinstance(outputs, (list, tuple)) else outputs


def _attribute_value(attribute: Any, kind: str) -> Any:
    is_list = kind.startswith("list(")
    kind = kind[len("list(") : -1] if is_list else kind
    field = {"string": "s", "int": "i", "float": "f", "bool": "b"}.get(kind, kind)
    convert = {"type": tf.as_dtype, "shape": tf.TensorShape}.get(kind, lambda value: value)
    return list(map(convert, getattr(attribute.list, field))) if is_list else convert(getattr(attribute, field))


class TFOpLambda(_Configured):
    """One call of a TensorFlow function. In `arguments`, {"tensor": i} stands for the layer's input i."""

    FIELDS = ("function", "arguments")

    def call(self: Layer, inputs: Tensors) -> Any:
        def filled(value: object) -> Any:
            if isinstance(value, dict) and set(value) == {"tensor"}:
                return inputs[value["tensor"]]
            if isinstance(value, dict):
                items = {key: filled(item) for key, item in value.items()}
                is_slice = set(items) == {"start", "stop", "step"}
                return slice(items["start"], items["stop"], items["step"]) if is_slice else items
            return [filled(item) for item in value] if isinstance(value, (list, tuple)) else value

        first, options = filled(self.arguments)
        options.pop("name", None)
        if self.function == "__operators__.getitem":
            spec = options["slice_spec"]
            return first[tuple(spec) if isinstance(spec, list) else spec]
        return functools.reduce(getattr, self.function.split("."), load())(first, **options)


ALL = {
    cls.__name__: cls
    for cls in (ThresholdedReLU, LocallyConnected1D, LocallyConnected2D, AddLoss, TensorFlowOpLayer, TFOpLambda)
}
