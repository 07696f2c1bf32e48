"""Up to NumPy 1.23, rows of unequal shapes made an array of objects. Now they are refused."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

import numpy as np

from .._values.patching import disguised


def _is_the_users(path: str) -> bool:
    """TensorFlow and other libraries rely on the refusal."""
    return f"-packages{os.sep}" not in path and not path.startswith(os.path.dirname(os.path.dirname(__file__)) + os.sep)


def _taking_ragged(convert: Callable[..., Any]) -> Callable[..., Any]:
    def converted(*args: Any, **options: Any) -> Any:
        try:
            return convert(*args, **options)
        except ValueError as error:
            has_type = len(args) > 1 or options.get("dtype") is not None
            if has_type or "inhomogeneous" not in str(error) or not _is_the_users(sys._getframe(1).f_code.co_filename):
                raise
        return convert(*args, **{**options, "dtype": object})

    return disguised(convert, converted)


def restore() -> None:
    vars(np).update({name: _taking_ragged(vars(np)[name]) for name in ("array", "asarray")})
