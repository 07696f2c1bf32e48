"""Works through one call's data, chunk by chunk."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from typing import Any

import numpy as np

from .._keras import state
from .._keras.adapter import Adapter
from .._keras.layer_facts import coarsest_precision, may_depend_on_training, may_take_batch_statistics
from .._tensorflow.core import is_out_of_memory
from .._values import nest
from .._values.batch import Batch
from .._values.framework_types import Data
from .._values.gradients import Gradients
from ..errors import DataError, RequestError
from . import per_example, saturation, streams
from .accumulate import Accumulator, unscaled
from .arrays import Shaper, chunk_of, rows_of
from .backends.interface import ChunkResult, FlatProgram, Layout, Program
from .backends.rows import RowByRow
from .class_weights import with_class_weights
from .data_rules import DataWatch
from .plans import PassPlan
from .programs import Programs
from .progress import Progress
from .request import DataArguments, Request
from .results import SOFTMAX_NOTE, finished
from .shortcut import OneChunkCall

_FIRST_LOSS_SCALE = 2.0**15


class DataPass:
    def __init__(
        self, adapter: Adapter, request: Request, data: DataArguments, progress: Progress, has_labels: bool
    ) -> None:
        self.adapter = adapter
        self.one_chunk_call: OneChunkCall | None = None  # set if a shortcut could repeat the call
        self._request = request
        self._data = data
        self._progress = progress
        self._is_loss = request.is_loss(has_labels)
        if not self._is_loss and (data.sample_weight is not None or data.class_weight is not None):
            raise RequestError(
                "Sample and class weights belong to a loss, but the target is an output. Leave them out."
            )
        self._shaper = Shaper(adapter)
        self._programs = Programs(adapter, request, self._is_loss)
        self._runtime = adapter.runtime(self._programs.backend)
        self._precision = coarsest_precision(adapter.tree)
        self._training = request.training if may_depend_on_training(adapter.tree) else None
        self._fixed = None if request.per_example else self._shaper.fixed_rows()
        self._is_stream = streams.is_stream(data.x)
        self._batch_count = streams.length(data.x, data.steps) if self._is_stream else None
        self._accumulator = Accumulator()
        self._seeds = state.SeedFork()
        self._rows = self._batches = 0
        self._coupling: str | None = None
        self._data_watch = DataWatch()
        self._together = Programs(adapter, dataclasses.replace(request, per_example=False), self._is_loss)
        self._is_softmax = True
        self._saturated: list[np.ndarray] = []  # by chunk and row
        self._is_random = self._is_checked = False  # by `_require_separate`

    def add(self, x: Data, y: Data, weights: Data) -> None:
        batch = self._shaper.batch(x, y, weights) if self._is_loss else self._shaper.batch(x)
        batch = with_class_weights(batch, self._data.class_weight, self.adapter)
        rows = rows_of(batch)
        if self._is_loss and self._precision == "float16":
            batch = batch._replace(scale=np.float32(_FIRST_LOSS_SCALE))
        batch = batch._replace(index=self._index(rows))
        spec = self._shaper.spec(batch)
        plan = self._programs.plan(spec)
        self._data_watch.add(plan.data_rules, batch)
        if self._request.per_example and self._data_watch.coupling:
            raise RequestError(
                f"No row has a gradient of its own, because {self._data_watch.coupling} couples the rows. "
                f"{self._data_watch.fix}, or leave out per_example."
            )
        self._coupling = plan.coupling or self._data_watch.coupling
        if self._request.per_example and not self._rows:
            self._accumulator = per_example.RowAccumulator(plan.is_summed)
        replicas = self.adapter.replicas
        self._require_alike(rows, self._is_loss, self._request.training, self._request.per_example, *self._data[4:])
        with replicas.statistics_pooled() if replicas and self.adapter.graph is None else contextlib.nullcontext():
            self._work_through(batch, spec, plan)
        self._rows += rows
        self._batches += 1

    def _require_alike(self, *call: object) -> None:
        """Workers exchange their results in eager mode, and would wait for one that takes other rounds."""
        if self.adapter.replicas is not None and self.adapter.graph is None:
            self.adapter.replicas.require_alike(*call)

    def _work_through(self, batch: Batch, spec: Batch, plan: PassPlan) -> None:
        """In rounds, with a chunk for each replica."""
        rows, size = rows_of(batch), self._chunk_rows(batch, spec, plan)
        if self._data.steps is not None and not self._is_stream:
            rows = min(rows, self._data.steps * size)
        width = self.adapter.replicas.count if self.adapter.replicas else 1
        is_divisible = self._fixed is None and (self._coupling is None or self._request.per_example)
        if is_divisible and self._data.batch_size is not None:
            size = -(-size // width)  # as in `fit`, the replicas share a batch
        start = 0
        while start < rows:
            if is_divisible:
                size = min(size, plan.most_rows or size)
            step = min(size, -(-(rows - start) // width)) if is_divisible else size
            starts = range(start, rows, step)[:width]
            chunks = [chunk_of(batch, spec, at, min(at + step, rows)) for at in starts]
            try:
                found = self._round(plan, spec, chunks, in_chunks=self._is_stream or step < rows)
            except Exception as error:
                is_alone = self.adapter.replicas is None or self.adapter.replicas.workers == 1
                if not (is_out_of_memory(error) and is_divisible and is_alone and step > 1):
                    raise
                plan.most_rows = -(-step // 2)
                continue
            for outcome, layout in found:
                self._accumulator.add(outcome, layout)
                self._saturated += [np.ravel(outcome.probes.get("saturated", ()))]
            start = min(starts[-1] + step, rows)
            if self._is_stream:
                self._progress.report(self._batches + start / rows, self._batch_count, "batches")
            elif start < rows:
                self._progress.report(start, rows, "rows")
        if self._accumulator.chunks == 1 and not self._is_stream:
            self._note_done(plan, spec, rows, size if is_divisible or self._data.batch_size else sys.maxsize)

    def _chunk_rows(self, batch: Batch, spec: Batch, plan: PassPlan) -> int:
        rows, asked = rows_of(batch), self._data.batch_size
        if self._fixed is not None:
            if rows % self._fixed or asked not in (None, self._fixed):
                raise DataError(
                    f"The model was built for batches of exactly {self._fixed} rows, but got {rows} rows"
                    + (f" and batch_size={asked}" if asked else "")
                    + f". Pass a multiple of {self._fixed} rows, and leave batch_size out."
                )
            return self._fixed
        if asked is None and self._coupling and not self._request.per_example:
            return rows
        return int(asked or plan.footprint.chunk_rows(batch, spec, per_example=self._request.per_example))

    def _round(
        self, plan: PassPlan, spec: Batch, chunks: list[Batch], *, in_chunks: bool
    ) -> list[tuple[ChunkResult, Layout]]:
        fixed = self._fixed is not None
        programs = [
            self._programs.program(plan, spec, rows_of(each), fixed=fixed, in_chunks=in_chunks) for each in chunks
        ]
        if len(chunks) > 1 and isinstance(programs[0], RowByRow):
            with self._seeds_of(programs[0]):
                programs[0].settle(chunks[0])
        with self._seeds_of(self._programs.on_replicas(plan, programs) or programs[0]):
            found = self._programs.outcomes(plan, programs, chunks)
            found = [self._checked(program, chunk, *each) for program, chunk, each in zip(programs, chunks, found)]
        if self._request.per_example and plan.coupling:
            for chunk, each in zip(chunks, found):
                self._require_separate(spec, chunk, *each)
        return found

    def _seeds_of(self, program: Program) -> contextlib.AbstractContextManager[None]:
        return self._seeds.used(getattr(program, "seeds", ()))

    def _checked(
        self, program: Program, chunk: Batch, outcome: ChunkResult, layout: Layout
    ) -> tuple[ChunkResult, Layout]:
        while chunk.scale is not None and chunk.scale > 1 and not _is_finite(outcome):
            chunk = chunk._replace(scale=np.asarray(chunk.scale / 8, np.float32))
            outcome, layout = program(chunk)
        self._is_softmax &= bool(np.all(outcome.probes.get("is_softmax", False)))
        if chunk.index is not None:
            width = int(np.max(outcome.probes["width"]))
            for index in chunk.index[(chunk.index >= width) | (chunk.index < -width)][:1]:
                raise RequestError(
                    f"The index {index} is out of range: the output has {width} classes. Use 0 to {width - 1}."
                )
        return unscaled(outcome, 1.0 if chunk.scale is None else float(chunk.scale)), layout

    def _require_separate(self, spec: Batch, chunk: Batch, rows: ChunkResult, layout: Layout) -> None:
        """Raises if the user's own code mixes the rows, which only running them together too can show."""
        if self._is_random or rows_of(chunk) == 1:
            return
        self._is_checked = True
        programs = self._together
        fixed = self._shaper.fixed_rows() is not None
        program = programs.program(programs.plan(spec), spec, rows_of(chunk), fixed=fixed, in_chunks=False)
        with self._seeds_of(program):
            together, _ = self._checked(program, chunk, *program(chunk))
            if per_example.add_up(rows, layout, together, self._precision):
                return
            again, _ = self._checked(program, chunk, *program(chunk))
        self._is_random = per_example.differ(together, again)
        if not self._is_random or (self._request.training and may_take_batch_statistics(self.adapter.tree)):
            raise RequestError(
                f"No row has a gradient of its own: run alone, the rows do not add up to their batch. They are "
                f"mixed by {self._coupling}, or by what follows it, as by batch normalisation in training. "
                "Leave out per_example, or make one call for each row."
            )

    def _note_done(self, plan: PassPlan, spec: Batch, rows: int, most_rows: int) -> None:
        is_half = "float16" in (self.adapter.family.api.backend.floatx(), *(each.dtype for each in nest.leaves(spec)))
        if self._request.per_example or self._precision or is_half or self.adapter.replicas:
            return
        program = self._programs.program(plan, spec, rows, fixed=self._fixed is not None, in_chunks=False)
        if isinstance(program, FlatProgram):
            is_exact = self._fixed is not None or plan.needs_fixed_rows
            allowed = range(rows, rows + 1) if is_exact else range(1, min(most_rows, sys.maxsize - 1) + 1)
            self.one_chunk_call = OneChunkCall(program, spec, allowed, self._is_loss, self._runtime, self._training)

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

    def result(self) -> Gradients:
        if self._is_stream:
            self._require_alike("no more batches")
        return self._finished(self._accumulator.result())

    def _finished(self, result: tuple[float, dict[str, np.ndarray], Layout]) -> Gradients:
        if isinstance(self._request.index, tuple) and len(self._request.index) != self._rows:
            raise self._index_count_error(self._rows)
        notes = []
        is_unchecked = self._request.per_example and self._coupling and self._rows > 1 and not self._is_checked
        if self._is_random or is_unchecked:
            why = "The pass is random" if self._is_random else "No batch has two rows"
            notes.append(f"Each row was run alone. {why}, so whether {self._coupling} couples rows was not checked.")
        if self._coupling and self._accumulator.chunks > 1 and not self._request.per_example:
            how = "mean, weighted by rows," if self._is_loss else "sum"
            notes.append(
                f"The result is the {how} over {self._accumulator.chunks} batches. It may differ from that of one "
                f"batch, because {self._coupling} may couple the rows."
            )
        if self._is_softmax:
            notes.append(SOFTMAX_NOTE)
        else:
            notes += saturation.notes(np.concatenate(self._saturated), *result[1:])
        of = "loss" if self._is_loss else "output"
        return finished(
            result, self._runtime, of, notes, self._precision, self._accumulator.source_values(), self._training
        )


def _is_finite(outcome: ChunkResult) -> bool:
    """Where a share is zero, Keras has divided by zero, and the gradient is not used."""
    for term, found in zip(outcome.terms, outcome.gradients):
        counted = np.all(term.shares, axis=0)
        if not all(np.isfinite(np.asarray(array)[counted]).all() for array in found.values()):
            return False
    return True
