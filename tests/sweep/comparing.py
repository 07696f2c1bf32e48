"""Compares what two runs of a program kept."""

import numpy as np

_RELATIVE, _ABSOLUTE = 2e-4, 5e-7  # the second is the rounding of a weight, in which an update is read
_STANDARD_ERRORS = 7


def first_difference(old, new):
    """The name of the first result that differs, or None."""
    return next((name for name in {**old, **new} if not _agree(old.get(name), new.get(name))), None)


def _agree(old, new):
    if old is None or new is None or type(old) is not type(new) or len(old) != len(new):
        return False
    if isinstance(old, dict):
        if len(old["mean"]) != len(new["mean"]):
            return False
        allowed = _STANDARD_ERRORS * np.hypot(old["error"], new["error"]) + _tolerance(old["mean"])
        return bool(np.all(np.abs(np.subtract(old["mean"], new["mean"])) <= allowed))
    if any(isinstance(value, str) for value in old[:1] + new[:1]):
        return old == new
    return np.allclose(new, old, rtol=0, atol=_tolerance(old), equal_nan=True)


def _tolerance(values):
    return _RELATIVE * np.abs(np.nan_to_num(values, posinf=0, neginf=0)).max(initial=0) + _ABSOLUTE
