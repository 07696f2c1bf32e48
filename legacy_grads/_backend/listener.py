"""What the patches of Keras do. Outside our own expressions, they only make work what would have raised."""

from __future__ import annotations

from typing import Any, Callable, ContextManager, Mapping, Sequence

import numpy as np

from .._formulas.activations import keras2_hard_sigmoid
from .._keras import private
from .._keras.layer_tree import is_variable
from .._keras.state import assignments_undone
from .._tensorflow.core import is_symbolic, process_mode, tf
from .._values import nest
from .._values.framework_types import KerasNode, Layer, Model, Tensor, Variable
from ..errors import RequestError
from . import passes
from .by_version import patches
from .by_version.nodes import NodeAccess, is_keras_tensor, nodes_of
from .evaluation import running
from .gradients import called_or_traced
from .lifting import Deferred, is_running, lifted, operate, operator_step, postponed, with_arrays_copied
from .steps import SymbolicStep, has_overrides, is_plain_eager, is_symbol, origin_of, set_origin, shared, spec_of, stamp
from .variables import is_backend_variable

_ACTIVATIONS = ("elu", "relu", "sigmoid", "softmax", "softplus", "softsign", "tanh")


class _Listener(patches.Listener):
    def __init__(self, entries: Mapping[str, Callable[..., Any]]) -> None:
        self._entries = entries

    def saved_functions(self) -> dict[str, Callable[..., Any]]:
        """A Bidirectional copies its layer through a config, as saving does."""
        activations = {name: self._entries[name] for name in _ACTIVATIONS}
        return {**activations, keras2_hard_sigmoid.__name__: self._entries["hard_sigmoid"]}

    def becoming_an_input(self, tensor: Tensor) -> None:
        set_origin(tensor, *origin_of(tensor), spec=spec_of(tensor))

    def input_for(self, nodes: NodeAccess, value: Any) -> Any:
        if not isinstance(value, Deferred) and not is_backend_variable(value):
            return value
        spec = tf.TensorSpec(value.shape, value.dtype)
        return set_origin(nodes.new_input(spec, None), SymbolicStep(tf.convert_to_tensor, (value,)), spec=spec)

    def model_called(self, model: Model) -> None:
        is_differentiated = shared.has_overridden and running() is None and patches.is_taping()
        if is_differentiated and any(has_overrides(node) for _, node in private.nodes_in_run_order(model)):
            raise RequestError(
                "This model was built inside K.gradient_override_map, which only K.gradients follows. "
                "For training, tapes and lg.gradients, write the gradient with tf.custom_gradient."
            )

    def node_made(self, nodes: NodeAccess, node: KerasNode) -> None:
        stamp(node)
        if passes.KERASES[-1:] != [nodes]:
            passes.KERASES[:] = [*(each for each in passes.KERASES if each is not nodes), nodes]

    def model_running(self, nodes: NodeAccess) -> ContextManager[None]:
        return passes.model_running(nodes)

    def value_computed(self, tensor: Tensor, value: object) -> None:
        passes.value_computed(tensor, value)

    def tensor_operator(self, name: str, stock: Callable[..., Any], tensor: Tensor, *others: Any) -> Any:
        leaves = _parts(others)
        if any(is_symbolic(leaf) or isinstance(leaf, Deferred) for leaf in leaves):
            return operate(name, tensor, *others)
        if not _is_of_keras3(tensor):
            # Keras 2 turns a number into a tensor, and then it cannot be told from a value of the weights.
            return _noting_origin(stock(tensor, *others), name, tensor, *others)
        has_no_rank = any(spec_of(each).shape.rank is None for each in (tensor, *leaves) if is_keras_tensor(each))
        if has_no_rank or (name == "__getitem__" and not all(map(_is_plain_index, leaves))):
            return operate(name, tensor, *others)
        if name != "__getitem__" and tf.as_dtype(tensor.dtype).is_floating:
            # Keras 3 would turn a float32 graph into a float64 one.
            others = tuple(np.array(x, tensor.dtype) if _is_host_array(x) else x for x in others)
        return stock(tensor, *others)

    def variable_operator(self, name: str, stock: Callable[..., Any], variable: Variable, *others: Any) -> Any:
        leaves = _parts(others)
        if any(isinstance(leaf, Deferred) or _is_of_keras3(leaf) for leaf in leaves):
            return operate(name, variable, *others)
        result = stock(variable, *others)
        if is_keras_tensor(result):
            return _noting_origin(result, name, variable, *others)
        if is_plain_eager(result) and not any(map(is_plain_eager, leaves)) and not is_running():
            return _noting_origin(result, name, variable, *others)
        return result

    def layer_called(
        self, nodes: NodeAccess, stock: Callable[..., Any], layer: Layer, *args: Any, **kwargs: Any
    ) -> Any:
        leaves = nest.flatten(args[:1])
        if not any(map(_is_ours, leaves)) or any(map(is_keras_tensor, leaves)) or is_running():
            result = called_or_traced(stock, layer, *args, **kwargs)
            if is_keras_tensor(result) and any(map(is_plain_eager, nest.flatten((args, kwargs)))):
                origin_of(result).step.shows_arguments = True
            return result
        inputs = nest.map_leaves(lifted(tf.identity), args[0])
        if not layer.built:
            with assignments_undone():
                stock(layer, nest.map_leaves(tf.convert_to_tensor, inputs), *args[1:], **kwargs)
        return postponed(SymbolicStep(layer, (inputs, *args[1:]), kwargs, nodes=nodes))

    def tensorflow_function(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        if process_mode() == "graph" or not any(map(_is_of_keras3, _parts((args, kwargs)))):
            return NotImplemented
        return lifted(function)(*args, **kwargs)


def _parts(value: object) -> list[Any]:
    leaves = nest.flatten(value)
    return [part for x in leaves for part in ((x.start, x.stop, x.step) if isinstance(x, slice) else (x,))]


def _is_ours(value: object) -> bool:
    return isinstance(value, Deferred) or is_backend_variable(value)


def _is_of_keras3(value: object) -> bool:
    nodes = nodes_of(value)
    return nodes is not None and nodes.is_keras3


def _is_plain_index(part: Any) -> bool:
    return part is None or part is Ellipsis or isinstance(part, int)


def _is_host_array(value: object) -> bool:
    is_list = isinstance(value, (list, tuple)) and not any(is_symbol(x) or is_variable(x) for x in _parts(value))
    return is_list or isinstance(value, (np.ndarray, np.generic))


def _noting_origin(result: Any, name: str, *operands: Any) -> Any:
    """The result stays what Keras or TensorFlow made. Only our functions compute it anew, from the operands."""
    if result is NotImplemented or not (is_keras_tensor(result) or is_plain_eager(result)):
        return result
    return set_origin(result, operator_step(name, *with_arrays_copied(operands)))


def install(entries: Mapping[str, Callable[..., Any]]) -> None:
    patches.install(_Listener(entries))
