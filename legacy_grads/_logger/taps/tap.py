"""What every tap has in common."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ..._tensorflow.core import copies_of, without_autocast
from ..._values.framework_types import Model, Variable
from ...errors import ModelError, RequestError


class TappedStep(NamedTuple):
    loss: float  # NaN where the optimizer is not shown it
    gradients: dict[int, ndarray | None]  # by `identity_of` the variable


class Tap:
    def before_step(self) -> None:
        pass

    def after_step(self) -> None:
        """Raises if the step gave no gradient."""

    def rest(self) -> None:
        """Undoes a `before_step` that no step has followed."""

    def is_live(self, model: Model) -> bool:
        """Whether a step that was taken by hand has passed through this tap."""
        return False

    def read(self) -> TappedStep:
        """The last step's gradients: dense, unscaled and not yet clipped."""
        raise NotImplementedError


def identity_of(variable: Variable) -> int:
    """The same for a variable and for the wrappers that Keras puts around it."""
    return id(copies_of(without_autocast(variable.value if hasattr(variable, "path") else variable))[0])


def dense(parts: Sequence[Any], shape: Sequence[int]) -> ndarray:
    """A dense gradient, from the gradient itself or from its rows and their indices."""
    values = np.array(parts[0], np.float32 if parts[0].dtype.itemsize < 4 else None)
    if len(parts) == 1:
        return values
    whole = np.zeros(shape, values.dtype)
    np.add.at(whole, np.asarray(parts[1]), values)
    return whole


def refusal(cause: str) -> ModelError:
    return ModelError(
        f"GradientLogger cannot read the gradients of this model's training: {cause}. "
        "Give it data instead, as in GradientLogger(x, y), or call logger.log(gradients, step) from your own loop."
    )


def misuse(cause: str) -> RequestError:
    return RequestError(
        f"The logger {cause}. Around train_on_batch, call logger.set_model(model) after compile and before the first "
        "step. Then call logger.on_train_batch_end(batch) after each step, or logger.on_epoch_end(epoch)."
    )
