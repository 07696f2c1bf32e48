"""Orders the port's rows as the old side does, or else gives its passes the old side's batches."""

from __future__ import annotations

from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.utils.data import RandomSampler, Sampler, dataloader
from torch.utils.weak import WeakIdKeyDictionary

from ..._compare.checks.forms import Form, forms_of, is_whole
from ..._compare.checks.orders import may_differ_by_chance
from ..._compare.records.orders import FIT, PYTHON, SAMPLER, Order
from ..._values.framework_types import Function
from ..._values.patching import Depth, wrap
from .. import streams
from ..steps import Steps
from . import uses
from .tape import Tape, mapped, tensors_in
from .tensors import array_of

_ALIKE = 0.3  # of the spread: how far the moments of two batches of the same data may be apart
_FEWEST_ROWS = 12  # whose order does not repeat by chance
_PICKING = ("__getitem__", "index_select", "split", "chunk")  # they take batches out of all the data


class _Offer(NamedTuple):
    """An array of the old side's batch, in a shape of the port's."""

    name: str
    form: Form
    array: ndarray


class Batches:
    def __init__(self, steps: Steps, tape: Tape, unwatched: Depth, has_shuffled: Callable[[], bool]) -> None:
        self.passes = 0  # how often a loader has been started
        self._steps = steps
        self._tape = tape
        self._unwatched = unwatched
        self._has_shuffled = has_shuffled
        self._sampler: Sampler[Any] = None  # of the last batch that was loaded with gradients on
        self._own: dict[str, ndarray] = {}  # this step's, in the old side's form and under its names
        self._given = WeakIdKeyDictionary()  # what stands for each of its tensors; None if that is equal
        self._step = 0
        self._has_old_rows = False  # in this step. Then a mere likeness, as of a feature to the targets, means nothing
        self._orders: dict[int, list[int]] = {}  # how the last pass over so many rows would have begun
        self._repeats_its_order = False

    def install(self) -> None:
        wrap(RandomSampler, "__iter__", self._shuffle)
        wrap(dataloader.DataLoader, "__iter__", self._start)
        wrap(dataloader._BaseDataLoaderIter, "__next__", self._load)

    def order(self) -> Order:
        sampler = self._sampler
        if type(sampler) is RandomSampler and not sampler.replacement and not self._repeats_its_order:
            return Order(FIT, reshuffles=True)
        return Order(SAMPLER if self._has_shuffled() or "Random" in type(sampler).__name__ else PYTHON)

    def _shuffle(self, original: Function, sampler: RandomSampler) -> Iterator[int]:
        """As `fit` does under the watch, unless a seed makes it repeat an order."""
        rows = list(original(sampler))
        self._repeats_its_order |= len(rows) > _FEWEST_ROWS and self._orders.get(len(rows)) == rows[:_FEWEST_ROWS]
        self._orders[len(rows)] = rows[:_FEWEST_ROWS]
        is_plain = not sampler.replacement and len(rows) == len(sampler.data_source) and not self._repeats_its_order
        return iter(streams.row_order(len(rows)).tolist() if is_plain else rows)

    def _start(self, original: Function, loader: dataloader.DataLoader[Any]) -> Any:
        self.passes += 1
        with self._unwatched.entered():
            return original(loader)

    def _load(self, original: Function, batches: Any) -> Any:
        with self._unwatched.entered():
            batch = original(batches)
        if torch.is_grad_enabled():
            self._steps.settle()
            self._sampler = getattr(batches._index_sampler, "sampler", batches._index_sampler)
        return batch

    @property
    def may_replace(self) -> bool:
        old = self._steps.role.step
        return bool(old.data) and may_differ_by_chance(old.facts.order, self.order())

    def replaced(self, name: str, args: Any, kwargs: Any, is_training: Callable[[], bool]) -> tuple[Any, Any]:
        """A tensor is replaced once it looks like the old side's array, and at the latest where it meets a weight."""
        tensors = tensors_in((args, tuple(kwargs.values())))
        data = list(filter(self._is_data, tensors))
        is_last_chance = len(data) < len(tensors) or uses.is_a_layer(name) or "dropout" in name
        for tensor in () if name in _PICKING else data:
            if tensor not in self._given and is_training():
                self._consider(tensor, is_last_chance)
        if all(self._given.get(each) is None for each in data):
            return args, kwargs
        args, kwargs = mapped((args, kwargs), lambda each: each if self._given.get(each) is None else self._given[each])
        return args, kwargs

    def _is_data(self, tensor: Tensor) -> bool:
        return tensor.ndim > 0 and not (tensor.requires_grad or tensor.is_sparse or self._tape.result_of(tensor))

    def _consider(self, tensor: Tensor, is_last_chance: bool) -> None:
        if not self._offers_for(tuple(tensor.shape)):
            return
        self._steps.settle()  # which may bring the next step's data
        if self._step != self._steps.role.step.number:
            self._step, self._own, self._has_old_rows = self._steps.role.step.number, {}, False
        own = array_of(tensor)
        offers = [each for each in self._offers_for(own.shape) if each.name not in self._own]
        equal = next((each for each in offers if _are_equal(each.array, own)), None)
        if equal is not None:  # it shows which rows the others belong to
            self._own[equal.name], self._given[tensor] = self._steps.role.step.data[equal.name], None
            self._has_old_rows |= not is_whole(own) and bool((own != own[:1]).any())
            return
        free = [each for each in offers if _may_hold(each.array, own)]
        if not free or (own.dtype.kind == "f" and own.min() == own.max()):
            return
        best = min(free, key=lambda each: _apart(each.array, own))
        is_alike = not self._has_old_rows and _apart(best.array, own) <= _ALIKE
        if is_last_chance or own.dtype.kind != "f" or is_alike:
            self._own[best.name] = best.form.to_old(own)
            given = self._given[tensor] = torch.from_numpy(np.array(best.array)).to(tensor)
            # On the tape, what is made of it is not taken for further data.
            self._tape.add(self._tape.node_for("clone", torch.clone, (given,), {}, {}), [given])

    def _offers_for(self, shape: tuple[int, ...]) -> list[_Offer]:
        data = self._steps.role.step.data
        return [_Offer(name, form, form.to_new(old)) for name, old in data.items() for form in forms_of(old, shape)]

    def hand_in(self) -> None:
        """The rows that the port would have trained on are compared with the old side's, in any order."""
        if self._own and self._step == self._steps.role.step.number:
            self._steps.role.preview(self._own)
        self._own, self._given = {}, WeakIdKeyDictionary()


def _are_equal(old: ndarray, own: ndarray) -> bool:
    """But for rounding."""
    return bool(np.abs(old.astype(np.float64) - own).max() <= 1e-6 * np.abs(own.astype(np.float64)).max())


def _may_hold(old: ndarray, own: ndarray) -> bool:
    """Sample weights of 1 hold nothing."""
    return is_whole(old) == is_whole(own) and not (old.dtype.kind == "f" and (old == 1).all())


def _apart(old: ndarray, own: ndarray) -> float:
    return float((abs(old.mean() - own.mean()) + abs(old.std() - own.std())) / (old.std() or 1))
