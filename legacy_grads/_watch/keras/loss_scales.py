"""Sees an optimizer scale a loss for float16, so that the loss and its gradients can be compared unscaled."""

from __future__ import annotations

import inspect
from collections import deque
from typing import Any, Callable, Sequence

from ..._values.framework_types import Function, Optimizer, Tensor
from ..._values.patching import Depth, wrap

_METHODS = ("scale_loss", "get_scaled_loss", "_scale_loss")  # of Keras 3, Keras 2 and tf.train
_MOST_LOSSES = 16


class LossScales:
    def __init__(self, make_one: Callable[[], Tensor]) -> None:
        self._make_one = make_one
        self._scaled: deque[tuple[Tensor, Tensor]] = deque(maxlen=_MOST_LOSSES)
        self._inner = Depth()

    def cover(self, optimizer_class: type) -> None:
        for name in _scaling_methods(optimizer_class):
            wrap(optimizer_class, name, self._scale)

    def of_loss(self, targets: Sequence[Tensor]) -> Tensor | None:
        return next((scale for loss, scale in self._scaled if len(targets) == 1 and loss is targets[0]), None)

    def of_optimizer(self, optimizer: Optimizer) -> Tensor | None:
        """None for one that does not scale."""
        name = next(iter(_scaling_methods(type(optimizer))), None)
        is_plain = name == "scale_loss" and not (optimizer.loss_scale_factor or hasattr(optimizer, "initial_scale"))
        if name is None or is_plain:
            return None
        with self._inner.entered():
            return getattr(optimizer, name)(self._make_one())

    def _scale(self, original: Function, optimizer: Optimizer, loss: Any) -> Any:
        if self._inner:
            return original(optimizer, loss)
        if callable(loss):
            return lambda: self._scale(original, optimizer, loss())
        with self._inner.entered():
            scaled = original(optimizer, loss)
        if scaled is not loss:
            self._scaled.append((scaled, self.of_optimizer(optimizer)))
        return scaled


def _scaling_methods(optimizer_class: type) -> list[str]:
    """Every optimizer of tf.train has a static one, which only divides the loss among replicas."""
    return [name for name in _METHODS if inspect.isfunction(inspect.getattr_static(optimizer_class, name, None))]


def unscales_as_it_applies(optimizer: Optimizer) -> bool:
    """Before Keras 3 the program has to ask for that."""
    return hasattr(type(optimizer), "scale_loss")
