"""Knows the variables of Keras 3 that are the program's weights, from the moment they are made."""

from __future__ import annotations

import abc
import dataclasses
import math
from typing import Any, Iterable, Mapping

import keras
import numpy as np
from numpy import ndarray

from ..._compare.records.steps import Weight
from ..._values.framework_types import Tensor, Variable
from ..._values.patching import Depth
from .. import origins, streams
from ..keras.layers import Layers
from ..keras.weights import described


def plain(tensor: Tensor) -> ndarray:
    """A copy of its values, in a dtype that NumPy has."""
    array = keras.ops.convert_to_numpy(tensor)
    return array.astype(np.float32) if array.dtype.kind == "V" else array


class KerasWeights(abc.ABC):
    def __init__(self, layers: Layers) -> None:
        self.own_work = Depth()
        self.variables: dict[str, Variable] = {}
        self.live: dict[str, Weight] = {}
        self._layers = layers
        self._keys: dict[int, str] = {}  # by the variable's id
        self._waiting: list[Weight] = []

    def add(self, variable: Variable) -> str:
        weight = described(variable, tuple(variable.shape), self._layers, self.variables)
        self.variables[weight.key], self._keys[id(variable)] = variable, weight.key
        self._waiting.append(weight)
        return weight.key

    def key_of(self, variable: Variable) -> str | None:
        return self._keys.get(id(variable))

    def newly_live(self) -> list[Weight]:
        """A variable that is made while Keras works out shapes gets its value later."""
        ready = [weight for weight in self._waiting if self.variables[weight.key]._value is not None]
        if ready:
            self._waiting = [weight for weight in self._waiting if weight not in ready]
        for weight in ready:
            self._take_in(weight.key)
            is_drawn = streams.claim_draw(math.prod(weight.shape))
            law = origins.law_of(self._read(weight.key)) if is_drawn else None
            self.live[weight.key] = dataclasses.replace(weight, is_drawn=is_drawn, law=law)
        return [self.live[weight.key] for weight in ready]

    def read(self, keys: Iterable[str] | None = None) -> dict[str, ndarray]:
        return {key: self._read(key) for key in (self.live if keys is None else keys) if key in self.live}

    def write(self, values: Mapping[str, ndarray]) -> None:
        for key, value in values.items():
            self._write(key, value)

    @abc.abstractmethod
    def _take_in(self, key: str) -> None:
        """This weight's variable has got its first value."""

    @abc.abstractmethod
    def _read(self, key: str) -> ndarray: ...

    @abc.abstractmethod
    def _write(self, key: str, value: Any) -> None: ...
