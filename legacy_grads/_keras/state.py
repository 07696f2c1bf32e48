"""Undoes what calling a model changes: Python attributes, random streams and eager variables."""

from __future__ import annotations

import contextlib
import random
import threading
from typing import Any, Callable, Iterable, Iterator, Sequence

import numpy as np

from .._tensorflow.core import internal, tf, without_autocast
from .._values.framework_types import Layer, Variable
from .._values.patching import patched
from . import private
from .layer_tree import weights_of

# A call patches classes, and changes variables until it puts them back. So threads take turns.
ONE_AT_A_TIME = threading.RLock()
_PRIVATE_SEEDS = random.Random(0)


@contextlib.contextmanager
def layers_preserved(layers: Sequence[Layer]) -> Iterator[None]:
    """A call leaves losses, updates, nodes and seed counters on each layer, where `fit` would find them."""
    with ONE_AT_A_TIME:
        holders = [[vars(layer), *private.call_state_holders(layer)] for layer in layers]
        undo = [[_snapshot(holder, depth=2) for holder in group] for group in holders]
        counts = [len(weights_of(layer)) for layer in layers]
        for layer in layers:
            private.fresh_call_state(layer)
        try:
            yield
        finally:
            grew = [len(weights_of(layer)) != count for layer, count in zip(layers, counts)]
            for steps, was_built in zip(undo, grew):
                if not was_built:  # a layer that made weights must keep them
                    for step in steps:
                        step()


def _snapshot(container: Any, depth: int) -> Callable[[], None]:
    saved = container.copy()
    values = saved.values() if isinstance(saved, dict) else ()
    inner = [_snapshot(value, depth - 1) for value in values if depth and type(value) in (list, dict, set)]

    def restore() -> None:
        if isinstance(container, list):
            container[:] = saved
        elif isinstance(container, dict):
            for key in [key for key in container if key not in saved]:
                del container[key]
            container.update(saved)
        else:
            container.intersection_update(saved)
            container.update(saved)
        for step in inner:
            step()

    return restore


def host_seeds() -> list[tuple[Callable[[Any], None], Any]]:
    """The states of NumPy's and Python's generators, from which Keras draws the seeds of new ops."""
    generators = [random, *private.seed_generators()]
    return [(np.random.set_state, np.random.get_state()), *((each.setstate, each.getstate()) for each in generators)]


def set_host_seeds(seeds: Sequence[tuple[Callable[[Any], None], Any]]) -> None:
    for set_state, value in seeds:
        set_state(value)


@contextlib.contextmanager
def host_seeds_preserved() -> Iterator[None]:
    seeds = host_seeds()
    try:
        yield
    finally:
        set_host_seeds(seeds)


@contextlib.contextmanager
def eager_ops_reseeded() -> Iterator[None]:
    """Eager random ops with equal seeds share one stream. Under another global seed ours are apart."""
    context = internal("eager.context").context()
    with patched(context, "_seed", _PRIVATE_SEEDS.randrange(1, 2**30)), patched(context, "_rng", _PRIVATE_SEEDS):
        yield


@contextlib.contextmanager
def variables_preserved(variables: Iterable[Variable]) -> Iterator[None]:
    saved = [(variable, variable.read_value()) for variable in map(without_autocast, variables)]
    try:
        yield
    finally:
        for variable, value in saved:
            variable.assign(value)


class SeedFork:
    """Seed variables that go on from one use to the next, and are as the model left them in between."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[Any, Any]] = {}

    @contextlib.contextmanager
    def used(self, seeds: Sequence[Any]) -> Iterator[None]:
        with variables_preserved(seeds):
            for variable in seeds:
                if id(variable) in self._values:
                    variable.assign(self._values[id(variable)][1])
            yield
            self._values.update((id(variable), (variable, variable.read_value())) for variable in seeds)


@contextlib.contextmanager
def turn_given_up() -> Iterator[None]:
    """Lets other threads make their calls, while this one waits."""
    ONE_AT_A_TIME.release()
    try:
        yield
    finally:
        ONE_AT_A_TIME.acquire()


@contextlib.contextmanager
def assignments_undone() -> Iterator[None]:
    """Takes back this thread's eager assignments to variables that existed before."""
    variable_class = internal("ops.resource_variable_ops").ResourceVariable
    thread = threading.get_ident()
    seen: dict[int, Any] = {}

    def note_creation(create: Callable[..., Any], **options: Any) -> Any:
        variable = create(**options)
        seen[id(without_autocast(variable))] = variable
        return variable

    def noting(method: Callable[..., Any]) -> Callable[..., Any]:
        def assign(variable: Variable, *args: Any, **kwargs: Any) -> Any:
            if id(variable) not in seen and threading.get_ident() == thread and tf.executing_eagerly():
                seen[id(variable)] = variable
                undo.enter_context(variables_preserved([variable]))
            return method(variable, *args, **kwargs)

        return assign

    with ONE_AT_A_TIME, contextlib.ExitStack() as undo, contextlib.ExitStack() as patches:
        for name in ("assign", "assign_add", "assign_sub", "scatter_add", "scatter_update", "scatter_nd_update"):
            patches.enter_context(patched(variable_class, name, noting(getattr(variable_class, name))))
        patches.enter_context(tf.variable_creator_scope(note_creation))
        yield
