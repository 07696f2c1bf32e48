"""Says what Keras's own `load_model` makes of a file from another version, since that is what users will call."""

from __future__ import annotations

from typing import Any

from .._compare.checks import tolerance
from .._compare.checks.tensors import compare, row_of
from .._compare.options import Progress
from .._compare.records.observation import Observation
from .._compare.sides import OldModel
from .._tensorflow.core import release
from .._values.selectors import Output
from .._watch.tensorflow.probes.service import ParityService
from .._watch.tensorflow.probes.subjects import ComparedSubject
from .._worker.client import Worker
from .._worker.opening import ModelSource
from ..errors import Error

_ADVICE = "Open it with lg.load, which is what was compared here."
_LONGEST_REASON = 200


def what_keras_would_do(
    worker: Worker, source: ModelSource, old: OldModel, ours: Observation, progress: Progress
) -> list[str]:
    """Notes; none if Keras reads the file as we do. The worker is spent afterwards: Keras may even crash it."""
    version = ours.gradients.runtime.keras
    saved_by = worker.ask(ParityService.saved_by, spec=source.spec)
    if saved_by in (None, version) or release(saved_by) >= (3,) or old.data is None:
        return []
    progress("Trying Keras's own load_model")
    finding, is_refused = _attempt(worker, source, old, ours, compiled=True)
    if finding is None:
        return []
    if is_refused:
        second, _ = _attempt(worker, source, old, ours, compiled=False)
        finding += f". With compile=False it {'does the same' if second == finding else second or 'predicts alike'}"
    return [f"Keras {version}'s own load_model {finding}. {_ADVICE}"]


def _attempt(
    worker: Worker, source: ModelSource, old: OldModel, ours: Observation, *, compiled: bool
) -> tuple[str | None, bool]:
    """What goes wrong, if anything, and whether that is a refusal."""
    try:
        refusal = worker.ask(
            ParityService.open_with_keras,
            source.spec,
            source.custom_objects,
            arguments=ours.outline.arguments,
            compiled=compiled,
        )
        if refusal:
            return f"refuses the file ({_brief(refusal)})", True
        return _difference(worker, old, ours, compiled), False
    except Error as error:
        reason = str(error).replace(f"On the side {worker.side}: ", "")
        return f"gives a model that fails ({_brief(reason)})" if worker.close.alive else "crashes", False


def _difference(worker: Worker, old: OldModel, ours: Observation, compiled: bool) -> str | None:
    assert old.data is not None
    worker.ask(ComparedSubject.set_data, old.data)
    report = compare(ours.gradients, worker.ask(ComparedSubject.gradients)) if compiled else None
    if report is not None and report.ok:
        return None
    worker.ask(ComparedSubject.set_arguments, arguments={"of": Output()}, defaults={})
    _, trace = worker.ask(ComparedSubject.take_pass, old.entries_per_row)
    if trace.failure:
        return f"gives a model that fails ({_brief(trace.failure)})"
    outputs: list[list[Any]] = [
        [each.value for each in side if each.is_output] for side in (ours.trace.tensors, trace.tensors)
    ]
    rtol = tolerance.RTOL[tolerance.coarsest("float32", ours.gradients._precision)]
    rows = [row_of("", one, other, rtol, 0.0) for one, other in zip(*outputs)]
    if not all(row.ok for row in rows):
        return f"silently gives other numbers: its predictions are off by {max(row.error for row in rows):.1e}"
    return (
        None
        if report is None
        else f"silently gives other numbers: its loss or gradients are off by {report.max_error:.1e}"
    )


def _brief(reason: str) -> str:
    reason = reason.rstrip(".")
    return reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON] + "..."
