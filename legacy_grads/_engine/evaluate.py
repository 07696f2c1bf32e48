"""One gradient call, from the user's data to the result."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, TypeVar

from .._compat import replicas, state
from .._compat.detect import adapted
from .._values.gradients import Gradients
from ..errors import DataError, RequestError
from . import shortcut, streams
from .arrays import Shaper, chunk_of
from .evaluation import Evaluation
from .progress import Progress
from .request import Data, Request, require_count
from .results import failures_explained

_ROWS_TO_BUILD_ON = 32
_Kind = TypeVar("_Kind", bound=Evaluation)


def evaluate(model: Any, request: Request, data: Data) -> Gradients:
    found = shortcut.taken(model, request, data)
    if found is not None:
        return found
    with evaluated(Evaluation, model, request, data) as evaluation:
        found = evaluation.result()
        if evaluation.done is not None:
            shortcut.remember(evaluation.adapter, request, data, evaluation.done)
        return found


@contextlib.contextmanager
def evaluated(kind: Callable[..., _Kind], model: Any, request: Request, data: Data) -> Iterator[_Kind]:
    """An evaluation of that kind, which has been given all the data."""
    explained = failures_explained("The model", per_example=request.per_example, jit_compile=request.jit_compile)
    with raw_batches(data) as raw, explained, contextlib.ExitStack() as stack:
        batch: Any = next(raw)
        adapter = stack.enter_context(adapted(model))
        if not adapter.is_built():
            stack.close()
            build(model, batch[0])
            adapter = stack.enter_context(adapted(model))
        stack.enter_context(replicas.scope_left())
        evaluation = kind(adapter, request, data, stack.enter_context(Progress()), batch[1] is not None)
        while batch is not None:
            evaluation.add(*batch)
            if not streams.is_stream(data.x):
                break
            with state.turn_given_up():  # the data may itself come from gradient calls, in other threads
                batch = next(raw, None)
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
            with replicas.scope_of(replicas.strategy_of(model)):
                adapter.build(chunk_of(batch, shaper.spec(batch), 0, _ROWS_TO_BUILD_ON).x)
