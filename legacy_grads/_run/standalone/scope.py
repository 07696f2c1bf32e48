"""Marks the calls that come through `keras`, so that the layers which the installed Keras makes in them are 2.2.4's."""

from __future__ import annotations

import functools
import threading
from typing import Any, Callable

_thread = threading.local()

# The base of a mixin, whose `super()` is a class of the installed Keras.
Mixin: Any = object


def is_active() -> bool:
    return getattr(_thread, "is_active", False)


def scoped(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        before, _thread.is_active = is_active(), True
        try:
            return function(*args, **kwargs)
        finally:
            _thread.is_active = before

    return call
