"""Lists the layers that a forward pass calls, which shows where each weight is used."""

from __future__ import annotations

from typing import Callable, Collection, Optional

from ..._compare.records.steps import ForwardOp
from ..._values import nest
from ..._values.framework_types import Layer, Tensor, Tensors, Variable
from ..keras.layers import Layers

KeyOf = Callable[[Variable], Optional[str]]
_MOST_CALLS = 4096


class Passes:
    def __init__(self, layers: Layers) -> None:
        self._layers = layers
        self._placed: set[str] = set()  # the weights whose pass has been listed
        self._operations: list[ForwardOp] = []
        self._givers: dict[int, tuple[Tensor, int | None]] = {}  # by a tensor's id: its op; None for data
        self._is_listening = False

    def begin(self, trainable: Collection[str]) -> None:
        """It listens only while one of these weights has no place."""
        self._operations, self._givers = [], {}
        self._is_listening = not self._placed.issuperset(trainable)

    def note_data(self, inputs: Tensors) -> None:
        for tensor in nest.leaves(inputs) if self._is_listening else ():
            self._givers.setdefault(id(tensor), (tensor, None))

    def note_call(self, layer: Layer, inputs: Tensors, outputs: Tensors, key_of: KeyOf) -> None:
        known = self._layers.of(layer)
        self._is_listening &= len(self._operations) < _MOST_CALLS
        if known is None or not self._is_listening:
            return
        inner = [each for each in layer._layers if self._layers.of(each) is not None]
        theirs = {id(weight) for each in inner for weight in each.weights}
        keys = tuple(filter(None, (key_of(weight) for weight in layer.weights if id(weight) not in theirs)))
        if inner and not keys:
            return
        # An op between two layers is not heard. What it gives is taken to come from the layer before.
        last = len(self._operations) - 1 if self._operations else None
        tensors = [each for each in nest.leaves(inputs) if hasattr(each, "shape")]
        reads = (self._givers.get(id(tensor), (None, last))[1] for tensor in tensors)
        self._operations.append(ForwardOp(known.kind, tuple(at for at in reads if at is not None), keys))
        activation = known.settings().get("activation", "linear")
        if activation != "linear":
            self._operations.append(ForwardOp(activation, (len(self._operations) - 1,)))
        self._givers.update((id(tensor), (tensor, len(self._operations) - 1)) for tensor in nest.leaves(outputs))

    def taken(self) -> list[ForwardOp]:
        operations = self._operations
        self._operations, self._givers, self._is_listening = [], {}, False
        return operations

    def if_new(self, operations: list[ForwardOp], keys: Collection[str]) -> list[ForwardOp]:
        """A pass is listed only if it is the first to give one of these weights a gradient."""
        is_new = not self._placed.issuperset(keys)
        self._placed.update(keys)
        return operations if is_new else []
