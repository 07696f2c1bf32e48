"""Computes the values of symbols, in a trace or eagerly."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Callable, Iterator, MutableMapping

from .._keras import private
from .._tensorflow.core import internal, tf
from .._values import nest
from .._values.framework_types import Flag, Tensor, Tensors
from ..errors import RequestError
from .by_version.nodes import is_keras_tensor
from .steps import Origin, SymbolicStep, in_order, is_symbol, origin_of, spec_of


class _RunningEvaluations(threading.local):
    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []


_RUNNING = _RunningEvaluations()


def running() -> Evaluation | None:
    return _RUNNING.evaluations[-1] if _RUNNING.evaluations else None


class Evaluation:
    """One pass. Each step runs once, so all that reads a random layer sees the same draw."""

    def __init__(self, phase: Flag = False, values: MutableMapping[Origin, Any] | None = None) -> None:
        self.phase = phase
        self.values = {} if values is None else values
        self.graph = None if tf.executing_eagerly() else tf.compat.v1.get_default_graph()
        self.penalties: dict[SymbolicStep, list[Any]] = {}
        self.effects: list[tuple[Callable[..., Any], Any]] = []

    def is_known(self, symbol: Tensor) -> bool:
        return origin_of(symbol) in self.values

    def can_compute(self, symbols: list[Any]) -> bool:
        steps = (origin_of(symbol).step for symbol in in_order(symbols, self.is_known))
        return all(step.run is not None or step.role == "phase" for step in steps)

    def resolved(self, structure: Tensors) -> Any:
        """The structure with a value in place of each symbol."""
        for symbol in in_order(filter(is_symbol, nest.flatten(structure)), self.is_known):
            step = origin_of(symbol).step
            if not self.is_known(symbol):
                outputs = [self.unfed(symbol)] if step.run is None else nest.flatten(self.result_of(step))
                for position, output in enumerate(outputs):
                    self.values.setdefault(Origin(step, position), output)
        return nest.map_leaves(lambda leaf: self.values[origin_of(leaf)] if is_symbol(leaf) else leaf, structure)

    def unfed(self, symbol: Tensor) -> Any:
        role = origin_of(symbol).step.role
        if role == "phase":
            return self.phase
        if role == "weights":
            return None
        raise RequestError(
            f"The result depends on {describe(symbol)}, which is not fed. Add it to the function's inputs. "
            "A model that is called on a new input has new tensors, and `layer.output` is of its first call."
        )

    def result_of(self, step: SymbolicStep) -> Any:
        assert step.run is not None
        args, kwargs, _ = self.resolved((step.args, step.kwargs, step.needs))
        with self._within(step):
            if step.nodes is not None and kwargs.get("training") is None:
                kwargs["training"] = self.phase
            result = step.run(*args, **kwargs)
        if step.nodes is not None:
            self.penalties[step] = step.nodes.take_call_losses(step.run)
        if step.effect is not None:
            self.effects.append((step.effect, args))
        # A step that hands its input on must still give a tensor of its own, to have a gradient of its own.
        given = {id(leaf) for leaf in nest.flatten((args, kwargs)) if isinstance(leaf, tf.Tensor)}
        return nest.map_leaves(lambda x: private.carry_over(x, tf.identity(x)) if id(x) in given else x, result)

    @contextlib.contextmanager
    def _within(self, step: SymbolicStep) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if step.scope.overrides and not tf.executing_eagerly():
                stack.enter_context(tf.compat.v1.get_default_graph().gradient_override_map(dict(step.scope.overrides)))
            stack.callback(setattr, self, "phase", self.phase)
            self.phase = self.phase if step.scope.phase is None else step.scope.phase
            _RUNNING.evaluations.append(self)
            stack.callback(_RUNNING.evaluations.pop)
            yield


class Rehearsal(Evaluation):
    """Runs on stand-ins for whatever is not fed."""

    def can_compute(self, symbols: list[Any]) -> bool:
        return True

    def unfed(self, symbol: Tensor) -> Any:
        return super().unfed(symbol) if origin_of(symbol).step.role == "phase" else stand_in(symbol)


class ShapeRun(Rehearsal):
    """Runs one step alone, for its shapes. It notes each KerasTensor that the step asks for."""

    def __init__(self) -> None:
        super().__init__()
        self.asked: list[Any] = []

    def resolved(self, structure: Tensors) -> Any:
        self.asked += filter(is_symbol, nest.flatten(structure))
        return super().resolved(structure)

    def is_known(self, symbol: Tensor) -> bool:
        if origin_of(symbol) not in self.values and not _is_shape_arithmetic(symbol):
            with self.graph.as_default():  # type: ignore[union-attr]
                self.values[origin_of(symbol)] = stand_in(symbol)
        return super().is_known(symbol)


def _is_shape_arithmetic(symbol: Tensor) -> bool:
    """TensorFlow infers more of a shape if it sees how its parts were computed."""
    step, spec = origin_of(symbol).step, spec_of(symbol)
    return spec.dtype == tf.int32 and spec.shape.rank in (0, 1) and step.run is not None and step.nodes is None


def stand_in(symbol: Tensor) -> Any:
    spec = spec_of(symbol)
    return tf.compat.v1.placeholder(spec.dtype, spec.shape)


@contextlib.contextmanager
def scratch_graph() -> Iterator[None]:
    with internal("framework.func_graph").FuncGraph("rehearsal").as_default():
        yield


def describe(symbol: Tensor) -> str:
    role = origin_of(symbol).step.role
    name = f"the placeholder {symbol.name!r}" if is_keras_tensor(symbol) else "an expression"
    return f"{'the labels' if role == 'labels' else name} of shape {spec_of(symbol).shape}"
