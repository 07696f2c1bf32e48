"""One gradient call, from the user's data to the result."""

from __future__ import annotations

import contextlib
from typing import Any, Callable, Iterator, TypeVar

from .._keras import private, replicas, state
from .._keras.detect import adapted
from .._values.framework_types import Data, Model
from .._values.gradients import Gradients
from ..errors import DataError, RequestError
from . import shortcut, streams
from .arrays import Shaper, chunk_of
from .data_pass import DataPass
from .progress import Progress
from .request import DataArguments, Request, require_count
from .results import failures_explained

_ROWS_TO_BUILD_ON = 32
_Kind = TypeVar("_Kind", bound=DataPass)


def take_gradients(model: Model, request: Request, data: DataArguments) -> Gradients:
    found = shortcut.replay(private.working_model(model), request, data)
    if found is not None:
        return found
    with pass_over_data(DataPass, model, request, data) as data_pass:
        found = data_pass.result()
        if data_pass.one_chunk_call is not None:
            shortcut.remember(data_pass.adapter, request, data, data_pass.one_chunk_call)
        return found


@contextlib.contextmanager
def pass_over_data(kind: Callable[..., _Kind], model: Model, request: Request, data: DataArguments) -> Iterator[_Kind]:
    """A pass of that kind, which has been given all the data."""
    explained = failures_explained("The model", per_example=request.per_example, jit_compile=request.jit_compile)
    with raw_batches(data) as raw, explained, contextlib.ExitStack() as stack:
        batch: Any = next(raw)
        adapter = stack.enter_context(adapted(model))
        if not adapter.is_built():
            stack.close()
            build(model, batch[0])
            adapter = stack.enter_context(adapted(model))
        stack.enter_context(replicas.scope_left())
        data_pass = kind(adapter, request, data, stack.enter_context(Progress()), batch[1] is not None)
        while batch is not None:
            data_pass.add(*batch)
            if not streams.is_stream(data.x):
                break
            with state.turn_given_up():  # the data may itself come from gradient calls, in other threads
                batch = next(raw, None)
        yield data_pass


@contextlib.contextmanager
def raw_batches(data: DataArguments) -> Iterator[Iterator[tuple[Any, Any, Any]]]:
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


def build(model: Model, x: Data) -> None:
    """Gives a model that was never called its weights."""
    with adapted(model) as adapter:
        if not adapter.is_built():
            adapter.tree.require_one_keras()
            shaper = Shaper(adapter)
            batch = shaper.batch(x)
            with replicas.scope_of(replicas.strategy_of(model)):
                adapter.build(chunk_of(batch, shaper.spec(batch), 0, _ROWS_TO_BUILD_ON).x)
