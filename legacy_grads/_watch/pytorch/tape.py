"""Keeps the calls behind each tensor that depends on a weight or on noise, so that a pass can be taken again."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from ..._compare.records.steps import Draw
from ..._values.framework_types import Function
from .. import callers

TURNS = ("t", "T", "mT", "transpose", "permute", "swapaxes", "swapdims", "movedim", "moveaxis")


class Drawn(NamedTuple):
    """The noise of one random op."""

    parts: Sequence[Draw]  # one, or one for each time step
    is_shared: bool


@dataclasses.dataclass(eq=False)
class Node:
    """One call, or one weight. In its arguments a `Result` stands for each tensor that is on the tape."""

    name: str
    function: Function | None = None
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    inputs: Sequence[Result] = ()
    shapes: Sequence[tuple[int, ...]] = ()
    serial: int = 0
    step: int = 0
    place: tuple[str, int] = ("", 0)
    has_gradients: bool = True  # whether they were on
    behind: int = 0  # a bit for each weight that it depends on
    weights: Sequence[Tensor] = ()  # those that it is made of, if it depends on no data
    is_turned: bool = False  # such a matrix is transposed
    draws: Sequence[Drawn] = ()

    @property
    def line(self) -> str:
        return callers.line_at(*self.place) if self.place[0] else ""

    @property
    def site(self) -> str:
        """The same for each run of this call."""
        return f"{self.name} of rank {len(self.inputs[0].shape) if self.inputs else 0} at {self.line}"

    @property
    def source(self) -> Result | None:
        """The first input that depends on data."""
        return next((each for each in self.inputs if not each.node.weights), None)

    def argument(self, position: int, name: str, default: Any = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def constants(self) -> list[Tensor]:
        return tensors_in((self.args, tuple(self.kwargs.values())))


class Result(NamedTuple):
    node: Node
    at: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.node.shapes[self.at]


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    is_nested = isinstance(value, (list, tuple)) and not isinstance(value, Result)
    return (
        [each for item in value if isinstance(item, (Tensor, list, tuple)) for each in tensors_in(item)]
        if is_nested
        else []
    )


def mapped(value: Any, function: Callable[[Any], Any]) -> Any:
    """Applies the function to each tensor and each `Result` in some arguments."""
    if isinstance(value, (Tensor, Result)):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)([mapped(item, function) for item in value])
    return {name: mapped(item, function) for name, item in value.items()} if type(value) is dict else value


def writes_first(name: str) -> bool:
    """Whether a call changes its first argument."""
    return name in ("__setitem__", "__set__") or (name.endswith("_") and not name.endswith("__"))


class Tape:
    """A node lives as long as a tensor that needs it."""

    def __init__(self) -> None:
        self.weights: list[Tensor] = []  # by their bit
        self.step = 0
        self._results = WeakIdKeyDictionary()
        self._serial = 0

    def result_of(self, tensor: Tensor) -> Result | None:
        """What is carried over from an earlier step, such as a state or a running total, counts as data."""
        result: Result | None = self._results.get(tensor)
        if result is None or result.node.step == self.step or result.node.function is None:
            return result
        return result if tensor.requires_grad and tensor.ndim else None

    def add_weight(self, tensor: Tensor) -> Result:
        node = Node("weight", shapes=[tuple(tensor.shape)], behind=1 << len(self.weights), weights=[tensor])
        self.weights.append(tensor)
        result = self._results[tensor] = Result(node)
        return result

    def node_for(self, name: str, function: Function, args: Any, kwargs: Any, results: Mapping[int, Result]) -> Node:
        """Comes before the call. `results` has those of its tensors that are on the tape, by their ids."""
        inputs: list[Result] = []
        has_data = False

        def kept(tensor: Tensor) -> Tensor | Result:
            nonlocal has_data
            result = results.get(id(tensor))
            has_data |= bool(tensor.ndim) if result is None else not result.node.weights
            if result is None:
                return tensor.clone() if args and tensor is args[0] and writes_first(name) else tensor
            inputs.append(result)
            return result

        self._serial += 1
        node = Node(name, function, mapped(args, kept), mapped(kwargs, kept), inputs, (), self._serial, self.step)
        node.place, node.has_gradients = callers.program_place(), torch.is_grad_enabled()
        for each in inputs:
            node.behind |= each.node.behind
        if inputs and not has_data:
            node.weights = list({id(each): each for result in inputs for each in result.node.weights}.values())
            node.is_turned = inputs[0].node.is_turned != (name in TURNS)
        return node

    def add(self, node: Node, outputs: Sequence[Tensor]) -> None:
        node.shapes, node.step = [tuple(each.shape) for each in outputs], self.step
        if node.shapes == [()] and not outputs[0].requires_grad and not node.draws and not node.weights:
            # An evaluation's running total would else hold on to all its batches.
            node = Node(
                "value",
                torch.as_tensor,
                (outputs[0].clone(),),
                {},
                (),
                [()],
                node.serial,
                node.step,
                behind=node.behind,
            )
        for at, output in enumerate(outputs):
            known = self._results.get(output)
            if known is None or known.node.function is not None:
                self._results[output] = Result(node, at)

    def weights_behind(self, node: Node) -> Iterator[Tensor]:
        return (each for bit, each in enumerate(self.weights) if node.behind >> bit & 1)


def nodes_behind(results: Iterable[Result]) -> list[Node]:
    """In the order of their calls."""
    found: set[Node] = set()
    waiting = [each.node for each in results]
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += (each.node for each in node.inputs)
    return sorted(found, key=lambda node: node.serial)
