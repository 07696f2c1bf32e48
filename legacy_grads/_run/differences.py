"""Warns of what cannot be reproduced."""

from __future__ import annotations

import sys
import warnings
from types import FrameType

from ..errors import GradientWarning

_LIBRARIES = ("legacy_grads", "tensorflow", "keras", "tf_keras", "tf_slim", "importlib", "contextlib")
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
