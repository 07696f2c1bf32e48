"""Repeats a call that has been made before, on an untouched model with arrays of the same kind.

It skips all that the first call worked out. Whatever it is not sure of, errors too, is left to the long way.
"""

from __future__ import annotations

from typing import Any, Hashable, Mapping, NamedTuple

import numpy as np
from numpy import ndarray

from .._keras import state
from .._keras.adapter import Adapter
from .._tensorflow.core import eager_tensor_class
from .._values import nest
from .._values.batch import Batch
from .._values.framework_types import Data, Model
from .._values.gradients import Gradients
from .._values.runtime import Runtime
from ..errors import DataError
from . import cache, fingerprint, saturation
from .accumulate import plain_value
from .arrays import Shaper
from .backends.interface import FlatProgram
from .class_weights import weights_of_rows
from .request import DataArguments, Request
from .results import SOFTMAX_NOTE, finished
from .witness import Witness

_KEPT_PER_MODEL = 256


class OneChunkCall(NamedTuple):
    """A call that ran as one chunk."""

    program: FlatProgram
    spec: Batch
    rows: range  # the numbers of rows that would have gone the same way
    is_loss: bool
    runtime: Runtime
    training: bool | None


class _ArraySlot(NamedTuple):
    position: int  # among the caller's arrays
    shape: tuple[int, ...] | None  # of a row, where an axis comes or goes
    dtype: Any
    may_lose_values: bool


class _Shortcut:
    def __init__(self, adapter: Adapter, one_chunk_call: OneChunkCall, feeds: list[_ArraySlot]) -> None:
        self._program = one_chunk_call.program
        self._rows = one_chunk_call.rows
        self._runtime, self._training = one_chunk_call.runtime, one_chunk_call.training
        self._of = "loss" if one_chunk_call.is_loss else "output"
        self._feeds = feeds
        self._missing_class_weighs_one = adapter.missing_class_weighs_one
        self._weights_dtype = adapter.float_dtype()
        at = one_chunk_call.program.packed(list(range(len(nest.leaves(one_chunk_call.program.structure)))))
        self._value, self._probes, self._values = at.terms[0].value, at.probes, at.values
        self._keys = [(key, {**at.zeros, **at.gradients[0]}[key]) for key in one_chunk_call.program.layout.keys]

    def __call__(self, arrays: list[ndarray], index: Any, class_weight: Data) -> Gradients | None:
        program, rows = self._program, len(arrays[0])
        if rows not in self._rows or not program.is_ready():
            return None
        values = []
        for position, shape, dtype, may_lose_values in self._feeds:
            given = arrays[position]
            value = np.asarray(given, dtype)
            if len(value) != rows or (may_lose_values and not np.array_equal(given, value)):
                return None
            values.append(value if shape is None else value.reshape(rows, *shape))
        if index is not None:
            if not isinstance(index, int) and len(index) != rows:
                return None
            values.append(np.full(rows, index, np.int32))
        try:
            if class_weight is not None:
                weights = weights_of_rows(arrays[-1], class_weight, self._missing_class_weighs_one)
                values.append(weights.astype(self._weights_dtype))
            if program.seeds:
                with state.variables_preserved(program.seeds):
                    fetched = program.run(values)
            else:
                fetched = program.run(values)
        except Exception:
            return None
        notes = []
        if index is not None:
            width = int(fetched[self._probes["width"]])
            least, most = (index, index) if isinstance(index, int) else (min(index), max(index))
            if least < -width or most >= width:
                return None
        elif self._probes and fetched[self._probes["is_softmax"]]:
            notes.append(SOFTMAX_NOTE)
        found = {key: np.asarray(fetched[at]) for key, at in self._keys}
        if "saturated" in self._probes and not notes:
            notes += saturation.notes(np.ravel(fetched[self._probes["saturated"]]), found, program.layout)
        read = {key: plain_value(fetched[at]) for key, at in self._values.items()}
        result = fetched[self._value], found, program.layout
        return finished(result, self._runtime, self._of, notes, None, read, self._training)


def replay(model: Model, request: Request, data: DataArguments) -> Gradients | None:
    cached = cache.BY_MODEL.get(id(model))
    if cached is None or not cached.shortcuts:
        return None
    arrays: list[ndarray] = []
    with state.ONE_AT_A_TIME:
        if cached.witness is None or cached.survey is None or not cached.witness.holds():
            return None
        shortcut = cached.shortcuts.get(_key(cached.survey, model, request, data, arrays))
        return None if shortcut is None else shortcut(arrays, request.index, data.class_weight)


def remember(adapter: Adapter, request: Request, data: DataArguments, one_chunk_call: OneChunkCall) -> None:
    cached = cache.of(adapter.model)
    is_full = len(cached.shortcuts) >= _KEPT_PER_MODEL
    if cached.witness is None or cached.survey is None or not cached.witness.holds() or is_full:
        cached.witness, cached.survey, cached.shortcuts = (
            Witness(adapter.tree),
            fingerprint.AttributeSurvey(adapter),
            {},
        )
    arrays: list[ndarray] = []
    key = _key(cached.survey, adapter.model, request, data, arrays)
    if key is None or any(isinstance(each, Mapping) for each in (data.class_weight or {}).values()):
        return
    feeds = _feeds(adapter, data, arrays, one_chunk_call) if cached.witness.sees_everything else None
    if feeds is not None:
        cached.shortcuts[key] = _Shortcut(adapter, one_chunk_call, feeds)


def _key(
    survey: fingerprint.AttributeSurvey, model: Model, request: Request, data: DataArguments, arrays: list[ndarray]
) -> Hashable:
    """The shortcut's key, or None unless all data is arrays and all state can be seen. It fills `arrays`."""
    if data.steps is not None or type(data.batch_size) not in (int, type(None)):
        return None
    has_classes = data.class_weight is not None
    if has_classes and (
        type(data.class_weight) is not dict or type(data.y) is not ndarray or data.sample_weight is not None
    ):
        return None
    try:
        kinds = _kind(data.x, arrays), _kind(data.y, arrays), _kind(data.sample_weight, arrays)
    except TypeError:
        return None
    is_loss = request.is_loss(data.y is not None)
    found = survey.state(model, request, is_loss)
    if found is None and request.owner is not None:
        found = request.owner, survey.captures(model, request, is_loss)
    if found is None:
        return None
    asked = fingerprint.of_request(request), request.index is None
    return kinds, has_classes, data.batch_size, asked, found


def _kind(value: Any, arrays: list[ndarray]) -> Hashable:
    """All about a structure of arrays but their values and their number of rows."""
    kind = type(value)
    if kind is ndarray and value.ndim and not value.dtype.hasobject:
        arrays.append(value)
        return value.dtype, value.shape[1:]
    if value is None:
        return None
    if kind is list or kind is tuple:
        return (kind, *[_kind(item, arrays) for item in value])
    if kind is dict:
        return (kind, *[(name, _kind(item, arrays)) for name, item in value.items()])
    if kind is eager_tensor_class():
        return _kind(value.numpy(), arrays)
    raise TypeError


def _feeds(
    adapter: Adapter, data: DataArguments, arrays: list[ndarray], one_chunk_call: OneChunkCall
) -> list[_ArraySlot] | None:
    """Follows a stand-in for each of the caller's arrays through the shaper, which only makes views of them."""
    stand_ins = [np.zeros((1, *array.shape[1:]), array.dtype) for array in arrays]
    remaining = iter(stand_ins)

    def replaced(value: object) -> Any:
        if isinstance(value, dict):
            return {name: replaced(item) for name, item in value.items()}
        if isinstance(value, (list, tuple)):
            return type(value)(map(replaced, value))
        return None if value is None else next(remaining)

    try:
        shaped = Shaper(adapter).batch(*map(replaced, data[: 3 if one_chunk_call.is_loss else 1]))
    except DataError:  # the arrays were rows in a list
        return None
    feeds = []
    for view, spec in zip(nest.leaves(shaped), nest.leaves(one_chunk_call.spec)):
        position = next((at for at, each in enumerate(stand_ins) if np.may_share_memory(view, each)), None)
        if position is None or view.size != stand_ins[position].size or len(view) != 1:
            return None
        given, dtype = stand_ins[position], np.dtype(spec.dtype)
        may_lose_values = dtype.kind in "iu" and not np.can_cast(given.dtype, dtype)
        feeds.append(
            _ArraySlot(position, None if view.shape == given.shape else view.shape[1:], dtype, may_lose_values)
        )
    return feeds
