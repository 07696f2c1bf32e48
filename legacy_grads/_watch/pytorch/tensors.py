"""The program's weights. One counts from the first call that computes with it, since only then is it initialized."""

from __future__ import annotations

import dataclasses
import weakref
from typing import Any, Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor, nn

from ..._compare.records.pairs import Images
from ..._compare.records.ports import CELLS, KERNEL, OTHER, RECURRENT, Use
from ..._compare.records.steps import Weight
from ..._values.names import unused
from ..._values.patching import Depth
from .. import origins
from . import uses
from .names import Modules, Owned, variable_for
from .tape import Node, Result, Tape
from .uses import Taken


def array_of(tensor: Tensor) -> ndarray:
    """A copy."""
    plain = tensor.detach().to_dense().cpu()
    return np.array((plain.float() if plain.dtype == torch.bfloat16 else plain).numpy())


class Tensors:
    def __init__(self, tape: Tape, modules: Modules) -> None:
        self.own_work = Depth()
        self.live: dict[str, Tensor] = {}
        self.described: dict[str, Weight] = {}
        self.optimized: dict[int, Tensor] = {}  # all that an optimizer holds, by their ids
        self.columns: dict[str, Images] = {}  # for each kernel whose outputs are known to be reshaped into images
        self.precisions: set[str] = set()
        self.statistics: dict[str, dict[str, float]] = {}  # of each batch norm: its momentum, and its updates so far
        self._tape = tape
        self._modules = modules
        self._owned: dict[int, Owned] = {}
        self._keys: dict[int, str] = {}
        self._fresh: list[Weight] = []
        self._unwritten: set[str] = set()
        self._overwritten: dict[int, tuple[Tensor, Any, Any]] = {}  # each such copy, its own values, and the old side's
        self._copies: list[weakref.ref[Tensor]] = []

    def is_a_weight(self, tensor: Tensor, has_stepped: bool) -> bool:
        """Without an optimizer, any tensor is that asks for a gradient from the start."""
        if isinstance(tensor, nn.Parameter) or id(tensor) in self.optimized:
            return tensor.is_floating_point()
        return tensor.requires_grad and tensor.is_leaf and not (self.optimized or has_stepped)

    def key_of(self, tensor: Tensor) -> str | None:
        return self._keys.get(id(tensor))

    def has_moved(self, key: str) -> bool:
        """Whether a weight is other than an initializer leaves it."""
        tensor = self.live[key]
        return self.described[key].law is None and bool(tensor.min() < tensor.max())

    def note_call(self, node: Node, output: Tensor) -> None:
        """Of one that takes weights."""
        self.precisions.add(str(output.dtype).rpartition(".")[2])
        mean = node.argument(1, "running_mean") if node.name == "batch_norm" and node.kwargs.get("training") else None
        if isinstance(mean, Result) and mean.node.weights:
            layer = self.described[self._keys[id(mean.node.weights[0])]].layer
            updates = self.statistics.get(layer, {}).get("updates", 0) + 1
            self.statistics[layer] = {"momentum": float(node.kwargs["momentum"]), "updates": updates}

    def columns_of(self, product: Node) -> Images:
        keys = (self.key_of(weight) for each in product.inputs for weight in each.node.weights)
        return next((self.columns[key] for key in keys if key in self.columns), ())

    def note_copy(self, tensor: Tensor) -> None:
        self._copies.append(weakref.ref(tensor))

    def adopt(self, node: Node) -> None:
        """Takes in the weights that this call is the first to use."""
        for layer in self._layers_in(node):
            for each in (each for each in layer if id(each.weight) not in self._keys):
                self._name(each.weight)
        self._fresh += self.describe(node, self.live.keys() - self.described.keys())

    def adopt_unused(self, keys: Iterable[str] = (), tensors: Iterable[Tensor] = ()) -> None:
        """Takes in weights that no call has used yet."""
        known = {each.key: each.tensor for each in map(self._owner_of, self._all())} if keys else {}
        for tensor in [*tensors, *(known[key] for key in keys if key in known)]:
            if id(tensor) not in self._keys:
                taken = uses.by_owner(tensor, self._name(tensor).owner)
                self._fresh.append(self._described(taken, (), ()))

    def rebind(self, sources: Iterable[Tensor], tensor: Tensor) -> bool:
        """For an update by hand that makes a new tensor of a weight. False if it is made of no one like it."""
        keys = [key for key in map(self.key_of, sources) if key and self.live[key].shape == tensor.shape]
        keys = [key for key in keys if not self.described[key].layer]
        if len(keys) == 1:
            self.live[keys[0]], self._keys[id(tensor)] = tensor, keys[0]
            self._tape.add_weight(tensor)
        return len(keys) == 1

    def describe(self, node: Node, keys: Iterable[str]) -> list[Weight]:
        """How this call uses those of these weights that it takes."""
        left, found = set(keys), []
        behind = (each.node for each in node.inputs if not each.node.weights)
        kernels = {
            self._keys[id(weight)]
            for each in behind
            for weight in self._tape.weights_behind(each)
            if self._is_kernel(weight)
        }
        follows = [key for key in self.described if key in kernels]  # in the order of use, not of construction
        earlier: list[str] = []
        for layer in self._layers_in(node):
            layer = [each for each in layer if id(each.weight) in self._keys]
            beside = tuple(self._keys[id(each.weight)] for each in layer)
            # The two directions of a layer lie side by side.
            before = earlier[:-2] if beside and beside[0].endswith("_reverse") else earlier
            for taken, key in zip(layer, beside):
                if key in left:
                    left.remove(key)
                    by_owner = uses.by_owner(taken.weight, self._owner_of(taken.weight).owner)
                    is_masked = taken.op == OTHER and by_owner.is_transposed
                    found.append(self._described(by_owner if is_masked else taken, (*follows, *before), beside))
            earlier += [
                key for each, key in zip(layer, beside) if each.role in (KERNEL, RECURRENT) and each.op != OTHER
            ]
        return found

    def _layers_in(self, node: Node) -> Iterator[list[Taken]]:
        for layer in filter(None, uses.layers_in(node, self.columns_of)):
            owned = self._owner_of(layer[0].weight)
            is_by_hand = layer[0].op not in CELLS and isinstance(owned.owner, nn.RNNBase)
            yield uses.in_cell(owned.owner, owned.key) if is_by_hand else layer

    def _is_kernel(self, tensor: Tensor) -> bool:
        weight = self.described.get(self._keys.get(id(tensor), ""))
        return weight is not None and weight.use is not None and weight.use.role in (KERNEL, RECURRENT)

    def _described(self, taken: Taken, follows: Sequence[str], beside: Sequence[str]) -> Weight:
        key, tensor = self._keys[id(taken.weight)], taken.weight
        use = Use(
            taken.op,
            taken.role,
            taken.is_transposed,
            tuple(follows),
            tuple(beside),
            taken.rows,
            self.columns.get(key, ()),
        )
        if key in self.described:
            return dataclasses.replace(self.described[key], use=use)
        owned, value = self._owner_of(tensor), array_of(tensor)
        law = origins.law_of(value)
        layer, kind = ("", "") if owned.owner is None else (key.rpartition(".")[0], type(owned.owner).__name__)
        is_drawn = law is not None
        weight = Weight(
            key, value.shape, tensor.requires_grad, layer, kind, -1, True, True, is_drawn, law, use, owned.line
        )
        self.described[key] = weight
        return weight

    def _name(self, tensor: Tensor) -> Owned:
        owned = self._owner_of(tensor)
        _, own, given = self._overwritten.pop(id(tensor), (None, None, None))
        if own is not None and torch.equal(tensor, given.to(tensor)):  # two layers that start alike must show as such
            tensor.data.copy_(own)
        key = self._keys[id(tensor)] = unused(owned.key, self.live)
        self.live[key] = tensor
        self._unwritten.add(key)
        return owned

    def _owner_of(self, tensor: Tensor) -> Owned:
        if id(tensor) not in self._owned:
            self._find_owners()
        if id(tensor) not in self._owned:
            self._owned[id(tensor)] = Owned(tensor, variable_for(tensor) or "tensor")
        return self._owned[id(tensor)]

    def _find_owners(self) -> None:
        for each in self._modules.owned():
            self._owned.setdefault(id(each.tensor), each)

    def _all(self) -> list[Tensor]:
        self._find_owners()
        return [*(each.tensor for each in self._owned.values()), *self.optimized.values()]

    def newly_live(self) -> list[Weight]:
        fresh, self._fresh = self._fresh, []
        return fresh

    def read(self, keys: Iterable[str] | None = None) -> dict[str, ndarray]:
        with torch._C.DisableTorchFunction():
            return {key: array_of(self.live[key]) for key in (self.live if keys is None else keys)}

    def write(self, values: Mapping[str, ndarray]) -> None:
        with torch._C.DisableTorchFunction():
            for key, value in values.items():
                tensor = self.live[key]
                given = torch.from_numpy(np.array(value))
                for copy in self._copies_of(tensor) if key in self._unwritten else ():
                    self._overwritten[id(copy)] = copy, copy.detach().clone(), given
                    copy.data.copy_(given)
                tensor.data.copy_(given)
        self._unwritten.difference_update(values)

    def _copies_of(self, tensor: Tensor) -> list[Tensor]:
        """An average or a target network that starts as a copy of this weight must start as one of the old side's."""
        others = [*(each.tensor for each in self._owned.values()), *(each() for each in self._copies)]
        alike = [
            each for each in others if each is not None and each.shape == tensor.shape and id(each) not in self._keys
        ]
        is_varied = bool(alike) and tensor.numel() > 1 and bool(tensor.min() < tensor.max())
        return [each for each in alike if is_varied and each.device == tensor.device and torch.equal(each, tensor)]
