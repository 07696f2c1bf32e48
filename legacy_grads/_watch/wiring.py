"""Lists the ops of a forward pass, which show where each weight is used."""

from __future__ import annotations

from typing import Hashable, Sequence

from .._compare.records.steps import ForwardOp


class Wiring:
    """Is given a pass's ops in order. A tensor is named by anything that tells it from the others, such as its id."""

    def __init__(self) -> None:
        self.operations: list[ForwardOp] = []
        self._results: dict[Hashable, int] = {}  # the position of the op that gave each tensor
        # For each tensor that comes from weights alone: their keys, and whether it is transposed.
        self._from_weights: dict[Hashable, tuple[tuple[str, ...], bool]] = {}

    def add_weight(self, tensor: Hashable, key: str) -> None:
        self._from_weights[tensor] = (key,), False

    def knows(self, tensor: Hashable) -> bool:
        """Whether it depends on a weight."""
        return tensor in self._results or tensor in self._from_weights

    def add(
        self, kind: str, inputs: Sequence[Hashable], outputs: Sequence[Hashable], *, takes_data: bool, transposes: bool
    ) -> None:
        """`takes_data` says whether an input that depends on no weight is data, and not a mere setting."""
        reads = tuple(self._results[tensor] for tensor in inputs if tensor in self._results)
        weights = [self._from_weights[tensor] for tensor in inputs if tensor in self._from_weights]
        keys = tuple(dict.fromkeys(key for its_keys, _ in weights for key in its_keys))
        is_transposed = bool(weights) and weights[-1][1] != transposes
        if reads or (weights and takes_data):
            self._results.update(dict.fromkeys(outputs, len(self.operations)))
            self.operations.append(ForwardOp(kind, reads, keys, is_transposed))
        elif weights:
            self._from_weights.update(dict.fromkeys(outputs, (keys, is_transposed)))
