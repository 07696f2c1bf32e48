"""One gradient call, from the user's data to the result."""

from __future__ import annotations

import contextlib
import itertools
from typing import Any, Callable, Iterator, Mapping, NamedTuple, TypeVar

import numpy as np

from .._backends.in_function import Traced
from .._backends.interface import Layout, Outcome, Program
from .._compat import state
from .._compat.adapter import Adapter
from .._compat.detect import adapted
from .._compat.layer_facts import coarsest_precision
from .._values import nest
from .._values.batch import Batch
from .._values.gradients import Gradients
from ..errors import DataError, RequestError
from . import streams
from .accumulate import Accumulator, unscaled
from .arrays import Shaper, chunk_of, rows_of
from .class_weights import with_class_weights
from .programs import Programs
from .request import Request, require_count
from .results import failures_explained, finished

_INPUT_VALUES_PER_CHUNK = 2**19
_FIRST_LOSS_SCALE = 2.0**15
_Kind = TypeVar("_Kind", bound="Evaluation")


class Data(NamedTuple):
    x: Any
    y: Any = None
    sample_weight: Any = None
    class_weight: Mapping[Any, Any] | None = None
    batch_size: int | None = None
    steps: int | None = None

    @classmethod
    def of_arguments(cls, arguments: Mapping[str, Any]) -> Data:
        return cls(*map(arguments.get, cls._fields))


def evaluate(model: Any, request: Request, data: Data) -> Gradients:
    with evaluated(Evaluation, model, request, data) as evaluation:
        return evaluation.result()


@contextlib.contextmanager
def evaluated(kind: Callable[..., _Kind], model: Any, request: Request, data: Data) -> Iterator[_Kind]:
    """An evaluation of that kind, which has been given all the data."""
    with contextlib.ExitStack() as stack:
        raw = stack.enter_context(raw_batches(data))
        stack.enter_context(failures_explained("The model"))
        first = next(raw)
        build(model, first[0])
        evaluation = kind(stack.enter_context(adapted(model)), request, data, stack, first[1] is not None)
        for batch in itertools.chain([first], raw):
            evaluation.add(*batch)
        yield evaluation


@contextlib.contextmanager
def raw_batches(data: Data) -> Iterator[Iterator[tuple[Any, Any, Any]]]:
    require_count("batch_size", data.batch_size)
    require_count("steps", data.steps)
    if not streams.is_stream(data.x):
        if data.steps is not None and data.batch_size is None:
            raise RequestError("`steps` counts batches, but x is not batched. Add batch_size=, or leave `steps` out.")
        yield iter([(data.x, data.y, data.sample_weight)])
        return
    if data.y is not None or data.sample_weight is not None:
        raise DataError("x comes in batches, so y and sample_weight must come with it. Yield (x, y, sample_weight).")
    yield _drawing_apart(streams.batches(data.x, data.steps))


def _drawing_apart(batches: Iterator[Any]) -> Iterator[Any]:
    """Data that shuffles or augments draws from a fork of the random streams, which training will not notice."""
    fork = state.host_seeds()
    while True:
        with state.host_seeds_preserved():
            state.set_host_seeds(fork)
            batch = next(batches, None)
            fork = state.host_seeds()
        if batch is None:
            return
        yield batch


def build(model: Any, x: Any) -> None:
    """Gives a model that was never called its weights."""
    with adapted(model) as adapter:
        if not adapter.is_built():
            adapter.tree.require_one_keras()
            shaper = Shaper(adapter)
            batch = shaper.batch(x)
            adapter.build(chunk_of(batch, shaper.spec(batch), 0, _chunk_rows(batch)).x)


def _chunk_rows(batch: Batch) -> int:
    values_per_row = sum(int(np.prod(array.shape[1:])) for array in nest.leaves(batch.x))
    return int(np.clip(2 ** int(np.log2(max(_INPUT_VALUES_PER_CHUNK // max(values_per_row, 1), 1))), 8, 1024))


class Evaluation:
    def __init__(
        self, adapter: Adapter, request: Request, data: Data, stack: contextlib.ExitStack, has_labels: bool
    ) -> None:
        self._adapter = adapter
        self._request = request
        self._data = data
        self._stack = stack
        self._is_loss = request.is_loss(has_labels)
        if not self._is_loss and (data.sample_weight is not None or data.class_weight is not None):
            raise RequestError(
                "Sample and class weights belong to a loss, but the target is an output. Leave them out."
            )
        self._shaper = Shaper(adapter)
        self._programs = Programs(adapter, request, self._is_loss)
        self._precision = coarsest_precision(adapter.tree)
        self._accumulator = Accumulator()
        self._rows = 0
        self._coupling: str | None = None
        self._is_softmax = True
        self._guarded: set[int] = set()

    def add(self, x: Any, y: Any, weights: Any) -> None:
        batch = self._shaper.batch(x, y, weights) if self._is_loss else self._shaper.batch(x)
        batch = with_class_weights(batch, self._data.class_weight, self._adapter)
        rows = rows_of(batch)
        if self._is_loss and self._precision == "float16":
            batch = batch._replace(scale=np.float32(_FIRST_LOSS_SCALE))
        batch = batch._replace(index=self._index(rows))
        spec = self._shaper.spec(batch)
        plan = self._programs.plan(spec)
        self._coupling = plan.coupling
        fixed = self._shaper.fixed_rows()
        size = self._data.batch_size or (rows if plan.coupling else _chunk_rows(batch))
        if fixed is not None:
            size = self._fixed_size(fixed, rows)
        is_stream = streams.is_stream(self._data.x)
        starts = range(0, rows, size)[: None if is_stream else self._data.steps]
        for start in starts:
            chunk = chunk_of(batch, spec, start, start + size)
            program = self._programs.program(
                plan, spec, rows_of(chunk), fixed=fixed is not None, in_chunks=is_stream or len(starts) > 1
            )
            self._accumulator.add(*self._run(program, chunk))
        self._rows += rows

    def _fixed_size(self, fixed: int, rows: int) -> int:
        if rows % fixed or self._data.batch_size not in (None, fixed):
            raise DataError(
                f"The model was built for batches of exactly {fixed} rows, but got {rows} rows"
                + (f" and batch_size={self._data.batch_size}" if self._data.batch_size else "")
                + f". Pass a multiple of {fixed} rows, and leave batch_size out."
            )
        return fixed

    def _index(self, rows: int) -> Any:
        index = self._request.index
        if index is None:
            return None
        if isinstance(index, int):
            return np.full(rows, index)
        if len(index) < self._rows + rows:
            raise self._index_count_error(self._rows + rows)
        return np.array(index[self._rows : self._rows + rows])

    def _index_count_error(self, rows: int) -> DataError:
        return DataError(
            f"lg.output got {len(self._request.index)} indices, but the data has {rows} rows. "
            "Pass one int, or one for each row."
        )

    def _run(self, program: Program, chunk: Batch) -> tuple[Outcome, Layout]:
        if isinstance(program, Traced) and id(program) not in self._guarded:
            self._guarded.add(id(program))
            self._stack.enter_context(state.variables_preserved(program.seeds))
        outcome, layout = program(chunk)
        while chunk.scale is not None and chunk.scale > 1 and not _is_finite(outcome):
            chunk = chunk._replace(scale=np.asarray(chunk.scale / 8, np.float32))
            outcome, layout = program(chunk)
        self._is_softmax &= bool(outcome.probes.get("is_softmax", False))
        if chunk.index is not None:
            width = int(outcome.probes["width"])
            for index in chunk.index[(chunk.index >= width) | (chunk.index < -width)][:1]:
                raise RequestError(
                    f"The index {index} is out of range: the output has {width} classes. Use 0 to {width - 1}."
                )
        return unscaled(outcome, 1.0 if chunk.scale is None else float(chunk.scale)), layout

    def result(self) -> Gradients:
        if isinstance(self._request.index, tuple) and len(self._request.index) != self._rows:
            raise self._index_count_error(self._rows)
        notes = []
        if self._coupling and self._accumulator.chunks > 1:
            how = "mean, weighted by rows," if self._is_loss else "sum"
            notes.append(
                f"The result is the {how} over {self._accumulator.chunks} batches. It may differ from that of one "
                f"batch, because {self._coupling} may couple the rows."
            )
        if self._is_softmax:
            notes.append(SOFTMAX_NOTE)
        runtime = self._adapter.runtime(self._programs.backend)
        return finished(self._accumulator, runtime, "loss" if self._is_loss else "output", notes, self._precision)


SOFTMAX_NOTE = (
    "A whole softmax sums to a constant, so its gradient is only rounding noise. "
    "Pick a class by its index: of=lg.output(3)."
)


def _is_finite(outcome: Outcome) -> bool:
    counted = (found for term, found in zip(outcome.terms, outcome.gradients) if all(term.shares))
    return all(np.isfinite(array).all() for found in counted for array in found.values())
