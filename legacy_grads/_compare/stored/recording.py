"""The old side's training in a file, one step to a member. The old stack is not needed again."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import os
from typing import Any, Callable, Iterator, Sequence

import numpy as np
from numpy import ndarray

from ..._values import codec, files
from ..._values.selectors import Selector
from ...errors import Error, FileError, ModelError
from ..records.sparse_rows import SparseRows
from ..records.steps import Remarks, Step, Tensor, Thinned
from ..rounding import by_nudges
from ..sides import Launcher, OldModel, OldRun, Spreads
from . import snapshot, thinning

FORMAT = "legacy-grads training"
_VERSION = 2
_MOST_MODELS = 4


def write(
    launcher: Launcher, steps: int, path: files.Path, spec: str, args: Sequence[str], stack: str | None
) -> tuple[int, Remarks]:
    """Returns how many steps the old side took, and its remarks. The last three arguments say what is recorded."""
    manifest: dict[str, Any] = {"format": FORMAT, "version": _VERSION, "spec": spec, "args": list(args), "stack": stack}
    with files.stored_in_parts(path, manifest) as add_array:

        def add(key: str, value: object) -> None:
            add_array(key, np.frombuffer(codec.to_bytes(value), np.uint8))

        count, unmeasured = 0, []
        models: dict[str, int] = {}  # the step at which each first trained, by the weights that it trains
        with launcher.old_side(thins=True) as (old, _):
            while count < steps:
                launcher.options.progress(f"Recording step {count + 1} of {steps}")
                step = old.next_step()
                if step is None:
                    break
                count += 1
                _require_finite(step)
                add(f"step_{count}", step)
                if _model_of(step) not in models and len(models) < _MOST_MODELS:
                    models[_model_of(step)] = count
                    old.keep_model(count)
                measures = old.measures(step)
                if measures:
                    add(f"spreads_{count}", [measure() for measure in measures])
                else:
                    unmeasured.append(count)
            remarks = old.remarks()
            for model, number in list(models.items()):
                content = _snapshot_of(old, number, has_ended=count < steps)
                if content is None:
                    del models[model]
                else:
                    add(f"model_{number}", content)
        spreads = by_nudges.from_other_runs(launcher, unmeasured[-1], thins=True) if unmeasured else []
        for number in unmeasured:
            add(f"spreads_{number}", spreads[number - 1 : number])
        remarks = dataclasses.replace(remarks, notes=[*launcher.notes, *remarks.notes])
        add("run", {"remarks": remarks, "data": launcher.data, "models": models})
        manifest.update(steps=count, has_ended=count < steps)
    return count, remarks


def _model_of(step: Step) -> str:
    return " ".join(sorted(step.gradients))


def _snapshot_of(old: OldRun, number: int, has_ended: bool) -> dict[str, Any] | None:
    """Of the model of that step, with its weights as they are now; None if it cannot be compared layer by layer.

    A large model's weights are left out. A side that has followed the recording to its last step has them.
    """
    with contextlib.suppress(Error):
        model = old.as_old_model(number, snapshot.ENTRIES_PER_TENSOR)
        if model is not None and sum(value.size for value in model.weights.values()) <= thinning.WHOLE_STEP:
            return snapshot.content_of(model)
        if model is not None and not has_ended:
            small = tuple(key for key in model.outline.trainable if model.weights[key].size <= thinning.SAMPLE)
            model.ask_for(Selector("weights", small))
            shapes = {key: (value.shape, value.dtype.name) for key, value in model.weights.items()}
            return {**snapshot.content_of(model, with_second_look=False), "weights": None, "shapes": shapes}
    return None


def _require_finite(step: Step) -> None:
    arrays = [_numbers_in(value) for value in step.after.values()]
    if not all(map(math.isfinite, step.losses)) or not all(np.isfinite(each).all() for each in arrays):
        raise ModelError(
            f"At step {step.number} the loss or a weight is NaN or infinite, which never agrees with anything. "
            "Record fewer steps, or a run that gives finite numbers."
        )


def _numbers_in(tensor: Tensor) -> ndarray:
    if isinstance(tensor, Thinned):
        return tensor.sample
    return tensor.values if isinstance(tensor, SparseRows) else tensor


class Recording:
    """It answers as a running old side does."""

    def __init__(self, path: files.Path) -> None:
        self._steps = 0
        self._path = path
        self._read_member: Callable[[str], ndarray] = functools.partial(files.read_member, path)
        manifest, _ = files.read_stored(path, FORMAT, _VERSION, limited=True, whole=False)
        try:
            self.spec, self.args, self.stack = str(manifest["spec"]), list(manifest["args"]), manifest["stack"]
            self.length, self.is_whole = int(manifest["steps"]), bool(manifest["has_ended"])
            run = self._read("run")
            self._remarks, self.data, self._models = run["remarks"], run["data"], run.get("models", {})
        except (KeyError, TypeError, ValueError) as error:
            raise self._damaged(error) from error

    @contextlib.contextmanager
    def rewound(self) -> Iterator[Recording]:
        """For one run through its steps, during which the file stays open."""
        self._steps = 0
        with files.opened(self._path) as self._read_member:
            yield self
        self._read_member = functools.partial(files.read_member, self._path)

    def next_step(self) -> Step | None:
        if self._steps == self.length:
            return None
        self._steps += 1
        return self._read(f"step_{self._steps}")

    def measures(self, step: Step) -> Sequence[Callable[[], Spreads]]:
        return [spreads.copy for spreads in self._read(f"spreads_{step.number}")] or [dict]

    def keep_model(self, number: int) -> None:
        pass

    def as_old_model(self, number: int, entries_per_tensor: int) -> OldModel | None:
        stored_at = self._models.get(_model_of(self._read(f"step_{number}")))
        if stored_at is None:
            return None
        model = snapshot.Snapshot(self._read(f"model_{stored_at}"))
        return model if model.has_weights or self._steps == self.length else None

    def remarks(self) -> Remarks:
        return self._remarks

    def counter_is_raised_first(self) -> bool | None:
        """The order that standalone Keras's optimizers took; None if they took both, or none reads its counter."""
        orders = set(self._read(f"step_{self.length}").raised_first.values())
        return orders.pop() if len(orders) == 1 else None

    def _read(self, key: str) -> Any:
        content = self._read_member(key).tobytes()
        try:
            return codec.from_bytes(content)
        except Exception as error:  # zipfile, json and NumPy each raise their own kinds
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> FileError:
        return FileError(f"{os.fspath(self._path)!r} is damaged ({error!r}). Record it again.")
