"""Keeps a bounded sample of each layer's output and its gradient, and measures the rules of each loss."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Sequence

import numpy as np

from ..._compare.records.models import Trace, TracedTensor
from ..._engine.arrays import rows_of
from ..._engine.loss_target import LossTarget
from ..._keras import private
from ..._keras.adapter import Adapter
from ..._keras.layer_facts import coarsest_precision
from ..._values.batch import Batch
from ..tensorflow.probes import loss_probes
from ..tensorflow.probes.trace import Tally, positions, sample
from .forward import Pass
from .weights import plain


class Tracer:
    def __init__(self, adapter: Adapter, entries_per_row: int) -> None:
        self._adapter = adapter
        self._entries_per_row = entries_per_row
        self._rows = self._batches = 0
        self._penalties = 0.0
        self._tallies: dict[str, Tally] = defaultdict(Tally)
        self._slopes: dict[str, list[np.ndarray]] = defaultdict(list)
        self._names: dict[str, str | None] = {}  # of each output's loss
        self._sums: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def add(self, one: Pass, target: LossTarget | None, spec: Batch) -> None:
        if not self._entries_per_row:
            return
        self._last, rows, found = one, rows_of(one.batch), one.found
        for key, slope in one.slopes.items():
            value, mask, entry = plain(found["values"][key]), found["masks"][key], one.entries[key]
            value = value.astype(np.float32) if value.dtype.itemsize < 4 else value
            tally, at = self._tallies[key], positions(value.shape, rows, self._rows, self._entries_per_row)
            layer: Any = entry and entry.layer
            beta = (
                None if not hasattr(layer, "moving_mean") else np.zeros(1) if layer.beta is None else plain(layer.beta)
            )
            regularizer = getattr(layer, "activity_regularizer", None)
            activity = 0.0 if regularizer is None else float(plain(regularizer(found["values"][key])))
            is_half = coarsest_precision(self._adapter.tree) is not None
            tally.note(value, None if mask is None else plain(mask), rows, activity, layer, beta, is_half)
            has_gradient = np.any(slope != 0, axis=-1, keepdims=True) if value.ndim > 2 else True
            tally.values.append(sample(value, at))
            tally.has_gradient.append(sample(np.broadcast_to(has_gradient, value.shape), at))
            self._slopes[key].append(sample(slope.astype(value.dtype), at))
        one.flat_outputs, one.masks = found["outputs"], found["output masks"]
        for part, y, weights in target.scored_outputs(one, one.batch, spec) if target else ():
            output, mask = one.flat_outputs[part.position], one.masks[part.position]
            probes, self._names[part.name] = loss_probes.probes_of(
                self._adapter, part, private.with_mask(output, mask), y, weights, mask
            )
            for name, probe in probes.items():
                self._sums[part.name][name] += rows * float(plain(probe))
        self._penalties += rows * float(plain(found["penalties"]))
        self._rows, self._batches = self._rows + rows, self._batches + 1

    def trace(self, shares: Sequence[float]) -> Trace:
        """`shares` say how much each batch counts."""
        if not self._rows:
            return Trace()
        means = {name: {key: total / self._rows for key, total in sums.items()} for name, sums in self._sums.items()}
        return Trace(
            tensors=[self._traced(key, shares) for key in self._slopes],
            losses=[loss_probes.traced_loss(output, name, means[output]) for output, name in self._names.items()],
            batch_rows=self._rows / self._batches,
            penalties=self._penalties / self._rows,
            sums_activity=bool(self._adapter.sums_activity),
        )

    def _traced(self, key: str, shares: Sequence[float]) -> TracedTensor:
        one, entry = self._last, self._last.entries[key]
        gradient = np.concatenate([share * slope for share, slope in zip(shares, self._slopes[key])])
        return self._tallies[key].traced(
            key, entry.path if entry else "", one.reads[key], key in one.output_keys, gradient
        )
