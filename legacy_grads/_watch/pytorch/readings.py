"""Sees what the program computes besides its gradients: its models' outputs, its losses, and what else it reads."""

from __future__ import annotations

from typing import Any, Callable, Iterable, Sequence

from torch import Tensor, nn

from ..._compare.records.evaluations import LOSS_VALUE, OUTPUT, READ, Reading, sums_of_squares
from .. import callers
from ..steps import Steps
from . import uses
from .tape import Node, Result, Tape, nodes_behind
from .tensors import array_of

_LEAVING = ("item", "numpy", "tolist", "__float__", "__int__", "__format__", "__repr__", "__array__")
_CHOOSING = ("argmax", "max", "topk")
_MOST_ENTRIES = 2**22
_MOST_PENDING = 32


class Readings:
    def __init__(self, steps: Steps, tape: Tape, passes: Callable[[], int]) -> None:
        """`passes` counts those of the loaders, each of which is an evaluation of its own."""
        self._steps = steps
        self._tape = tape
        self._passes = passes
        self._rows = 1
        self._trained: set[Node] = set()
        self._pending: list[tuple[set[Node], Reading]] = []  # of passes that may yet be trained on

    def note_training(self, losses: Iterable[Result]) -> None:
        if self._steps.role.takes_readings:
            self._trained = {node for node in nodes_behind(losses) if not node.weights}
        for nodes, reading in self._pending:
            reading.is_of_step = not self._trained.isdisjoint(nodes)
        self._pending = []

    def of_module(self, module: nn.Module, outputs: Sequence[Tensor]) -> None:
        if self._steps.role.takes_readings and not isinstance(module, nn.modules.loss._Loss):
            for at, each in enumerate(outputs):
                self._report(OUTPUT, each, at)

    def of_call(self, node: Node, args: Any, outputs: Sequence[Tensor]) -> None:
        if not self._steps.role.takes_readings or not args or not isinstance(args[0], Tensor):
            return
        if node.name.endswith("_loss") or "entropy" in node.name:
            self._report(OUTPUT, args[0])
            self._report(LOSS_VALUE, outputs[0], of=node)
        elif node.name in _LEAVING or (node.name in _CHOOSING and args[0].is_floating_point()):
            self._report(READ if node.name in _LEAVING else OUTPUT, args[0])

    def _report(self, kind: str, tensor: Tensor, at: int = 0, of: Node | None = None) -> None:
        result = self._tape.result_of(tensor)
        if result is None or not result.node.behind or tensor.numel() > _MOST_ENTRIES:
            return
        nodes = nodes_behind([result] if of is None else of.inputs)
        data = {id(each): each for node in nodes for each in node.constants() if each.ndim and not each.is_sparse}
        self._rows = next(map(len, data.values()), self._rows)  # a single number does not lead back to its batch
        by_chance = next(filter(_is_in_training_mode, nodes), None)
        step = self._steps.current
        places = tuple(
            frame.f_lineno for frame in callers.frames() if callers.is_the_programs(frame.f_code.co_filename)
        )
        reading = Reading(
            kind,
            callers.program_line(),
            self._steps.closed + (step is not None and bool(step.derivations)),
            array_of(tensor),
            series=(kind, at, self._passes(), *places),
            rows=self._rows,
            inputs=sums_of_squares(map(array_of, data.values())),
            in_training_mode=by_chance.line if by_chance else "",
            has_gradients=any(node.has_gradients for node in nodes if node.inputs),
            is_of_step=not self._trained.isdisjoint(nodes),
        )
        self._pending = [*self._pending[-_MOST_PENDING:], (set(nodes), reading)]
        self._steps.role.read(reading)


def _is_in_training_mode(node: Node) -> bool:
    is_dropout = bool(node.draws) and ("dropout" in node.name or uses.is_a_layer(node.name))
    return is_dropout or (node.name == "batch_norm" and bool(node.kwargs.get("training")))
