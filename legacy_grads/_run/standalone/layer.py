"""What all layers of Keras 2.2.4 shared, and what a script's own layers rely on."""

from __future__ import annotations

import functools
from typing import Any, Callable

from ... import _changes as changes
from ..._tensorflow.core import internal
from .. import stock
from . import initializers, nodes
from .scope import Mixin

HANDLES = (changes.ACTIVITY_REGULARIZER, changes.LAYERS_IN_LAYERS, changes.LAYER_NUMBERS)
tf = stock.tf


class _Assignment(tuple):  # type: ignore[type-arg]
    """An update given as (variable, value). It is made only after the outputs are known."""

    _unconditional_update = False


def _stored_as(attribute: str, inherited: str) -> Any:
    return property(
        lambda self: getattr(super(Layer, self), inherited), lambda self, value: vars(self).update({attribute: value})
    )


def plain_shapes(shapes: Any) -> Any:
    """Tuples of integers and None, where Keras now passes a TensorShape."""
    if isinstance(shapes, tf.TensorShape):
        return None if shapes.rank is None else tuple(shapes.as_list())
    if isinstance(shapes, (list, tuple)) and shapes and all(isinstance(each, tf.TensorShape) for each in shapes):
        return [plain_shapes(each) for each in shapes]
    return shapes


def _given_plain_shapes(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Any, input_shape: Any = None, *args: Any, **kwargs: Any) -> Any:
        return method(self, plain_shapes(input_shape), *args, **kwargs)

    return call


class Layer(Mixin):  # type: ignore[misc]
    _declares_shape = False
    name = _stored_as("_name", "name")
    non_trainable_weights = _stored_as("_non_trainable_weights", "non_trainable_weights")

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "_mirrors" in vars(cls):
            return
        for name in {"build", "compute_output_shape"} & set(vars(cls)):
            setattr(cls, name, _given_plain_shapes(vars(cls)[name]))
        cls._declares_shape = cls._declares_shape or "compute_output_shape" in vars(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        """A variable or a layer that a script merely stored as an attribute was not trained."""
        if stock.is_called_by_keras(1):
            super().__setattr__(name, value)
        else:
            object.__setattr__(self, name, value)

    def _init_set_name(self, name: str | None, zero_based: bool = False) -> None:
        kind = stock.source("utils.generic_utils").to_snake_case(type(self).__name__)
        self._name = name or stock.backend.unique_object_name(kind, namespace="keras 2.2.4")

    @property
    def batch_input_shape(self) -> Any:
        return self._batch_input_shape

    @batch_input_shape.setter
    def batch_input_shape(self, shape: Any) -> None:
        self._batch_input_shape = shape

    @property
    def trainable_weights(self) -> Any:
        is_plain = self.trainable and not self._self_tracked_trackables
        return self._trainable_weights if is_plain else super().trainable_weights  # scripts append to it

    @trainable_weights.setter
    def trainable_weights(self, weights: Any) -> None:
        self._trainable_weights = weights

    def add_weight(self, *args: Any, **kwargs: Any) -> Any:
        order = ("shape", "name") if args and isinstance(args[0], (tuple, list)) else ("name", "shape")
        kwargs.update(zip(order, args))
        shape = kwargs["shape"] = tuple(tf.TensorShape(kwargs.get("shape", ())).as_list())
        dtype = kwargs["dtype"] = kwargs.get("dtype") or stock.backend.floatx()
        initializer = initializers.get(kwargs.get("initializer"))
        if initializer is not None:
            with tf.init_scope():
                value = initializer(shape)
            kwargs["initializer"] = lambda *_, **__: tf.cast(value, dtype)
        # Only a reference variable can be fed, or read by its name.
        return super().add_weight(**{**kwargs, "use_resource": stock.v1.resource_variables_enabled()})

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        context = internal("autograph.core.ag_ctx")
        count = len(self._inbound_nodes)
        with context.ControlStatusCtx(status=context.Status.DISABLED):
            outputs = super().__call__(inputs, *args, **kwargs)
        if self._declares_shape:
            self._fill_in_declared_shape(inputs, outputs)
        nodes.settle(self, count, inputs, outputs)
        nodes.note_call(self, outputs)
        return outputs

    def _fill_in_declared_shape(self, inputs: Any, outputs: Any) -> None:
        """The next layer is built for the declared shape, which TensorFlow cannot always infer."""
        tensors = tf.nest.flatten(outputs)
        if all(each.shape[1:].is_fully_defined() for each in tensors):
            return
        declared = self.compute_output_shape(plain_shapes(tf.nest.map_structure(lambda each: each.shape, inputs)))
        for tensor, shape in zip(tensors, declared if len(tensors) > 1 else [declared]):
            if shape is not None and tensor.shape.is_compatible_with([None, *shape[1:]]):
                tensor.set_shape([None, *shape[1:]])

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def _handle_activity_regularization(self, inputs: Any, outputs: Any) -> None:
        """A sum over the rows, not a mean."""
        if self._activity_regularizer:
            self.add_loss([self._activity_regularizer(each) for each in tf.nest.flatten(outputs)], inputs=inputs)

    def add_update(self, updates: Any, inputs: Any = None) -> None:
        for update in updates if isinstance(updates, list) else [updates]:
            if isinstance(update, tuple):
                assignment = _Assignment((update[0], tf.convert_to_tensor(update[1], update[0].dtype.base_dtype)))
                assignment._unconditional_update = inputs is None
                self._updates.append(assignment)
            elif update is not None:
                super().add_update(update)
                # One that reads no input still belongs to this call alone.
                if inputs is not None and self._updates[-1]._unconditional_update:
                    self._updates[-1]._unconditional_update = False
                    self._updates[-1]._anchor = tf.nest.flatten(inputs)[0]

    @property
    def updates(self) -> list[Any]:
        return _unfrozen_updates(self)

    def get_updates_for(self, inputs: Any) -> list[Any]:
        updates = [each for each in _unfrozen_updates(self) if each._unconditional_update == (inputs is None)]
        if inputs is None:
            return updates
        anchors = [each[1] if isinstance(each, tuple) else getattr(each, "_anchor", each) for each in updates]
        found = nodes.reachable(inputs, anchors)
        return [update for update, anchor in zip(updates, anchors) if anchor in found]

    def get_config(self) -> dict[str, Any]:
        config = {"name": self.name, "trainable": self.trainable}
        if hasattr(self, "_batch_input_shape"):
            config.update(batch_input_shape=self._batch_input_shape, dtype=self.dtype or stock.backend.floatx())
        return config


def _unfrozen_updates(layer: Any) -> list[Any]:
    if not layer.trainable and not layer.stateful:
        return []
    inner = layer._flatten_layers(include_self=False, recursive=False)
    return [*layer._updates, *(update for each in inner for update in _unfrozen_updates(each))]
