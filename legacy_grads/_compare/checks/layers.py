"""Compares two traces: the forward pass layer by layer, then the target, then the backward pass."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Any

import numpy as np

from ..pairing.layers import owner_of
from ..pairing.models import Matching
from ..records.observation import Observation
from ..records.row import Row
from ..report.contents import Difference
from ..report.public import Report
from . import tolerance
from .tensors import row_of

# An output that cancels keeps this share of its inputs' size as noise.
_CANCELLATION_NOISE = 1e-2
# A difference starts earlier if the error there is this share of its own, and this share of what is allowed.
_EARLIER_SHARE, _ABOVE_NOISE = 0.05, 0.1


class LayerByLayer:
    """All keys and paths are the old side's. `report` is the comparison of the gradients that were asked for."""

    def __init__(
        self,
        old: Observation,
        new: Observation,
        matching: Matching,
        report: Report,
        rtol: float | None,
        atol: float | None,
    ) -> None:
        self._matching = matching
        self._report = report
        self._layers = {layer.path: layer for layer in old.outline.layers or ()}
        self.tensors = {tensor.key: tensor for tensor in old.trace.tensors}
        others = {tensor.key: tensor for tensor in new.trace.tensors}
        self.partners = {
            key: others[other] for key, other in matching.partners(list(self.tensors), list(others)).items()
        }
        self._readers: dict[str, list[str]] = defaultdict(list)
        for key, tensor in self.tensors.items():
            for read in tensor.reads:
                self._readers[read].append(key)
        traced = {tensor.layer for tensor in old.trace.tensors}
        self._weight_rows: dict[str, list[Row]] = defaultdict(list)
        for row in report.rows:
            if row.name in old.weights:
                self._weight_rows[owner_of(row.name, traced)].append(row)
        self._precisions = (old.gradients._precision, new.gradients._precision)
        self._rtol, self._atol = rtol, atol or 0.0
        self._has_masks = any(tensor.is_masked for tensor in (*old.trace.tensors, *new.trace.tensors))
        keys = [key for key in self.tensors if key in self.partners]
        self.forward = {key: self._forward_row(key) for key in keys if self.tensors[key].layer}
        self._reaches = self._what_reaches_a_difference()
        self.backward: dict[str, Row] = {}
        for key in reversed(keys):
            self.backward[key] = self._backward_row(key)

    def _row(self, key: str, old: Any, new: Any, atol: float) -> Row:
        shapes = [tuple(side[key].shape) for side in (self.tensors, self.partners)]
        if old.shape != new.shape or [size for size in shapes[0] if size != 1] != [
            size for size in shapes[1] if size != 1
        ]:
            return Row(key, "other shape", detail=f"rows of {shapes[0]} against {shapes[1]}")
        rtol = (
            tolerance.RTOL[tolerance.coarsest(old.dtype, new.dtype, *self._precisions)]
            if self._rtol is None
            else self._rtol
        )
        row = row_of(key, old, new, rtol, max(self._atol, rtol * atol))
        return dataclasses.replace(row, detail="") if row.status == "differs" else row  # its index is in a sample

    def _forward_row(self, key: str) -> Row:
        old, new = self.tensors[key], self.partners[key]
        values = [old.value, new.value]
        if values[0].shape == values[1].shape:
            ignored = np.isinf(values[0]) & (values[0] == values[1])
            is_read = old.has_gradient | new.has_gradient
            if (
                self._has_masks and is_read.any()
            ):  # each Keras fills masked steps in its own way, and nothing reads them
                ignored |= ~is_read
            values = [np.where(ignored, 0, value).astype(value.dtype) for value in values]
        is_merge = len(old.reads) > 1
        around = min((tolerance.largest(self.tensors[read].value) for read in old.reads), default=0) if is_merge else 0
        return self._row(key, values[0], values[1], _CANCELLATION_NOISE * around)

    def _backward_row(self, key: str) -> Row:
        row = self._row(key, self.tensors[key].gradient, self.partners[key].gradient, 0.0)
        is_inherited = any(reader in self.backward and not self.backward[reader].ok for reader in self._readers[key])
        if row.ok or self._reaches[key] or is_inherited:
            return row
        return dataclasses.replace(row, status="no effect", detail="the gradients that follow from it agree")

    def _what_reaches_a_difference(self) -> dict[str, bool]:
        """A gradient that differs at a kink, or by a constant after a softmax, need not change those that follow."""
        asked = {row.name: row for row in self._report.rows}
        reaches: dict[str, bool] = {}
        for key, tensor in self.tensors.items():
            rows = [*self._weight_rows.get(tensor.layer, ()), *([asked[key]] if key in asked else [])]
            follow = [row for row in rows if row.status != "zero"]
            reaches[key] = any(not row.ok for row in follow) if follow else any(reaches[read] for read in tensor.reads)
        return reaches

    def differs(self, path: str) -> bool:
        """Whether the output differs of this layer or, if it is out of reach, of the one that holds it."""
        return any(key in self.forward and not self.forward[key].ok for key in self.keys_of(path))

    def draws_random_numbers(self, path: str) -> bool:
        found = [key for key, row in self.forward.items() if self.tensors[key].layer == path and not row.ok]
        return any(self.tensors[key].is_random and self._layers[path].is_users for key in found)

    def keys_of(self, path: str) -> list[str]:
        holder = owner_of(path + "/", {tensor.layer for tensor in self.tensors.values()})
        return [key for key, tensor in self.tensors.items() if tensor.layer == holder]

    def after(self, key: str) -> set[str]:
        found = set(self._readers[key])
        for later, tensor in self.tensors.items():
            if found.intersection(tensor.reads):
                found.add(later)
        return found

    def first_difference(self) -> Difference | None:
        """None if the traces do not show where the gradients part."""
        for key, row in self.forward.items():
            if not row.ok:
                return Difference(self.tensors[self._onset(key)].layer, "forward")
        target = self._report.target
        if target is not None and not target.ok:
            return Difference(target.name, "forward")
        # A layer's weights get their gradient once all its calls have had theirs.
        earliest = {tensor.layer: key for key, tensor in reversed(list(self.tensors.items()))}
        holders = {owner_of(path, self._layers) for path in earliest if path}
        for key, tensor in reversed(list(self.tensors.items())):
            if key in self.backward and not self.backward[key].ok:
                return Difference(self._sender(key), "backward")
            if key == earliest[tensor.layer] and tensor.layer not in holders and self._weights_differ(tensor.layer):
                return Difference(tensor.layer, "backward")
        return None

    def _onset(self, key: str) -> str:
        """A small difference may pass the tolerance only after later layers have enlarged it."""
        while True:
            floor = max(_EARLIER_SHARE * self.forward[key].error, _ABOVE_NOISE * self.forward[key].allowed)
            earlier = [
                read for read in self.tensors[key].reads if read in self.forward and self.forward[read].error > floor
            ]
            if not earlier:
                return key
            key = max(earlier, key=lambda read: self.forward[read].error)

    def _weights_differ(self, path: str) -> bool:
        return any(not row.ok for row in self._weight_rows.get(path, ()))

    def _sender(self, key: str) -> str:
        """What sent back a gradient that differs. Of several readers, the one that is most in doubt."""
        keys = list(self._readers[key])
        if any(reader in self.backward and self.backward[reader].status == "no effect" for reader in keys):
            # It came from a kink further on. The fault lies between here and the weights that differ.
            earlier = [key]
            for each in earlier:
                if self.tensors[each].layer and not self._weights_differ(self.tensors[each].layer):
                    keys.append(each)
                    earlier += [read for read in self.tensors[each].reads if read not in earlier]
        readers = [self.tensors[each].layer for each in keys]

        def doubt(path: str) -> tuple[bool, ...]:
            layer = self._layers[path]
            return self._weights_differ(path), bool(self._matching.differing_settings(path)), layer.is_users

        suspect = max(readers, key=doubt, default=None)
        if suspect is None or (self.tensors[key].is_output and not any(doubt(suspect))):
            return self._report.target.name if self._report.target else "loss"
        return suspect
