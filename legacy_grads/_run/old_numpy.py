"""What NumPy did for the user's own code, and does no longer. TensorFlow and other libraries rely on today's."""

from __future__ import annotations

import os
import sys
from typing import Any, Callable

import numpy as np

from .._changes.versions import TF_2_15, Version
from .._values.patching import disguised


def _is_the_users(path: str) -> bool:
    return f"-packages{os.sep}" not in path and not path.startswith(os.path.dirname(os.path.dirname(__file__)) + os.sep)


def _taking_ragged(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Up to NumPy 1.23, rows of unequal shapes made an array of objects."""

    def converted(*args: Any, **options: Any) -> Any:
        try:
            return convert(*args, **options)
        except ValueError as error:
            has_type = len(args) > 1 or options.get("dtype") is not None
            if has_type or "inhomogeneous" not in str(error) or not _is_the_users(sys._getframe(1).f_code.co_filename):
                raise
        return convert(*args, **{**options, "dtype": object})

    return disguised(convert, converted)


def _with_old_ties(order: Callable[..., Any]) -> Callable[..., Any]:
    """From NumPy 1.25 on, vector instructions put equal values in another order. Long doubles are sorted as before."""

    def ordered(a: Any, *args: Any, **options: Any) -> Any:
        if type(a) in (list, tuple, np.ndarray) and _is_the_users(sys._getframe(1).f_code.co_filename):
            a = np.asarray(a)
            if a.dtype.kind in "iuf" and 4 <= a.itemsize < np.dtype(np.longdouble).itemsize:
                a = a.astype(np.longdouble)
        return order(a, *args, **options)

    return disguised(order, ordered)


def restore(era: Version) -> None:
    vars(np).update({name: _taking_ragged(vars(np)[name]) for name in ("array", "asarray")})
    if era < TF_2_15:  # which had the new order already, on some processors
        vars(np).update({name: _with_old_ties(vars(np)[name]) for name in ("argsort", "argpartition")})
