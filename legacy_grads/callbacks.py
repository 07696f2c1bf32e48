"""Gradients during training."""

from __future__ import annotations

import contextlib
import math
from typing import Any, Mapping

import numpy as np
from numpy import ndarray

from ._changes.versions import KERAS_3, Version
from ._engine.api import detect, require_known
from ._engine.request import require_count
from ._engine.results import warn
from ._keras import private
from ._keras import weights as weight_values
from ._keras.detect import adapted
from ._keras.layer_tree import tf_variable
from ._logger import sources
from ._logger.recorder import DEFAULT_HISTORY_BYTES, Recorder, update_ratios
from ._logger.schedule import Schedule
from ._logger.taps.tap import misuse
from ._values.files import Path
from ._values.framework_types import Data, Logs, Model, PlotAxes
from ._values.history import History
from ._values.names import listed
from .errors import RequestError

__all__ = ["GradientLogger"]

_GIVES_LAST_STEP_OF_RUN = KERAS_3._replace(release=(3, 11))


class _Callback:
    """All that any Keras calls on a callback. It extends none of theirs, so one class serves them all."""

    _supports_tf_logs = True
    _chief_worker_only = None
    validation_data = None

    def _implements_train_batch_hooks(self) -> bool:
        return True

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    _ignore._is_default = True  # type: ignore[attr-defined]
    _implements_predict_batch_hooks = _implements_test_batch_hooks
    on_test_begin = on_test_end = on_test_batch_begin = on_test_batch_end = _ignore
    on_predict_begin = on_predict_end = on_predict_batch_begin = on_predict_batch_end = _ignore


class GradientLogger(_Callback):
    """A Keras callback that logs gradients, on every stack and in both modes. It does not change the training.

    Args:
        x, y: a fixed data set to take the gradients on. Without it, they are those that the optimizer gets.
        log_dir: the folder for TensorBoard's files.
        every: "epoch", or a number of steps.
        console: whether to print a table for each entry.
        max_history_bytes: how much `history` may hold before it drops its oldest entries, or None for no limit.
        **arguments: with data, any of `lg.gradients`. Without data only `wrt`, which picks among the weights.

    Raises:
        lg.Error: if an argument is not understood, or needs data and there is none.

    Examples:
        >>> logger = lg.GradientLogger(log_dir="logs")
        >>> _ = model.fit(x, y, epochs=2, callbacks=[logger], verbose=0)
        >>> len(logger.history), logger.history[0]["dense/bias"].tolist()
        (2, [4.0])
    """

    def __init__(
        self,
        x: Data = None,
        y: Data = None,
        *,
        log_dir: Path | None = None,
        every: str | int = "epoch",
        console: bool = False,
        max_history_bytes: float | None = DEFAULT_HISTORY_BYTES,
        **arguments: Any,
    ) -> None:
        require_known(arguments, "GradientLogger")
        if isinstance(every, str) and every != "epoch":
            raise RequestError(f'every={every!r} is not understood. Write "epoch", or a number of steps.')
        self._every = None if isinstance(every, str) else every
        require_count("every", self._every)
        most_bytes = math.inf if max_history_bytes is None else max_history_bytes
        if not (isinstance(most_bytes, (int, float, np.number)) and most_bytes >= 0):
            raise RequestError(f"`max_history_bytes` must be at least 0, or None, but got {max_history_bytes!r}.")
        needing_data = [key for key, value in {"y": y, **arguments}.items() if key != "wrt" and value is not None]
        if x is None and needing_data:
            raise RequestError(
                f"Without data the logger records training as it is, so it takes no {listed(needing_data)}. "
                "Give it data: GradientLogger(x, y, ...)."
            )
        self._source = (
            sources.TrainingGradients(arguments.get("wrt")) if x is None else sources.FixedData(x, y, arguments)
        )
        self._recorder = Recorder(log_dir, console, most_bytes)
        self.model: Any = None
        self.params: Mapping[str, Any] = {}
        self._schedule = Schedule(self._every, {}, 1, int)
        self._before: dict[str, ndarray] | None = None
        self._ratios: dict[str, float] = {}
        self._own_loop: tuple[int, Mapping[str, ndarray]] | None = None  # the last step there, and its weights
        self._is_told_of_steps = False  # not by a loop that calls on_epoch_end alone
        self._is_in_step = False
        self._counts_runs = False  # where Keras gives no number for the last step of a run
        self._steps_before_run = 0  # by the optimizer's count
        self._steps_by_hand = 0  # the optimizer's count at the last such on_epoch_end

    @property
    def history(self) -> History:
        """A list of `Gradients`, one for each entry. Its `.steps` says when each was taken."""
        self._warn_if_a_call_is_missing()
        return self._recorder.history

    def plot(self, ax: PlotAxes = None) -> Any:
        """Draws gradient flow by layer and epoch, and returns the matplotlib figure."""
        return self.history.plot(ax)

    def save(self, path: Path) -> None:
        """Writes the history as one `.npz`, which `lg.load` reads."""
        self.history.save(path)

    def log(self, gradients: Any, step: int, weights: Mapping[str, Any] | None = None) -> None:
        """Logs one step of your own loop or session. With `every=N`, only every Nth step is logged.

        `gradients` is a `Gradients`, a dict or list of arrays, or `zip(gradients, variables)`. `weights` has the
        weights' values by the same keys, for their histograms and update ratios.
        """
        try:
            step = int(step)
        except (TypeError, ValueError):
            raise RequestError(f"`step` must be a whole number, but got a {type(step).__name__}.") from None
        if step % (self._every or 1):
            return
        found, values = sources.from_own_loop(gradients)
        values.update((key, np.array(value)) for key, value in (weights or {}).items())
        last, before = self._own_loop or (step, {})
        self._own_loop = step, values
        self._recorder.record(
            found, "step", step, values, update_ratios(before, values, step - last) if step > last else {}
        )

    # What Keras calls

    def set_params(self, params: Mapping[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Model) -> None:
        self.model = model
        if getattr(model, "optimizer", None) is not None:
            self._source.attach(model)
            self._source.tap.before_step()  # a loop of the user's own may not tell when a step begins
        self._is_told_of_steps = False

    def on_train_begin(self, logs: Logs = None) -> None:
        self._require_model()
        if self._recorder.events is not None:
            self._recorder.events.open()
        self._source.check(self.model)
        steps_at_once = private.steps_per_execution(self.model)
        self._schedule = Schedule(self._every, self.params, steps_at_once, self._optimizers_steps)
        found = detect(self.model)
        is_early = KERAS_3 <= Version.of(found.keras, found.tensorflow) < _GIVES_LAST_STEP_OF_RUN
        self._counts_runs = is_early and steps_at_once > 1

    def on_train_end(self, logs: Logs = None) -> None:
        self._warn_if_a_call_is_missing()
        self._source.tap.rest()
        self._is_told_of_steps = self._is_in_step = False

    def on_epoch_begin(self, epoch: int, logs: Logs = None) -> None:
        self._schedule.begin_epoch(epoch)

    def on_train_batch_begin(self, batch: int, logs: Logs = None) -> None:
        self._require_model()
        self._is_in_step = True
        if self._counts_runs:
            self._steps_before_run = self._optimizers_steps()
        self._before = self._weights() if self._schedule.may_be_due() else None
        self._source.tap.before_step()

    def on_train_batch_end(self, batch: int, logs: Logs = None) -> None:
        was_announced, self._is_in_step, self._is_told_of_steps = self._is_in_step, False, True
        if was_announced:
            self._source.tap.after_step()
        else:
            self._before = None
        self._require_step()
        self._end_run(self._schedule.in_epoch + self._schedule.at_once - 1 if self._counts_runs else batch)

    def _end_run(self, batch: int) -> None:
        is_due = self._schedule.end_run(batch)
        self._ratios = update_ratios(self._before, self._weights(), self._schedule.last_run) if self._before else {}
        if is_due:
            self._record("step", self._schedule.step)

    on_batch_begin, on_batch_end = on_train_batch_begin, on_train_batch_end

    def on_epoch_end(self, epoch: int, logs: Logs = None) -> None:
        if self._is_in_step and self._counts_runs:  # up to Keras 3.6, a run that uses up the data is broken off
            taken = min(self._optimizers_steps() - self._steps_before_run, self._schedule.at_once)
            if taken > 0:
                self._end_run(self._schedule.in_epoch + taken - 1)
        if self._is_told_of_steps or self._is_in_step:
            if self._every is None and self._schedule.in_epoch:
                self._require_step()
                self._record("epoch", epoch)
            return
        self._require_step()
        self._ratios = {}
        if self._every is None:
            self._record("epoch", epoch)
            return
        before, self._steps_by_hand = self._steps_by_hand, self._optimizers_steps()
        if self._steps_by_hand // self._every > before // self._every:
            self._record("step", self._steps_by_hand)

    def _require_model(self) -> None:
        if self.model is None:
            raise misuse("has no model")

    def _require_step(self) -> None:
        self._require_model()
        if not self._source.has_seen_step(self.model):
            raise misuse("has seen no step of this model")

    def _warn_if_a_call_is_missing(self) -> None:
        if self.model is None or self.params or not self._recorder.is_empty:  # `fit` sets the params
            return
        if self._every is None and self._schedule.in_epoch:
            warn("Nothing is logged until logger.on_epoch_end(epoch) is called. To log by steps, pass every=1.")
        elif not (self._schedule.step or self._steps_by_hand) and self._optimizers_steps():
            warn(str(misuse("was told of no step, so it has logged nothing")))

    def _record(self, unit: str, step: int) -> None:
        gradients, weights = self._source.gradients(self.model), self._weights()
        weights = {key: value for key, value in weights.items() if key in gradients} or weights
        ratios = {key: ratio for key, ratio in self._ratios.items() if key in weights}
        self._recorder.record(gradients, unit, step, weights, ratios)

    def _weights(self) -> dict[str, ndarray]:
        if not self._recorder.shows_weights:
            return {}
        with adapted(self.model) as adapter:
            if not adapter.is_built():
                return {}
            variables = self._source.variables(adapter)
            return dict(zip(variables, weight_values.read(weight_values.session_of(adapter), list(variables.values()))))

    def _optimizers_steps(self) -> int:
        with adapted(self.model) as adapter, contextlib.suppress(AttributeError):
            count = tf_variable(self.model.optimizer.iterations)
            return int(weight_values.read(weight_values.session_of(adapter), [count])[0])
        return 0
