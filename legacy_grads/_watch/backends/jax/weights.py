"""Keeps track of weights that live outside their variables, as they do in `fit` and in a loop of stateless calls.

The program's arrays cannot be written. So each weight has a value of ours, and wherever the program next shows its
own array of that weight, it is given ours.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

import jax
import numpy as np
from numpy import ndarray

from ...._values.framework_types import Function, Tensor, Variable
from ...keras.layers import Layers
from ..weights import KerasWeights
from .calls import as_array, is_tracer


class JaxWeights(KerasWeights):
    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self._ours: dict[str, ndarray] = {}
        self._theirs: dict[str, ndarray] = {}  # the value that the program last computed
        self._at_home: set[str] = set()  # those whose variable has that value

    def stand_in(self, key: str, value: ndarray) -> ndarray:
        """Ours, if this is the weight's latest value. Else the program is trying out another."""
        return self._ours[key] if np.array_equal(value, self._theirs[key]) else value

    def show(self, key: str, value: ndarray) -> ndarray:
        """The program says that the weight has this value. Returns the one that it is to go on with."""
        if not (np.array_equal(value, self._ours[key]) or np.array_equal(value, self._theirs[key])):
            self._ours[key] = self._theirs[key] = value
            self._at_home.discard(key)
        return self._ours[key]

    def exchanged(self, variable: Variable, tensor: Tensor) -> Tensor:
        """`show`, for a tensor of any variable."""
        key = self.key_of(variable)
        if key is None or key not in self.live or is_tracer(tensor):
            return tensor
        value = as_array(tensor)
        ours = self.show(key, value)
        return tensor if ours is value or np.array_equal(ours, value) else _like(tensor, ours)

    def ours_for(self, variable: Variable, tensor: Tensor) -> Tensor:
        """Whatever value the tensor has."""
        key = self.key_of(variable)
        return _like(tensor, self._ours[key]) if key is not None and key in self.live else tensor

    def assign(self, original: Function, variable: Variable, tensor: Tensor) -> None:
        original(variable, self.exchanged(variable, tensor))
        self._at_home.add(self.key_of(variable) or "")

    def bring_home(self) -> None:
        for key, value in self._ours.items():
            self.variables[key]._value = jax.numpy.asarray(value, self.variables[key].dtype)
        self._at_home.update(self._ours)

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        kept = dict(self._ours), dict(self._theirs), set(self._at_home)
        self._at_home = set()
        try:
            yield
        finally:
            self._ours, self._theirs, self._at_home = kept

    def _take_in(self, key: str) -> None:
        self._ours[key] = self._theirs[key] = as_array(self.variables[key]._value)
        self._at_home.add(key)

    def _read(self, key: str) -> ndarray:
        return self._ours[key]

    def _write(self, key: str, value: Any) -> None:
        variable = self.variables[key]
        self._ours[key] = value = np.array(value, self._ours[key].dtype)
        if key in self._at_home and variable._value is not None:
            variable._value = _like(variable._value, value)


def _like(tensor: Tensor, value: ndarray) -> Tensor:
    """It computes nothing, so it is safe while compiled code waits for us."""
    with jax.ensure_compile_time_eval():
        return jax.device_put(value.astype(tensor.dtype), tensor.sharding if tensor.committed else None)
