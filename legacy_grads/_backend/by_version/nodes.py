"""The graph of nodes behind a KerasTensor, seen the same way in Keras 3 and in Keras 2 from TF 2.4 on."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from typing import Any, Callable, NamedTuple, Sequence

from ..._keras import private
from ..._tensorflow.core import tf
from ..._values.framework_types import Graph, KerasNode, Layer, Model, Tensor
from ..._values.patching import without_autograph

Run = Callable[[Sequence[Any]], Sequence[Any]]
TRAINING_GIVEN = "_legacy_grads_training_given"  # on a node whose layer was called with `training=`


class NodeCall(NamedTuple):
    """One call of a layer or an operation. An input has no `operation`."""

    node: Any
    operation: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    is_layer: bool


class NodeAccess:
    """One Keras. `package` is where its source lives."""

    is_keras3 = False

    def __init__(self, package: str) -> None:
        self.package = package

    def module(self, name: str) -> Any:
        return importlib.import_module(f"{self.package}.{name}")

    def call_behind(self, tensor: Tensor) -> tuple[NodeCall | None, int]:
        """The call that made the tensor, and which of its outputs this is."""
        operation, node_index, position = getattr(tensor, "_keras_history", (None, 0, 0))
        return (None if operation is None else self.call_of(operation._inbound_nodes[node_index])), position

    def call_of(self, node: KerasNode) -> NodeCall:
        raise NotImplementedError

    def new_input(self, spec: Any, name: str | None) -> Any:
        raise NotImplementedError

    def connect(self, run: Run, inputs: Sequence[Any], specs: Sequence[Any]) -> list[Any]:
        """New tensors, which a model that holds them computes with `run`."""
        raise NotImplementedError

    def call_context(self) -> Any:
        """Keras's record of the layer call in progress. None outside the call of a layer."""
        raise NotImplementedError

    def training(self) -> Any:
        return getattr(self.call_context(), "training", None)

    def call_losses(self, layer: Layer) -> list[Any]:
        """The list that a call of this very layer adds its penalties to."""
        raise NotImplementedError

    def take_call_losses(self, layer: Layer) -> list[tuple[Any, Any]]:
        """What the last call added, each with the part of the layer that held it until now."""
        losses = [(each, loss) for each in layer._flatten_layers() for loss in self.call_losses(each)]
        layer._clear_losses()
        return losses


class Keras3Nodes(NodeAccess):
    is_keras3 = True

    def call_of(self, node: KerasNode) -> NodeCall:
        operation = None if node.is_input else node.operation
        is_layer = isinstance(operation, self.module("layers.layer").Layer)
        kwargs = node.arguments.kwargs
        if is_layer and "training" in kwargs and self._has_default_training(node):
            kwargs = {key: value for key, value in kwargs.items() if key != "training"}
        return NodeCall(node, operation, node.arguments.args, kwargs, is_layer)

    def _has_default_training(self, node: KerasNode) -> bool:
        """Earlier versions note the default of `training` as if the caller had fixed it."""
        resolve = getattr(node.operation, "_resolve_and_populate_arg", None)
        if hasattr(node, TRAINING_GIVEN) or not (resolve is None or private.mentions(resolve, "arguments_dict")):
            return False
        parameter = inspect.signature(node.operation.call).parameters.get("training")
        return parameter is not None and node.arguments.kwargs["training"] is parameter.default

    def calls_of(self, layer: Layer) -> list[NodeCall]:
        """Oldest first. Keras notes each call twice, and the tensors point to the second note."""
        calls = (self.call_behind(node.outputs[0])[0] for node in layer._inbound_nodes)
        return [call for call, node in zip(calls, layer._inbound_nodes) if call and call.node is node]

    def new_input(self, spec: Any, name: str | None) -> Any:
        make = self.module("layers.core.input_layer").Input
        return make(batch_shape=_dimensions(spec), dtype=spec.dtype.name, name=name and name.replace("/", "_"))

    def connect(self, run: Run, inputs: Sequence[Any], specs: Sequence[Any]) -> list[Any]:
        tensor_class = self.module("backend.common.keras_tensor").KerasTensor
        outputs = [tensor_class(_dimensions(spec), spec.dtype.name) for spec in specs]
        self.module("ops.node").Node(_keras3_operation(self)(run), (list(inputs),), {}, outputs)
        return outputs

    def call_context(self) -> Any:
        return self.module("backend.common.global_state").get_global_attribute("current_call_ctx")

    def call_losses(self, layer: Layer) -> list[Any]:
        return layer._losses


class Keras2Nodes(NodeAccess):
    def call_of(self, node: KerasNode) -> NodeCall:
        operation = None if node.is_input else node.layer
        is_layer = operation is not None and not type(operation).__name__.endswith("OpLambda")
        return NodeCall(node, operation, tuple(node.call_args), dict(node.call_kwargs), is_layer)

    def new_input(self, spec: Any, name: str | None) -> Any:
        tensor = self.module("engine.keras_tensor").KerasTensor(spec, name=name)
        self.module("engine.input_layer").InputLayer(input_tensor=tensor, name=name)
        return tensor

    def connect(self, run: Run, inputs: Sequence[Any], specs: Sequence[Any]) -> list[Any]:
        outputs = [self.module("engine.keras_tensor").KerasTensor(spec) for spec in specs]
        self.module("engine.node").Node(_keras2_layer(self)(run), (list(inputs),), {}, outputs)
        return outputs

    def call_context(self) -> Any:
        context = self.module("engine.base_layer_utils").call_context()
        return context if context.in_call else None

    def call_losses(self, layer: Layer) -> list[Any]:
        return layer._eager_losses


def _dimensions(spec: Any) -> tuple[int | None, ...]:
    """Keras 3 has no unknown rank."""
    return () if spec.shape.rank is None else tuple(spec.shape.as_list())


def _call(self: Any, tensors: Sequence[Tensor]) -> list[Any]:
    return list(self._run(tensors))


@functools.lru_cache(maxsize=None)
def _keras3_operation(nodes: NodeAccess) -> Any:
    base: Any = nodes.module("ops.operation").Operation

    class BackendOp(base):  # type: ignore[misc]
        call = without_autograph(_call)

        def __init__(self, run: Run) -> None:
            super().__init__()
            self._run = run

    return BackendOp


@functools.lru_cache(maxsize=None)
def _keras2_layer(nodes: NodeAccess) -> Any:
    base: Any = nodes.module("engine.base_layer").Layer

    class BackendOp(base):  # type: ignore[misc]
        call = without_autograph(_call)

        def __init__(self, run: Run) -> None:
            super().__init__(autocast=False)
            self._run, self.built = run, True

    return BackendOp


@functools.lru_cache(maxsize=None)
def in_package(package: str) -> NodeAccess:
    is_keras3 = f"{package}.backend.common.keras_tensor" in sys.modules
    return (Keras3Nodes if is_keras3 else Keras2Nodes)(package)


@functools.lru_cache(maxsize=1024)
def _of_class(cls: type) -> NodeAccess | None:
    for base in cls.__mro__:
        for suffix in (".backend.common.keras_tensor", ".engine.keras_tensor"):
            if base.__name__ == "KerasTensor" and base.__module__.endswith(suffix):
                return in_package(base.__module__[: -len(suffix)])
    return None


def nodes_of(value: object) -> NodeAccess | None:
    """Access to the nodes of the Keras that made a KerasTensor. None for anything but a KerasTensor."""
    cls: Any = type(value)
    return _of_class(cls)


def is_keras_tensor(value: object) -> bool:
    return nodes_of(value) is not None


def is_keras_shape_inference(graph: Graph) -> bool:
    """Whether Keras is calling a layer on unconnected stand-ins, only to learn the shape of its output."""
    return "scratch_graph" in getattr(graph, "name", "")


def node_outputs(network: Model) -> list[Any]:
    """One tensor for each call of a layer in a functional model."""
    return [tf.nest.flatten(node.outputs)[0] for _, node in private.nodes_in_run_order(network) if not node.is_input]
