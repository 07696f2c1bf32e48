"""The small ways in which single layers of Keras 2.2.4 differed."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _changes as changes
from ..._formulas.masks import StateFirstInKeras2
from .. import stock
from . import nodes
from .backend import batch_dot, resize_images
from .scope import Mixin

HANDLES = (changes.BILINEAR_UPSAMPLING, changes.MASKED_FIRST_STEPS, changes.LAMBDA_OUTPUT_SHAPE)
_RandomGenerator: Any = stock.backend.RandomGenerator
_StateFirst: Any = StateFirstInKeras2


class _NumPySeeds(_RandomGenerator):  # type: ignore[misc]
    def make_legacy_seed(self) -> int:
        return np.random.randint(10**7) if self._seed is None else self._seed


class SeededByNumPy(Mixin):  # type: ignore[misc]
    """So `np.random.seed` alone fixes dropout and noise."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._random_generator.__class__ = _NumPySeeds


class InputLayer(Mixin):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        nodes.note_call(self, self._inbound_nodes[0].outputs)


class Lambda(Mixin):  # type: ignore[misc]
    _declares_shape = property(lambda self: self._output_shape is not None)

    def call(self, inputs: Any, mask: Any = None) -> Any:
        arguments = {**self.arguments, **({"mask": mask} if self._fn_expects_mask_arg else {})}
        before = _numpy_stream()
        outputs = self.function(inputs, **arguments)
        if self._output_shape is None and _numpy_stream() != before:
            self.function(inputs, **arguments)  # 2.2.4 did, to find the shape, and all later draws follow from that
        return outputs


def _numpy_stream() -> tuple[bytes, int]:
    state: Any = np.random.get_state()
    return state[1].tobytes(), state[2]


class MaskPassing(Mixin):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_masking = True


class StateFirst(_StateFirst):  # type: ignore[misc]
    def call(self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None) -> Any:
        behaviour: Any = super(_StateFirst, self) if self.unroll else super()  # unrolled, it gave zeros, as today
        return behaviour.call(inputs, mask=mask, training=training, initial_state=initial_state)


class Dot(Mixin):  # type: ignore[misc]
    def _merge_function(self, inputs: Any) -> Any:
        given = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        axes = [axis % each.shape.rank for axis, each in zip(given, inputs)]
        if self.normalize:
            inputs = [stock.backend.l2_normalize(each, axis) for each, axis in zip(inputs, axes)]
        return batch_dot(inputs[0], inputs[1], axes)


class FlatStates(Mixin):  # type: ignore[misc]
    """Stacked cells gave their states in one list."""

    def call(
        self, inputs: Any, mask: Any = None, training: Any = None, initial_state: Any = None, constants: Any = None
    ) -> Any:
        outputs = super().call(inputs, mask=mask, training=training, initial_state=initial_state, constants=constants)
        return stock.tf.nest.flatten(outputs) if self.return_state else outputs

    def compute_mask(self, inputs: Any, mask: Any) -> Any:
        masks = super().compute_mask(inputs, mask)
        return [masks[0]] + [None] * len(stock.tf.nest.flatten(self.states)) if self.return_state else masks


class UpSampling2D(Mixin):  # type: ignore[misc]
    def call(self, inputs: Any) -> Any:
        return resize_images(inputs, self.size[0], self.size[1], self.data_format, self.interpolation)
