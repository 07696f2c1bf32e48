"""Symbols, and the steps that compute them. A step is a call of a layer, or of one of our functions."""

from __future__ import annotations

import contextlib
import threading
from dataclasses import dataclass, field
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple

from .._keras import private
from .._tensorflow.core import is_symbolic, tf
from .._values import nest
from .._values.framework_types import KerasNode, Tensor
from .by_version.nodes import Keras3Nodes, NodeAccess, NodeCall, is_keras_tensor, nodes_of
from .by_version.patches import is_in_a_sequential

_ORIGIN, _STEP, _SCOPE, _SPEC = (f"_legacy_grads_{name}" for name in ("origin", "step", "scope", "spec"))


class BuildSettings(NamedTuple):
    """What was in force when a step was made. A TF 1 graph fixed both at that moment."""

    overrides: Mapping[str, str] = {}
    phase: bool | None = None


class _ThreadOverrides(threading.local):
    overrides: Mapping[str, str] = {}


class _SharedPhase:
    phase: bool | None = None
    has_overridden = False


current, shared = _ThreadOverrides(), _SharedPhase()


def current_scope() -> BuildSettings:
    return BuildSettings(current.overrides, shared.phase)


@contextlib.contextmanager
def overriding(overrides: Mapping[str, str]) -> Iterator[None]:
    before = current.overrides
    current.overrides, shared.has_overridden = {**before, **overrides}, True
    try:
        yield
    finally:
        current.overrides = before


@dataclass(eq=False)
class SymbolicStep:
    run: Callable[..., Any] | None  # None for a placeholder
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    scope: BuildSettings = field(default_factory=current_scope)
    # Symbols that `run` reaches on its own, as through a closure.
    needs: list[Any] = field(default_factory=list)
    # Called with the arguments once every output of the function is computed.
    effect: Callable[..., Any] | None = None
    # Set if `run` is a layer.
    nodes: NodeAccess | None = None
    takes_gradients: bool = False
    # Keras 2 turns plain numbers into tensors, so there a tensor among the arguments says nothing.
    shows_arguments: bool = True
    # For a placeholder: "labels", "weights" or "phase".
    role: str | None = None

    def leaves(self) -> list[Any]:
        return nest.flatten((self.args, self.kwargs, self.needs))

    def inputs(self) -> list[Any]:
        return list(filter(is_symbol, self.leaves()))


class Origin(NamedTuple):
    step: SymbolicStep
    position: int


def is_symbol(value: object) -> bool:
    return is_keras_tensor(value) or hasattr(value, _ORIGIN)


def is_plain_eager(value: object) -> bool:
    """A tensor that holds a value, and no word on where that came from."""
    return isinstance(value, tf.Tensor) and not is_symbolic(value) and not is_symbol(value)


def set_origin(symbol: Tensor, step: SymbolicStep, position: int = 0, spec: Any = None) -> Any:
    """Kept beside Keras's own history, which `Input(tensor=...)` overwrites."""
    setattr(symbol, _ORIGIN, Origin(step, position))
    setattr(symbol, _SPEC, spec)
    return symbol


def stamp(node: KerasNode) -> None:
    if current_scope() != BuildSettings():
        setattr(node, _SCOPE, current_scope())


def has_overrides(node: KerasNode) -> bool:
    return bool(getattr(node, _SCOPE, BuildSettings()).overrides)


def spec_of(symbol: Tensor) -> Any:
    return getattr(symbol, _SPEC, None) or tf.TensorSpec(symbol.shape, symbol.dtype)


def origin_of(symbol: Tensor) -> Origin:
    if hasattr(symbol, _ORIGIN):
        return getattr(symbol, _ORIGIN)
    nodes = nodes_of(symbol)
    assert nodes is not None
    call, position = nodes.call_behind(symbol)
    if call is None or call.operation is None:
        return getattr(set_origin(symbol, SymbolicStep(None)), _ORIGIN)
    return Origin(_step_of(nodes, call), position)


def _step_of(nodes: NodeAccess, call: NodeCall) -> SymbolicStep:
    if not hasattr(call.node, _STEP):
        first = _first_like(nodes, call) if isinstance(nodes, Keras3Nodes) and call.is_layer else call
        setattr(call.node, _STEP, _new_step(nodes, call) if first.node is call.node else _step_of(nodes, first))
    return getattr(call.node, _STEP)


def _new_step(nodes: NodeAccess, call: NodeCall) -> SymbolicStep:
    scope = getattr(call.node, _SCOPE, BuildSettings())
    layer_nodes = nodes if call.is_layer else None
    return SymbolicStep(
        call.operation, call.args, call.kwargs, scope, nodes=layer_nodes, shows_arguments=nodes.is_keras3
    )


def _first_like(nodes: Keras3Nodes, call: NodeCall) -> NodeCall:
    """A Keras 3 Sequential calls all its layers again at each `add`, and `layer.output` stays with the first call."""
    if not _is_plain(call):
        return call
    earlier = []
    for each in nodes.calls_of(call.operation):
        if each.node is call.node:
            break
        if _is_plain(each):
            earlier.append(each)
    if not earlier or not is_in_a_sequential(nodes, call.operation):
        return call
    return next((each for each in earlier if origin_of(each.args[0]) == origin_of(call.args[0])), call)


def _is_plain(call: NodeCall) -> bool:
    """Some versions add the input's own mask to the arguments."""
    if len(call.args) != 1 or not is_keras_tensor(call.args[0]):
        return False
    return all(key == "mask" and value is private.mask_of(call.args[0]) for key, value in call.kwargs.items())


def in_order(symbols: Iterable[Any], is_known: Callable[[Any], bool] = lambda _: False) -> list[Any]:
    """A symbol for each step behind these, each after its inputs. Without recursion: graphs can be very deep."""
    ordered, seen = [], set()
    pending = [(symbol, False) for symbol in reversed(list(symbols))]
    while pending:
        symbol, is_ready = pending.pop()
        step = origin_of(symbol).step
        if is_ready:
            ordered.append(symbol)
        elif step not in seen and not is_known(symbol):
            seen.add(step)
            pending += [(symbol, True), *((each, False) for each in reversed(step.inputs()))]
    return ordered


def holds_frozen_value(symbols: Iterable[Any], is_known: Callable[[Any], bool] = lambda _: False) -> bool:
    """Whether an expression holds an eager tensor, which may have been computed from weights."""
    steps = (origin_of(symbol).step for symbol in in_order(symbols, is_known))
    leaves = (leaf for step in steps if step.shows_arguments for leaf in step.leaves())
    return any(is_plain_eager(leaf) and leaf.dtype.is_floating for leaf in leaves)


FROZEN_VALUE = (
    "The expression holds a tensor that eager execution has already computed, so it will not follow the weights, and "
    "no gradient passes through it. If it comes from weights, start from K.identity(weight), and use K functions or "
    "K.tf in place of tf; K.model_loss holds what model.losses does. If it is a constant, "
    "make it with K.constant or NumPy."
)
