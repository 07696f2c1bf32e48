"""How many rows to run at a time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._keras.adapter import Adapter
from .._keras.layer_tree import weights_of
from .._values import nest
from .._values.batch import Batch
from .footprint import activation_shapes

# In values. More activations than this make a CPU no faster, and it spends its time mapping their memory.
_ACTIVATIONS = 2**24
_ROW_GRADIENTS = 2**26
_ACTIVATIONS_PER_INPUT = 16  # a guess, for a model that shows no shapes
_LEAST_ROWS = 32  # what `fit` runs at a time, so the model is known to have room for it
_MOST_ROWS = 1024  # a longer sum in float32 loses digits; the chunks are summed in float64


class Footprint(NamedTuple):
    weights: int
    # The activations of one row: for each number of open axes, the values that those axes multiply.
    activations: dict[int, int]

    @classmethod
    def of(cls, adapter: Adapter) -> Footprint:
        activations: dict[int, int] = {}
        for shape in activation_shapes(adapter.tree):
            size = int(np.prod([each for each in shape if each is not None]))
            activations[shape.count(None)] = activations.get(shape.count(None), 0) + size
        return cls(sum(int(np.prod(tuple(weight.shape))) for weight in weights_of(adapter.model)), activations)

    def chunk_rows(self, batch: Batch, spec: Batch, *, per_example: bool) -> int:
        arrays = nest.leaves(batch.x)
        sizes = [zip(array.shape[1:], each.shape[1:]) for array, each in zip(arrays, nest.leaves(spec.x))]
        longest = max((size for pairs in sizes for size, declared in pairs if declared is None), default=1)
        inputs = sum(int(np.prod(array.shape[1:])) for array in arrays)
        values = inputs + sum(size * longest**axes for axes, size in self.activations.items())
        values = values if self.activations else inputs * _ACTIVATIONS_PER_INPUT
        if per_example:  # the result dwarfs the activations, and joining two chunks would copy it
            return int(np.clip(_ROW_GRADIENTS // max(values + self.weights, 1), 1, _MOST_ROWS))
        # Adding up a chunk's gradient takes time for each weight, so a large model gets large chunks.
        rows = max(_ACTIVATIONS, 8 * self.weights) // max(values, 1)
        return int(np.clip(2 ** int(np.log2(max(rows, 1))), _LEAST_ROWS, _MOST_ROWS))
