"""Begins a step after its forward pass. In PyTorch only a later `backward` shows that a call was one."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import torch
from numpy import ndarray

from ...._compare.records.evaluations import CALL, Evaluation, sums_of_squares
from ...._values import nest
from ...._values.framework_types import Tensor, Tensors
from ... import callers
from ...steps import Steps
from ...watched import WatchedStep
from .weights import TorchWeights

_MARK = "legacy-grads call"
_MOST_CALLS = 4096


class _Call(NamedTuple):
    statistics: dict[str, ndarray]  # from before it
    evaluation: Evaluation  # what it is, if no gradient is taken through it. It has no values if it is none


class LateSteps(Steps):
    _weights: TorchWeights

    def __init__(self, weights: TorchWeights) -> None:
        super().__init__(weights)
        self._undecided: list[_Call] = []
        self._statistics: tuple[list[int], dict[str, ndarray]] = ([], {})

    @property
    def has_calls(self) -> bool:
        return bool(self._undecided)

    def statistics(self) -> dict[str, ndarray]:
        """The weights that a forward pass may change. They are read only if one of them has."""
        tensors = {key: each._value for key, each in self._weights.variables.items() if key in self._weights.live}
        held = {key: tensor for key, tensor in tensors.items() if not tensor.requires_grad}
        versions = [self.closed, *(tensor._version for tensor in held.values())]
        if self.current is None and versions != self._statistics[0]:
            self._statistics = versions, self._weights.read(held)
        return self._statistics[1] if self.current is None else {}

    def note_call(
        self, statistics: dict[str, ndarray], inputs: list[ndarray], outputs: Tensors, results: list[ndarray]
    ) -> None:
        values = {f"output {at}": each for at, each in enumerate(results) if each.size}
        evaluation = Evaluation(
            CALL, callers.program_line(), self.closed + self.skipped, values, sums_of_squares(inputs)
        )
        call = _Call(statistics, evaluation)
        self._undecided.append(call)
        for output in nest.leaves(outputs):
            if isinstance(output, torch.Tensor) and output.grad_fn is not None:
                output.grad_fn.metadata[_MARK] = call
        if len(self._undecided) > _MOST_CALLS:
            self._report_calls()

    def begin_before(self, nodes: Sequence[Any]) -> None:
        """Begins a step as if that had been done before the first call that leads to these nodes."""
        marked = {id(node.metadata.get(_MARK)) for node in nodes}
        first = next((at for at, call in enumerate(self._undecided) if id(call) in marked), len(self._undecided))
        start = self._undecided[first].statistics if first < len(self._undecided) else {}
        del self._undecided[first:]
        now = self._weights.read(start)
        self._weights.write(start)
        self.begin()
        self._weights.write(now)

    def begin(self) -> WatchedStep:
        self._report_calls()
        return super().begin()

    def end(self, has_crashed: bool) -> None:
        self._report_calls()
        super().end(has_crashed)

    def _report_calls(self) -> None:
        calls, self._undecided = self._undecided, []
        with self.lock:
            for call in (each for each in calls if each.evaluation.values):
                self.role.prepare()
                self.role.evaluated(call.evaluation, None)


def nodes_behind(tensors: Sequence[Tensor]) -> list[Any]:
    """Of the graph that leads to them."""
    found = dict.fromkeys(tensor.grad_fn for tensor in tensors if getattr(tensor, "grad_fn", None) is not None)
    pending = list(found)
    while pending:
        for node, _ in pending.pop().next_functions:
            if node is not None and node not in found:
                found[node] = None
                pending.append(node)
    return list(found)
