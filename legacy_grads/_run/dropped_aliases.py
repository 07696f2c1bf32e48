"""Second names that NumPy and the standard library have dropped."""

from __future__ import annotations

import collections
import collections.abc
import fractions
import inspect
import math
import time
from typing import Any, NamedTuple

import numpy as np

from .._values.dropped_names import NUMPY_BUILTINS, NUMPY_RENAMED
from .._values.framework_types import Data, DType, Function, Module
from .._values.patching import intercept


class _ArgSpec(NamedTuple):
    args: Any
    varargs: Any
    keywords: Any
    defaults: Any


def _asfarray(a: Data, dtype: DType = float) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def _in1d(ar1: Data, ar2: Data, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def _fromstring(original: Function, string: Any, dtype: DType = float, count: int = -1, sep: str = "") -> Any:
    """Without a separator it read raw bytes."""
    if sep:
        return original(string, dtype, count, sep=sep)
    return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()


def _add(module: Module, names: dict[str, Any]) -> None:
    for name, value in names.items():
        module.__dict__.setdefault(name, value)  # hasattr would make NumPy warn


def restore() -> None:
    _add(np, {**NUMPY_BUILTINS, "long": int, "unicode": str, "NINF": -math.inf, "math": math})
    _add(np, {old: vars(np)[new] for old, new in NUMPY_RENAMED.items() if new in vars(np)})
    _add(np, {"asscalar": lambda a: a.item(), "asfarray": _asfarray, "in1d": _in1d})
    intercept(np, "fromstring", _fromstring)
    _add(collections, {name: value for name, value in vars(collections.abc).items() if not name.startswith("_")})
    _add(inspect, {"getargspec": lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4])})
    _add(time, {"clock": time.process_time})
    _add(fractions, {"gcd": math.gcd})
