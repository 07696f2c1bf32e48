"""A model that stays loaded in another process, perhaps on another stack."""

from __future__ import annotations

import contextlib
import threading
from typing import Any, Callable, Iterable, Mapping, Sequence

from numpy import ndarray

from .._engine import gradient_call, streams
from .._engine.api import require_known
from .._engine.progress import ProgressBar
from .._engine.request import DataArguments
from .._engine.results import warn
from .._values.files import Path
from .._values.gradients import Gradients
from .._values.side import DEFAULT_TIMEOUT, Side
from .client import Worker
from .opening import ModelSource, open_models
from .peer import Answer
from .service import Service
from .subjects import Subject


def connect(
    model: Path,
    side: Path | None = None,
    *,
    command: Sequence[str] | str | None = None,
    custom_objects: Path | None = None,
    weights: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    verbose: bool = False,
) -> Connection:
    """Loads a model in another process, which may have another TensorFlow, and takes its gradients from here.

    This process needs no TensorFlow. Loading a model runs its code.

    Args:
        model: a model spec: a saved model, "file.py:function" or "module:function".
        side: where it runs, as words with commas: a stack or the path of a Python, "eager" or "graph", and "keras2" or
            "keras3".
        command: what starts the worker's Python, such as ["ssh", "host", "python"].
        custom_objects: the "file.py" or module that defines what a saved model needs.
        weights: the weights of a "model.json", or the checkpoint of a graph that is saved apart from it.
        timeout: the seconds that any one answer may take, or None for no limit.
        verbose: whether the worker's log goes to standard error.

    Returns:
        A `Connection`.

    Raises:
        lg.Error: if the side cannot start, or the model does not load there.

    Examples:
        >>> model.save("model.keras")
        >>> with lg.connect("model.keras", "eager") as remote:
        ...     remote.gradients(x, y)["dense/bias"].tolist()
        [4.0]
    """
    parsed = Side.parse("" if side is None else side, command)
    source = ModelSource.checked(model, custom_objects, parsed, weights)
    worker = Worker(parsed, verbose=verbose, timeout=timeout)
    try:
        open_models([worker], [source], {})
        return Connection(worker)
    except BaseException:
        worker.close()
        raise


class Connection:
    """A model in another process, as `lg.connect` returns it. Close it, or use it in a `with`.

    Examples:
        >>> model.save("model.keras")
        >>> with lg.connect("model.keras") as remote:
        ...     remote.set_weights({"dense/bias": np.float32([-2])})
        ...     remote.gradients(x, y).target
        0.0
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._bar = worker.bar = ProgressBar()
        self._lock = threading.RLock()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the worker."""
        self._worker.close()

    def gradients(self, x: Any = None, y: Any = None, **arguments: Any) -> Gradients:
        """`lg.gradients` on the worker's model. What is left out comes from the model's function."""
        require_known(arguments, "gradients")
        arguments.update((key, value) for key, value in (("x", x), ("y", y)) if value is not None)
        if not streams.is_stream(x):
            return self._answer(lambda worker: worker.ask(Service.call, arguments, is_stream=False))
        data = DataArguments(**{key: arguments.pop(key, None) for key in ("x", "y", "sample_weight", "steps")})
        with gradient_call.raw_batches(data) as batches:
            return self._answer(lambda worker: worker.ask(Service.call, arguments, is_stream=True), batches)

    @property
    def weight_names(self) -> list[str]:
        """The weights' keys, in the order of `get_weights`."""
        return self._answer(lambda worker: worker.ask(Subject.weight_names))

    def get_weights(self) -> list[ndarray]:
        """The model's weights, as a list of arrays."""
        return list(self._answer(lambda worker: worker.ask(Subject.weights, with_states=False)).values())

    def set_weights(self, weights: Sequence[Any] | Mapping[str, Any]) -> None:
        """Takes all weights in a list, or any of them in a dict by key."""
        values = weights if isinstance(weights, Mapping) else list(weights)
        self._answer(lambda worker: worker.ask(Subject.set_weights, values))

    def _answer(self, ask: Callable[[Worker], Answer], batches: Iterable[Any] = ()) -> Answer:
        """Asks for one thread at a time, and repeats the worker's warnings here."""
        with self._lock, contextlib.closing(self._bar):
            self._worker.batches = iter(batches)
            answer = ask(self._worker)
            for message in self._worker.warnings:
                warn(message)
        return answer
