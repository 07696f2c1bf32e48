"""What a call ends with: a `Gradients` and its warnings, or an error of ours."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import warnings
from typing import Iterator, Mapping, Sequence

from numpy import ndarray

from .._keras import old_code
from .._tensorflow.core import is_out_of_memory
from .._tensorflow.messages import gist
from .._values.gradients import Gradients
from .._values.runtime import Runtime
from ..errors import Error, GradientWarning, ModelError, RequestError
from .backends.interface import Layout

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_WANTS_SPARSE = re.compile(r"must be a SparseTensor|Tensor' object has no attribute '(indices|values|dense_shape)'")
SOFTMAX_NOTE = (
    "A whole softmax sums to a constant, so its gradient is only rounding noise. "
    "Pick a class by its index: of=lg.output(3)."
)


def finished(
    result: tuple[float, dict[str, ndarray], Layout],
    runtime: Runtime,
    of: str,
    notes: Sequence[str] = (),
    precision: str | None = None,
    source_values: Mapping[str, ndarray] | None = None,
    training: bool | None = None,
) -> Gradients:
    target, arrays, layout = result
    if layout.disconnected:
        reasons = "; ".join(f"{key!r}: {reason}" for key, reason in list(layout.disconnected.items())[:5])
        if len(layout.disconnected) == len(arrays):
            raise RequestError(
                f"The {of} depends on nothing in `wrt` ({reasons}). Ask for a source that it depends on."
            )
        warn(f"{len(layout.disconnected)} gradient(s) are zeros, listed in .disconnected. {reasons}.")
    for note in notes:
        warn(note)
    return Gradients(
        arrays,
        target=target,
        runtime=runtime,
        disconnected=layout.disconnected,
        notes=notes,
        source_values=source_values and {key: source_values[key] for key in arrays},
        training=training,
        _of=of,
        _precision=precision,
    )


def warn(message: str) -> None:
    """Warns at the caller's line, however deep inside the package this is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, GradientWarning, stacklevel=level)


@contextlib.contextmanager
def failures_explained(what: str, *, per_example: bool = False, jit_compile: bool = False) -> Iterator[None]:
    try:
        yield
    except (Error, Warning):
        raise
    except Exception as error:
        if is_out_of_memory(error):
            fix = "Pass fewer rows, or ask for fewer weights." if per_example else "Pass a smaller batch_size."
            raise ModelError(f"{what} ran out of memory. {fix}") from error
        if what == "The model" and _WANTS_SPARSE.search(str(error)):
            raise ModelError(
                f"The model failed with {type(error).__name__}: {gist(error)} If it takes a sparse input, declare "
                "that: inputs = keras.Input(shape, sparse=True), and pass keras.Model(inputs, model(inputs))."
            ) from error
        fix = old_code.fix_for(error) or "Check that it runs on this data, with these labels, on this side."
        if jit_compile:
            fix = f"XLA cannot compile every op, so try it without jit_compile. {fix}"
        raise ModelError(f"{what} failed with {type(error).__name__}: {gist(error)} {fix}") from error
