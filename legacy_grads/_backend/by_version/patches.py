"""The places where Keras is patched for `legacy_grads.backend`. What the patches do is up to a `Listener`."""

from __future__ import annotations

import functools
import gc
import sys
import weakref
from typing import Any, Callable, ContextManager, Sequence

from ..._keras import saved_functions
from ..._keras.process import is_on_tensorflow
from ..._tensorflow.core import internal, load, tf
from ..._values.framework_types import Function, KerasNode, Layer, Model, Tensor, Variable
from ..._values.patching import AfterImport, intercept
from .nodes import TRAINING_GIVEN, NodeAccess, in_package

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor")
OPERATORS = (
    *(f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "neg", "abs", "invert", "getitem")),
)
# By the last module of each Keras that holds something to patch.
_PACKAGES = {
    "keras.src.models.sequential": "keras.src",
    **{f"{each}.engine.functional": each for each in ("tf_keras.src", "keras.src", "keras", "tensorflow.python.keras")},
}
_SHAPE_ARGUMENTS = ("shape", "batch_shape", "batch_size")
_IN_SEQUENTIAL: weakref.WeakSet[Any] = weakref.WeakSet()


class Listener:
    def node_made(self, nodes: NodeAccess, node: KerasNode) -> None:
        raise NotImplementedError

    def becoming_an_input(self, tensor: Tensor) -> None:
        """Before `Input(tensor=...)` makes Keras forget where the tensor came from."""
        raise NotImplementedError

    def input_for(self, nodes: NodeAccess, value: object) -> Any:
        """What `Input(tensor=value)` is given in the value's place."""
        raise NotImplementedError

    def model_called(self, model: Model) -> None:
        """Before a functional model's pass through its nodes."""
        raise NotImplementedError

    def model_running(self, nodes: NodeAccess) -> ContextManager[None]:
        """Around a functional model's pass through its nodes, while it is traced."""
        raise NotImplementedError

    def value_computed(self, tensor: Tensor, value: object) -> None:
        raise NotImplementedError

    def tensor_operator(self, name: str, stock: Callable[..., Any], tensor: Tensor, *others: Any) -> Any:
        raise NotImplementedError

    def variable_operator(self, name: str, stock: Callable[..., Any], variable: Variable, *others: Any) -> Any:
        raise NotImplementedError

    def layer_called(
        self, nodes: NodeAccess, stock: Callable[..., Any], layer: Layer, *args: Any, **kwargs: Any
    ) -> Any:
        raise NotImplementedError

    def saved_functions(self) -> dict[str, Callable[..., Any]]:
        """Those that Keras 3 must not save under their own names, which mean something else there."""
        raise NotImplementedError

    def tensorflow_function(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """For a TensorFlow function that has refused its arguments: its result, or NotImplemented."""
        raise NotImplementedError


def install(listener: Listener) -> None:
    """Patches each Keras that is imported, now or later. It imports none."""
    for module, package in _PACKAGES.items():
        if module in sys.modules:
            _patch(package, listener)
        sys.meta_path.insert(0, AfterImport(module, functools.partial(_patch_unless_an_alias, module, listener)))
    saved_functions.keep_registered_names()
    sys.meta_path.insert(0, AfterImport(saved_functions.MODULE, saved_functions.keep_registered_names))


def _patch_unless_an_alias(name: str, listener: Listener) -> None:
    """Under `run`, and on a side with Keras 2, the name may lead to a Keras that is patched under its own."""
    module = sys.modules[name]
    if module.__name__ == name and hasattr(module, "__file__"):
        _patch(_PACKAGES[name], listener)


def wrap_operators(cls: type, replacement: Callable[..., Any]) -> None:
    for name in OPERATORS:
        if any(name in vars(base) for base in cls.__mro__[:-1]):
            intercept(cls, name, functools.partial(replacement, name))


def _patch(package: str, listener: Listener) -> None:
    nodes = in_package(package)
    if is_on_tensorflow():
        (_patch_keras3 if nodes.is_keras3 else _patch_keras2)(nodes, listener)


def _patch_graph(nodes: NodeAccess, listener: Listener, node_class: type, tensor_class: type) -> None:
    def make_node(stock: Function, node: KerasNode, *args: Any, **kwargs: Any) -> None:
        if len(args) < 2 and not kwargs.get("call_args") and hasattr(kwargs.get("outputs"), "_keras_history"):
            listener.becoming_an_input(kwargs["outputs"])
        stock(node, *args, **kwargs)
        listener.node_made(nodes, node)

    intercept(node_class, "__init__", make_node)
    wrap_operators(tensor_class, listener.tensor_operator)
    _patch_tensorflow(listener)


def _watching_passes(nodes: NodeAccess, listener: Listener) -> Callable[..., Any]:
    def run(stock: Function, model: Model, *args: Any, **kwargs: Any) -> Any:
        listener.model_called(model)
        if tf.executing_eagerly():
            return stock(model, *args, **kwargs)
        with listener.model_running(nodes):
            outputs = stock(model, *args, **kwargs)
            for tensor, value in zip(model.outputs, tf.nest.flatten(outputs)):
                listener.value_computed(tensor, value)
        return outputs

    return run


def _patch_keras2(nodes: NodeAccess, listener: Listener) -> None:
    def map_arguments(stock: Function, node: KerasNode, values: Any) -> Any:
        for tensor in node.keras_inputs:
            listener.value_computed(tensor, values[str(id(tensor))][-1])
        return stock(node, values)

    node_class = nodes.module("engine.node").Node
    _patch_graph(nodes, listener, node_class, nodes.module("engine.keras_tensor").KerasTensor)
    intercept(node_class, "map_arguments", map_arguments)
    intercept(nodes.module("engine.base_layer").Layer, "__call__", functools.partial(listener.layer_called, nodes))
    intercept(nodes.module("engine.functional").Functional, "_run_internal_graph", _watching_passes(nodes, listener))


def _patch_keras3(nodes: NodeAccess, listener: Listener) -> None:
    def fill_in(stock: Function, arguments: Any, values: Any) -> Any:
        for tensor in arguments.keras_tensors:
            listener.value_computed(tensor, values.get(id(tensor)))
        return stock(arguments, values)

    def make_input(stock: Function, layer: Layer, *args: Any, input_tensor: Tensor = None, **kwargs: Any) -> None:
        tensor = listener.input_for(nodes, input_tensor)
        if tensor is not input_tensor:  # the value's own shape and type count
            args, kwargs = (), {"name": kwargs.get("name")}
        if isinstance(tensor, tensor_class) and not args and all(kwargs.get(key) is None for key in _SHAPE_ARGUMENTS):
            kwargs.update(batch_shape=tensor.shape, dtype=kwargs.get("dtype") or tensor.dtype)  # early versions need it
        stock(layer, *args, input_tensor=tensor, **kwargs)

    def call_layer(stock: Function, layer: Layer, *args: Any, **kwargs: Any) -> Any:
        earlier = len(getattr(layer, "_inbound_nodes", ())) if "training" in kwargs else None
        result = listener.layer_called(nodes, stock, layer, *args, **kwargs)
        if earlier is not None:
            for node in layer._inbound_nodes[earlier:]:
                setattr(node, TRAINING_GIVEN, True)
        return result

    if nodes.module("backend.config").backend() != "tensorflow":
        return
    tensor_class = nodes.module("backend.common.keras_tensor").KerasTensor
    _patch_graph(nodes, listener, nodes.module("ops.node").Node, tensor_class)
    intercept(nodes.module("ops.symbolic_arguments").SymbolicArguments, "fill_in", fill_in)
    intercept(nodes.module("models.functional").Functional, "_run_through_graph", _watching_passes(nodes, listener))
    intercept(nodes.module("layers.layer").Layer, "__call__", call_layer)
    variables = nodes.module("backend.common.variables")
    variable_class = getattr(variables, "Variable", None) or variables.KerasVariable  # its name before Keras 3.7
    wrap_operators(variable_class, listener.variable_operator)
    tensor_class.__array_priority__ = 100  # so that NumPy leaves `array * tensor` to the tensor
    tensor_class.get_shape = variable_class.get_shape = lambda self: tf.TensorShape(self.shape)
    _patch_sequential(nodes.module("models.sequential").Sequential)
    nodes.module("layers.core.input_layer").InputLayer.input = property(lambda self: self.output)  # it gives []
    intercept(nodes.module("layers.core.input_layer").InputLayer, "__init__", make_input)
    _dispatch_tensorflow_functions(listener)
    registration = nodes.module("saving.object_registration")
    for name, function in listener.saved_functions().items():
        registration.register_keras_serializable("legacy_grads", name)(function)


def _patch_sequential(sequential: Model) -> None:
    def rebuild(stock: Function, model: Model) -> None:
        _IN_SEQUENTIAL.update(model._layers)
        stock(model)

    def own(name: str) -> property:
        stock = getattr(sequential, name)

        def get(model: Model) -> Any:
            is_only_built = model._functional is not None and not model._inbound_nodes
            return getattr(model._functional, name) if is_only_built else stock.fget(model)

        return property(get)

    intercept(sequential, "_maybe_rebuild", rebuild)
    sequential.input, sequential.output = own("input"), own("output")


def is_in_a_sequential(nodes: NodeAccess, layer: Layer) -> bool:
    if layer not in _IN_SEQUENTIAL:
        _find_earlier_sequentials(nodes)
    return layer in _IN_SEQUENTIAL


@functools.lru_cache(maxsize=None)
def _find_earlier_sequentials(nodes: NodeAccess) -> None:
    """A layer has no link to its model, so those built before the patch are found on the heap."""
    sequential = nodes.module("models.sequential").Sequential
    for each in gc.get_objects():
        if issubclass(type(each), sequential):
            _IN_SEQUENTIAL.update(each._layers)


@functools.lru_cache(maxsize=None)
def _patch_tensorflow(listener: Listener) -> None:
    # Not by `tf`, which may still be importing this Keras.
    wrap_operators(sys.modules["tensorflow.python.ops.variables"].Variable, listener.variable_operator)


def _dispatch_tensorflow_functions(listener: Listener) -> None:
    """As Keras 2 does for its own symbolic tensors."""
    base: Any = sys.modules["tensorflow.python.util.dispatch"].GlobalOpDispatcher

    class Dispatcher(base):  # type: ignore[misc]
        def handle(self, op: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            result = listener.tensorflow_function(op, args, kwargs)
            return self.NOT_SUPPORTED if result is NotImplemented else result

    Dispatcher().register()


def is_taping() -> bool:
    load()
    module = sys.modules.get("tensorflow.python.eager.record") or internal("eager.tape")
    return module.could_possibly_record()
