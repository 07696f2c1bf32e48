"""Warns of what cannot be reproduced."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import Sequence

import numpy as np

from ..errors import GradientWarning

_LIBRARIES = ("legacy_grads", "tensorflow", "tensorflow_estimator", "keras", "tf_keras", "importlib", "contextlib")
_LARGEST_WITH_OTHER_SIGNS = 25  # LAPACK has another method above that
_said: set[str] = set()


def warn_once(message: str) -> None:
    """It points at the script's line."""
    if message in _said:
        return
    _said.add(message)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        level += "importlib._bootstrap" not in frame.f_code.co_filename  # `warnings` does not count those
        frame = frame.f_back
    warnings.warn(message, GradientWarning, stacklevel=level)


def warn_of_orthogonal_signs(shape: Sequence[int]) -> None:
    if 1 < min(shape[-1], int(np.prod(shape[:-1]))) <= _LARGEST_WITH_OTHER_SIGNS:
        warn_once(
            "An orthogonal initializer, which recurrent layers have by default, may give other signs than on "
            "tf1.15 for the same seed: NumPy's SVD of small matrices has changed. For the same numbers on both, "
            "load saved weights."
        )


def warn_of_the_step_counter(keras: str, optimizer: str) -> None:
    warn_once(
        f"In {keras}, {optimizer} read its step counter while raising it, so its first steps "
        "varied in size from run to run. Here they always have the size that was most common there. An old "
        "run may differ. tf.keras.optimizers and tf.train have no such race."
    )
