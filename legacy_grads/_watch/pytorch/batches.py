"""Orders the port's rows as the old side does, or else gives its passes the old side's batches."""

from __future__ import annotations

from typing import Any, Callable, Iterator

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor
from torch.utils.data import RandomSampler, Sampler, dataloader
from torch.utils.weak import WeakIdKeyDictionary

from ..._compare.checks.forms import forms_of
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


class Batches:
    def __init__(self, steps: Steps, tape: Tape, unwatched: Depth, has_shuffled: Callable[[], bool]) -> None:
        self.passes = 0  # how often a loader has been started
        self._steps = steps
        self._tape = tape
        self._unwatched = unwatched
        self._has_shuffled = has_shuffled
        self._sampler: Sampler[Any] = None  # of the last batch that was loaded with gradients on
        self._own: dict[str, ndarray] = {}  # this step's, in the old side's form and under its names
        self._given = WeakIdKeyDictionary()
        self._step = 0

    def install(self) -> None:
        wrap(RandomSampler, "__iter__", self._shuffle)
        wrap(dataloader.DataLoader, "__iter__", self._start)
        wrap(dataloader._BaseDataLoaderIter, "__next__", self._load)

    def order(self) -> Order:
        sampler = self._sampler
        if type(sampler) is RandomSampler and not sampler.replacement:
            return Order(FIT, reshuffles=True)
        return Order(SAMPLER if self._has_shuffled() or "Random" in type(sampler).__name__ else PYTHON)

    def _shuffle(self, original: Function, sampler: RandomSampler) -> Iterator[int]:
        """As `fit` does under the watch."""
        is_plain = not sampler.replacement and sampler.num_samples == len(sampler.data_source)
        return iter(streams.row_order(sampler.num_samples).tolist()) if is_plain else original(sampler)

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
        data = [
            each
            for each in tensors
            if each.ndim and not each.requires_grad and not each.is_sparse and self._tape.result_of(each) is None
        ]
        is_picking = name in ("__getitem__", "index_select", "split", "chunk")
        for tensor in data if not is_picking else ():
            if tensor not in self._given and is_training():
                self._consider(
                    tensor, is_last_chance=len(data) < len(tensors) or uses.is_a_layer(name) or "dropout" in name
                )
        if not any(each in self._given for each in data):
            return args, kwargs
        return mapped(args, lambda each: self._given.get(each, each)), mapped(
            kwargs, lambda each: self._given.get(each, each)
        )

    def _consider(self, tensor: Tensor, is_last_chance: bool) -> None:
        if not any(True for old in self._steps.role.step.data.values() for _ in forms_of(old, tuple(tensor.shape))):
            return
        self._steps.settle()
        step = self._steps.role.step
        if self._step != step.number:
            self._step, self._own = step.number, {}
        own = array_of(tensor)
        forms = [(name, old, form) for name, old in step.data.items() for form in forms_of(old, own.shape)]
        if any(np.array_equal(form.to_new(old).astype(own.dtype), own) for _, old, form in forms) and not self._own:
            return
        free = [each for each in forms if each[0] not in self._own and _may_hold(each[2].to_new(each[1]), own)]
        best = min(free, key=lambda each: _apart(each[2].to_new(each[1]), own), default=None)
        if best is None or (own.min() == own.max() and own.dtype.kind == "f"):
            return
        name, old, form = best
        if is_last_chance or own.dtype.kind != "f" or _apart(form.to_new(old), own) <= _ALIKE:
            self._own[name] = form.to_old(own)
            given = self._given[tensor] = torch.from_numpy(np.array(form.to_new(old))).to(tensor)
            self._tape.add(self._tape.node_for("clone", torch.clone, (given,), {}, {}), [given])

    def hand_in(self) -> None:
        """The rows that the port would have trained on are compared with the old side's, in any order."""
        if self._own and self._step == self._steps.role.step.number:
            self._steps.role.preview(self._own)
        self._own, self._given = {}, WeakIdKeyDictionary()


def _may_hold(old: ndarray, own: ndarray) -> bool:
    is_whole = [np.array_equal(each, np.rint(each)) for each in (old, own)]
    return is_whole[0] == is_whole[1] and not (old.dtype.kind == "f" and (old == 1).all())


def _apart(old: ndarray, own: ndarray) -> float:
    return float((abs(old.mean() - own.mean()) + abs(old.std() - own.std())) / (old.std() or 1))
