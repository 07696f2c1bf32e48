"""Keeps a trace from changing the state of layers."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Iterator

from ..._keras.state import ONE_AT_A_TIME
from ..._tensorflow.core import internal
from ..._values.framework_types import Function, Variable
from ..._values.patching import patched, wrapped


@contextlib.contextmanager
def assignments_skipped() -> Iterator[None]:
    """Moving statistics and recurrent states stay. The states of random generators are integers, and move on."""
    variable_class = internal("ops.resource_variable_ops").ResourceVariable
    thread = threading.get_ident()

    def assign(method: Function, variable: Variable, *args: Any, **kwargs: Any) -> Any:
        is_skipped = threading.get_ident() == thread and variable.dtype.is_floating
        return variable if is_skipped else method(variable, *args, **kwargs)

    with ONE_AT_A_TIME, contextlib.ExitStack() as patches:
        for name in ("assign", "assign_add", "assign_sub"):
            patches.enter_context(patched(variable_class, name, wrapped(getattr(variable_class, name), assign)))
        yield
