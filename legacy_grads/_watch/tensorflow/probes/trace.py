"""Runs a trace over all the data, and keeps a bounded sample of each tensor."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections import defaultdict
from typing import Any, Callable, ContextManager, Mapping, NamedTuple, Sequence

import numpy as np
from numpy import ndarray

from ...._compare.records.models import Trace, TracedTensor
from ...._engine import api
from ...._engine.arrays import rows_of
from ...._engine.backends.interface import ChunkResult, Layout, Program
from ...._engine.cache import RecentlyUsed
from ...._engine.data_pass import DataPass
from ...._engine.gradient_call import pass_over_data
from ...._engine.job import ResolvedJob
from ...._engine.programs import Programs
from ...._engine.progress import Progress
from ...._engine.request import DataArguments, Request
from ...._keras.adapter import Adapter
from ...._keras.detect import adapted
from ...._keras.families import is_stock
from ...._values.batch import Batch
from ...._values.framework_types import Layer, Model, Tensor
from ...._values.gradients import Gradients
from ...._values.selectors import inputs
from ....errors import Error
from . import loss_probes
from .job import TracingJob, Wiring

_SAMPLE = "sample of "
_STRIDE = 2_654_435_761  # a prime, so that the sampled entries of a row never repeat


class TracedPrograms(NamedTuple):
    """What a trace has built, if that also gave the gradients."""

    plans: RecentlyUsed
    asked: Sequence[str]  # the keys of those gradients


def traced_gradients(
    model: Model, arguments: Callable[[], Mapping[str, Any]], entries_per_row: int
) -> tuple[Gradients, Trace, TracedPrograms | None]:
    """`lg.gradients`, and a trace of it. `arguments` gives them anew for each pass over the data."""

    def tracing(request: Request) -> ContextManager[_Tracing]:
        kind = functools.partial(_Tracing, entries_per_row)
        return pass_over_data(kind, model, request, DataArguments.of_arguments(arguments()))

    request = Request.of_arguments(arguments())
    if _one_pass_will_do(model, request):
        with contextlib.suppress(Error), tracing(request) as found:  # the error shows again below
            return found.gradients(), found.trace(), found.programs()
    gradients = api.gradients(model, **arguments())
    plain = dataclasses.replace(request, sources=[inputs()], per_example=False, jit_compile=False, with_values=False)
    try:
        with tracing(plain) as found:
            return gradients, found.trace(), None
    except Error as error:  # the gradients stand without it
        return gradients, Trace(failure=str(error)), None


def _one_pass_will_do(model: Model, request: Request) -> bool:
    """To see inside the user's own layers, a trace may call them in another way than a gradient call does."""
    with adapted(model) as adapter:
        is_plain = all(map(is_stock, adapter.tree.layers)) and adapter.replicas is None
    return is_plain and not (request.per_example or request.jit_compile or request.with_values)


class _TracingPrograms(Programs):
    def __init__(self, adapter: Adapter, request: Request, is_loss: bool, wiring: Wiring) -> None:
        super().__init__(adapter, request, is_loss)
        self._cache = RecentlyUsed(64)  # a cached program would not fill in the wiring
        self._wiring = wiring

    def _gains_from_twin(self, program: Any, rows: int) -> bool:
        return False

    def _job(self, spec: Batch, *, in_chunks: bool) -> ResolvedJob:
        return TracingJob(self._adapter, self._request, spec, self._is_loss, in_chunks, self._wiring)


@dataclasses.dataclass
class Tally:
    """What the chunks so far have shown of one tensor."""

    values: list[ndarray] = dataclasses.field(default_factory=list)
    has_gradient: list[ndarray] = dataclasses.field(default_factory=list)
    shape: tuple[int, ...] = ()
    is_masked: bool = False
    unmasked_rows: float = 0.0
    activity: float = 0.0
    statistics: str | None = None

    def note(
        self, value: ndarray, mask: Tensor, rows: int, activity: float, layer: Layer, beta: Tensor, is_half: bool
    ) -> None:
        """`beta` is None unless the layer is a batch normalisation."""
        is_masked = mask is not None and not np.all(mask)
        self.shape = value.shape[1:]
        self.is_masked |= bool(is_masked)
        self.unmasked_rows += rows * (1.0 if mask is None else float(np.mean(mask)))
        self.activity += activity
        if beta is not None:
            self.statistics = _statistics(layer, value, np.ravel(beta), mask if is_masked else None, is_half)

    def traced(self, key: str, layer: str, reads: Sequence[str], is_output: bool, gradient: ndarray) -> TracedTensor:
        return TracedTensor(
            key=key,
            layer=layer,
            reads=reads,
            is_output=is_output,
            shape=self.shape,
            value=np.concatenate(self.values),
            gradient=gradient,
            has_gradient=np.concatenate(self.has_gradient),
            is_masked=self.is_masked,
            unmasked_rows=self.unmasked_rows,
            activity=self.activity,
            statistics=self.statistics,
        )


def _statistics(layer: Layer, value: ndarray, beta: ndarray, mask: Tensor, is_half: bool) -> str:
    """A batch normalisation's output has the mean `beta` over just those entries that it took its mean from."""
    axis = int(np.ravel(list(layer.axis) if hasattr(layer.axis, "__len__") else layer.axis)[0])
    value = np.moveaxis(value.astype(np.float64), axis, -1)
    allowed = (1e-2 if is_half else 1e-4) * np.abs(value).max()

    def is_centred(entries: ndarray) -> bool:
        means = entries.reshape(-1, value.shape[-1]).mean(0)
        return np.size(beta) in (1, len(means)) and bool(np.abs(means - beta).max() <= allowed)

    if (
        mask is not None
        and np.shape(mask) == value.shape[: np.ndim(mask)]
        and is_centred(value[np.asarray(mask, bool)])
    ):
        return "unmasked steps"
    return "batch" if is_centred(value) else "moving"


class _Tracing(DataPass):
    def __init__(
        self,
        entries_per_row: int,
        adapter: Adapter,
        request: Request,
        data: DataArguments,
        progress: Progress,
        has_labels: bool,
    ) -> None:
        super().__init__(adapter, request, data, progress, has_labels)
        self._entries_per_row = entries_per_row
        self._wiring = Wiring()
        self._programs = _TracingPrograms(adapter, request, self._is_loss, self._wiring)
        self._seen = 0
        self._penalties = 0.0
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._loss_sums: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def _checked(
        self, program: Program, chunk: Batch, outcome: ChunkResult, layout: Layout
    ) -> tuple[ChunkResult, Layout]:
        outcome, layout = super()._checked(program, chunk, outcome, layout)
        rows, probes = rows_of(chunk), outcome.probes
        for key in self._wiring.entries:
            value = np.asarray(probes[f"value {key}"])
            value = value.astype(np.float32) if value.dtype.itemsize < 4 else value
            self._note(key, value, probes, rows)
            pick = functools.partial(sample, at=positions(value.shape, rows, self._seen, self._entries_per_row))
            has_gradient = np.zeros(value.shape, bool)
            for found in (*outcome.gradients, outcome.zeros):
                if key in found:
                    has_gradient |= np.any(found[key] != 0, axis=-1, keepdims=True) if value.ndim > 2 else True
                    found[_SAMPLE + key] = pick(found[key] if key in self._wiring.asked else found.pop(key))
            self._tallies[key].values.append(pick(value))
            self._tallies[key].has_gradient.append(pick(has_gradient))
        for name, probe in probes.items():
            if name.startswith("loss "):
                _, experiment, output = name.split(" ", 2)
                self._loss_sums[output][experiment] += rows * float(probe)
        self._penalties += rows * float(probes.get("penalties", 0))
        self._seen += rows
        asked, samples = self._wiring.asked, [_SAMPLE + key for key in self._wiring.entries]
        disconnected = {key: reason for key, reason in layout.disconnected.items() if key in asked}
        layout = Layout((*asked, *samples), layout.per_row.intersection(asked).union(samples), disconnected)
        return outcome._replace(probes={}), layout

    def gradients(self) -> Gradients:
        target, arrays, layout = self._accumulator.result()
        return self._finished((target, {key: arrays[key] for key in self._wiring.asked}, layout))

    def programs(self) -> TracedPrograms:
        return TracedPrograms(self._programs._cache, self._wiring.asked)

    def _note(self, key: str, value: ndarray, probes: dict[str, Any], rows: int) -> None:
        entry, activity = self._wiring.entries[key], float(np.sum(probes.get(f"activity {key}", 0.0)))
        mask, beta = probes.get(f"mask {key}"), probes.get(f"beta {key}")
        self._tallies[key].note(value, mask, rows, activity, entry and entry.layer, beta, bool(self._precision))

    def trace(self) -> Trace:
        _, gradients, _ = self._accumulator.result()
        means = {
            output: {name: total / self._seen for name, total in sums.items()}
            for output, sums in self._loss_sums.items()
        }
        return Trace(
            tensors=[self._traced(key, gradients[_SAMPLE + key]) for key in self._wiring.entries],
            losses=[loss_probes.traced_loss(key, name, means[key]) for key, name in self._wiring.losses.items()],
            batch_rows=self._seen / (self._accumulator.chunks if self._coupling else 1),
            penalties=self._penalties / self._seen,
            sums_activity=bool(self.adapter.sums_activity),
            shows_masks=not self.adapter.family.is_standalone,
        )

    def _traced(self, key: str, gradient: ndarray) -> TracedTensor:
        wiring, entry = self._wiring, self._wiring.entries[key]
        path, ops = "" if entry is None else entry.path, wiring.op_facts[key]
        traced = self._tallies[key].traced(key, path, wiring.reads[key], key in wiring.outputs, gradient)
        return dataclasses.replace(
            traced, resizes=ops.resizes, hard_sigmoids=ops.hard_sigmoids, is_random=ops.is_random
        )


def positions(shape: tuple[int, ...], rows: int, first_row: int, entries_per_row: int) -> ndarray | None:
    """Which entries to keep; None for all. They depend on a row's number alone, not on how the rows were chunked."""
    size = int(np.prod(shape))
    if shape[:1] != (rows,):
        rows, first_row = 1, 0
    width = size // rows
    if width <= entries_per_row:
        return None
    counts = np.arange(first_row * entries_per_row, (first_row + rows) * entries_per_row, dtype=np.int64) % width
    return np.repeat(np.arange(rows) * width, entries_per_row) + counts * (_STRIDE % width) % width


def sample(array: ndarray, at: ndarray | None) -> ndarray:
    return np.ravel(array) if at is None else np.ravel(array)[at]
