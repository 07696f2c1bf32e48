"""Reads and writes the tensors behind Keras's variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy import ndarray

from ...._values.framework_types import Tensor
from ...keras.layers import Layers
from ..weights import KerasWeights, plain


class TorchWeights(KerasWeights):
    def __init__(self, layers: Layers) -> None:
        super().__init__(layers)
        self._by_tensor: dict[int, str] = {}

    def key_of_tensor(self, tensor: Tensor) -> str | None:
        return self._by_tensor.get(id(tensor))

    def _take_in(self, key: str) -> None:
        self._by_tensor[id(self.variables[key]._value)] = key

    def _read(self, key: str) -> ndarray:
        return plain(self.variables[key]._value)

    def _write(self, key: str, value: Any) -> None:
        self.variables[key]._value.data.copy_(torch.from_numpy(np.array(value)))
