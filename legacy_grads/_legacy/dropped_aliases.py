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

_BUILTINS = {"bool": bool, "int": int, "float": float, "complex": complex, "object": object, "str": str}
_NUMPY_RENAMED = {
    "float_": "float64",
    "complex_": "complex128",
    "cfloat": "complex128",
    "singlecomplex": "complex64",
    "longfloat": "longdouble",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "int0": "intp",
    "uint0": "uintp",
    "Inf": "inf",
    "Infinity": "inf",
    "infty": "inf",
    "PINF": "inf",
    "NaN": "nan",
    "NAN": "nan",
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "trapz": "trapezoid",
    "row_stack": "vstack",
    "mat": "asmatrix",
}


class _ArgSpec(NamedTuple):
    args: Any
    varargs: Any
    keywords: Any
    defaults: Any


def _asfarray(a: Any, dtype: Any = float) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def _in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def _add(module: Any, names: dict[str, Any]) -> None:
    for name, value in names.items():
        vars(module).setdefault(name, value)  # hasattr would make NumPy warn


def restore() -> None:
    _add(np, {**_BUILTINS, "long": int, "unicode": str, "NINF": -math.inf, "math": math})
    _add(np, {old: vars(np)[new] for old, new in _NUMPY_RENAMED.items() if new in vars(np)})
    _add(np, {"asscalar": lambda a: a.item(), "asfarray": _asfarray, "in1d": _in1d})
    _add(collections, {name: value for name, value in vars(collections.abc).items() if not name.startswith("_")})
    _add(inspect, {"getargspec": lambda function: _ArgSpec(*inspect.getfullargspec(function)[:4])})
    _add(time, {"clock": time.process_time})
    _add(fractions, {"gcd": math.gcd})
