"""The old side's training in a file, one step to a member. The old stack is not needed again."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
from typing import Any, Callable, Iterator, Sequence

import numpy as np
from numpy import ndarray

from ..._values import codec, files
from ..._values.selectors import Selector
from ...errors import Error, FileError, ModelError
from ..course import Course, is_finite
from ..records.steps import Remarks, Step
from ..rounding import by_nudges
from ..sides import Launcher, OldModel, OldRun, Spreads
from . import snapshot, thinning

FORMAT = "legacy-grads training"
_VERSION = 3
_MOST_MODELS = 4


def write(
    launcher: Launcher, steps: int | None, path: files.Path, spec: str, args: Sequence[str], stack: str | None
) -> tuple[int, Remarks]:
    """Returns how many steps the old side took, and its remarks. The last three arguments say what is recorded."""
    manifest: dict[str, Any] = {"format": FORMAT, "version": _VERSION, "spec": spec, "args": list(args), "stack": stack}
    with files.stored_in_parts(path, manifest) as add_array:

        def add(key: str, value: object) -> None:
            add_array(key, np.frombuffer(codec.to_bytes(value), np.uint8))

        count, unmeasured = 0, []
        models: dict[str, int] = {}  # the step at which each first trained, by the weights that it trains
        course, exact = Course(steps, launcher.options.progress), 0
        with launcher.old_side(thins=True) as (old, _):
            for step in course.along(old):
                if step.is_ending:
                    add("ending", step)
                    break
                count += 1
                exact += exact == count - 1 and not step.skipped
                if not is_finite(step):
                    raise ModelError(
                        f"At step {step.number} the loss or a weight is NaN or infinite, which never agrees with "
                        "anything. Record fewer steps, or a run that gives finite numbers."
                    )
                add(f"step_{count}", step)
                if _model_of(step) not in models and len(models) < _MOST_MODELS:
                    models[_model_of(step)] = count
                    old.keep_model(count)
                measures = old.measures(step)[: len(by_nudges.NUDGES)]
                if measures:
                    add(f"spreads_{count}", [measure() for measure in measures])
                else:
                    unmeasured.append(count)
            remarks = old.remarks()
            for model, number in list(models.items()):
                content = _snapshot_of(old, number, has_ended=course.has_ended)
                if content is None:
                    del models[model]
                else:
                    add(f"model_{number}", content)
        spreads = by_nudges.from_other_runs(launcher, unmeasured[-1], thins=True) if unmeasured else []
        for number in unmeasured:
            add(f"spreads_{number}", spreads[number - 1 : number])
        remarks = dataclasses.replace(remarks, notes=[*launcher.notes, *remarks.notes])
        if course.stop:
            remarks.unreached.insert(0, f"the rest of the program, since {course.stop}")
        add("run", {"remarks": remarks, "data": launcher.data, "models": models})
        manifest.update(steps=count, has_ended=course.has_ended, shortens=steps is None, exact_steps=exact)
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


class Recording:
    """It answers as a running old side does."""

    def __init__(self, path: files.Path) -> None:
        self._steps = 0
        self._path = path
        self._read_member: Callable[[str], ndarray] = functools.partial(files.read_member, path)
        manifest, _ = files.read_stored(path, FORMAT, _VERSION, limited=True, whole=False)
        try:
            self.spec, self.args, self.stack = str(manifest["spec"]), list(manifest["args"]), manifest["stack"]
            self.length, self.has_ended = int(manifest["steps"]), bool(manifest["has_ended"])
            self.shortens = bool(manifest.get("shortens"))  # whether it was made without a number of steps
            self.exact_steps = int(manifest.get("exact_steps", self.length))  # before the first that was skipped
            self.orders_sets = manifest["version"] >= 3
            self._has_ending = self.has_ended and manifest["version"] >= 3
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
        self._steps += 1
        if self._steps <= self.length:
            return self._read(f"step_{self._steps}")
        return self._read("ending") if self._has_ending and self._steps == self.length + 1 else None

    def measures(self, step: Step) -> Sequence[Callable[[], Spreads]]:
        return [spreads.copy for spreads in self._read(f"spreads_{step.number}")] or [dict]

    def keep_model(self, number: int) -> None:
        pass

    def as_old_model(self, number: int, entries_per_tensor: int) -> OldModel | None:
        stored_at = self._models.get(_model_of(self._read(f"step_{number}")))
        if stored_at is None:
            return None
        model = snapshot.Snapshot(self._read(f"model_{stored_at}"))
        return model if model.has_weights or self._steps >= self.length else None

    def holds(self, steps: int) -> bool:
        """Whether it has the program's first so many steps, or all that there are."""
        return steps <= self.exact_steps or (
            self.has_ended and self.exact_steps == self.length and not self._skips_last()
        )

    def _skips_last(self) -> bool:
        return self._has_ending and bool(self._read("ending").skipped)

    def remarks(self) -> Remarks:
        return self._remarks

    def counter_is_raised_first(self) -> bool | None:
        last: Step = self._read(f"step_{self.length}")
        return last.counter_is_raised_first

    def _read(self, key: str) -> Any:
        content = self._read_member(key).tobytes()
        try:
            return codec.from_bytes(content)
        except Exception as error:  # zipfile, json and NumPy each raise their own kinds
            raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> FileError:
        return FileError(f"{os.fspath(self._path)!r} is damaged ({error!r}). Record it again.")
