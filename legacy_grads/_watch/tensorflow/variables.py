"""Knows the program's weights from the moment they are made, and reads and writes them in either mode."""

from __future__ import annotations

import contextlib
import dataclasses
from collections import defaultdict
from typing import Any, Iterable, Iterator, Mapping

import numpy as np
from numpy import ndarray

from ..._compare.records.sparse_rows import LARGE
from ..._compare.records.steps import Weight
from ..._keras import weights
from ..._keras.layer_tree import tf_variable
from ..._tensorflow import graph_walk
from ..._tensorflow.core import copies_of, entered, graph_of, is_symbolic, tf, without_autocast
from ..._values.framework_types import Session, Tensor, Variable
from ..._values.patching import Depth
from .. import callers, origins, streams
from ..keras.layers import KnownLayer, Layers
from ..keras.weights import described
from . import in_graph


@dataclasses.dataclass(eq=False)
class TrackedWeight:
    made: Any  # a tf.Variable, or a variable of Keras 3, which may get its value later
    weight: Weight
    owner: KnownLayer | None
    session: Any = None  # in graph mode, the last that assigned it

    @property
    def variable(self) -> Any:
        return without_autocast(tf_variable(self.made))

    @property
    def has_value(self) -> bool:
        if not isinstance(self.made, tf.Variable) and getattr(self.made, "_value", self) is None:
            return False
        if graph_of(self.variable) is not None:
            return self.session is not None and not self.session._closed
        return has_value(self.variable)


def has_value(variable: Variable) -> bool:
    """For an eager variable. One that a tf.function makes is assigned after the trace."""
    with entered(None):
        return bool(tf.raw_ops.VarIsInitializedOp(resource=copies_of(variable)[0].handle))


def handle_of(variable: Variable) -> Any:
    """What stands for a variable in ops, whichever wrapper it comes in."""
    plain = copies_of(without_autocast(tf_variable(variable)))[0]
    return plain.handle if hasattr(type(plain), "handle") else plain.op.outputs[0]


def _is_derived(variable: Variable) -> bool:
    """Whether a graph works out its first value from draws, other variables, or what is fed or read."""
    if not isinstance(variable, tf.Variable) or graph_of(variable) is None:
        return False
    value = getattr(copies_of(without_autocast(variable))[0], "_initial_value", None)
    ops = graph_walk.ancestors([value]) if is_symbolic(value) else ()
    return any(in_graph.has_state(op) or op.type == "Placeholder" for op in ops)


class Variables:
    def __init__(self, layers: Layers) -> None:
        self.all: dict[str, TrackedWeight] = {}
        self.own_work = Depth()  # true while we read or write, which is none of the program's doing
        self.every: dict[int, Any] = {}  # by its handle's id: each tf.Variable, the optimizers' too
        self._layers = layers
        self._waiting: list[TrackedWeight] = []
        self._large: dict[str, ndarray] = {}  # as they were last read or written
        self._live: dict[str, TrackedWeight] = {}
        self._by_handle: dict[int, TrackedWeight] = {}

    def add(self, made: Variable) -> TrackedWeight | None:
        if "float" not in str(made.dtype) or not tf.TensorShape(made.shape).is_fully_defined():
            return None
        shape = tuple(tf.TensorShape(made.shape).as_list())
        is_tracked = not isinstance(made, tf.Variable) or any(
            frame.f_code.co_name == "add_weight" for frame in callers.frames()
        )
        weight = described(made, shape, self._layers, self.all, is_tracked)
        weight = dataclasses.replace(weight, is_drawn=streams.claim_draw(int(np.prod(shape))) or _is_derived(made))
        tracked = self.all[weight.key] = TrackedWeight(made, weight, self._layers.running())
        self._waiting.append(tracked)
        if isinstance(made, tf.Variable):
            self._by_handle[id(handle_of(made))] = tracked
        return tracked

    def newly_live(self) -> list[Weight]:
        ready = [each for each in self._waiting if each.has_value]
        self._waiting = [each for each in self._waiting if each not in ready] if ready else self._waiting
        for each in ready:
            if not isinstance(each.made, tf.Variable) and not each.weight.is_drawn:  # Keras 3 may draw it only now
                each.weight = dataclasses.replace(
                    each.weight, is_drawn=streams.claim_draw(int(np.prod(each.weight.shape)))
                )
            self._live[each.weight.key] = self._by_handle[id(handle_of(each.made))] = each
        for key, value in self.read([each.weight.key for each in ready if each.weight.is_drawn]).items():
            self.all[key].weight = dataclasses.replace(self.all[key].weight, law=origins.law_of(value))
        return [each.weight for each in ready]

    def by_handle(self, handle: Tensor) -> TrackedWeight | None:
        return self._by_handle.get(id(handle))

    def key_by_handle(self, handle: Tensor) -> str | None:
        tracked = self.by_handle(handle)
        return None if tracked is None else tracked.weight.key

    def key_by_value(self, tensor: Tensor) -> str | None:
        """The weight that an eager tensor was read from. Weights that are equal, as zeros are, differ in memory."""
        alike = [key for key, each in self._live.items() if each.weight.shape == tensor.shape and each.session is None]
        with self.working(None):
            values = {key: self._live[key].variable.read_value()._numpy() for key in alike}
        shared = [key for key in alike if np.may_share_memory(values[key], tensor._numpy())]
        found = shared or [key for key in alike if np.array_equal(values[key], tensor._numpy())]
        return found[0] if len(found) == 1 else None

    def read(self, keys: Iterable[str] | None = None) -> dict[str, ndarray]:
        values: dict[str, ndarray] = {}
        for session, group in self._by_session(self._live if keys is None else keys).items():
            with self.working(session):
                values.update(zip(group, weights.read(session, [self.all[key].variable for key in group])))
        return {
            key: self._shared(key, value if value.dtype.kind == "f" else value.astype(np.float32))
            for key, value in values.items()
        }

    def write(self, values: Mapping[str, ndarray]) -> None:
        self._large.update((key, value) for key, value in values.items() if value.size > LARGE)
        for session, group in self._by_session(values).items():
            self._write(session, [self.all[key].variable for key in group], [values[key] for key in group])

    def _shared(self, key: str, value: ndarray) -> ndarray:
        """A large weight that has not changed is held once, however often it is read."""
        if value.size <= LARGE:
            return value
        known = self._large.get(key)
        if known is None or known.dtype != value.dtype or not np.array_equal(known, value):
            self._large[key] = value
        return self._large[key]

    @contextlib.contextmanager
    def restored(self, session: Session, variables: list[Any]) -> Iterator[None]:
        with self.working(session):
            values = weights.read(session, variables)
        try:
            yield
        finally:
            self._write(session, variables, values)

    def _write(self, session: Session, variables: list[Any], values: list[ndarray]) -> None:
        if session is not None:
            for variable in variables:
                session.graph._unfeedable_tensors.discard(weights.initializer_of(copies_of(variable)[0]).inputs[1])
        with self.working(session):
            small = [at for at, value in enumerate(values) if value.size <= LARGE]
            large = [[at] for at, value in enumerate(values) if value.size > LARGE]
            for group in filter(None, [small, *large]):  # each value is copied on its way in
                weights.write(session, [variables[at] for at in group], [values[at] for at in group])

    def _by_session(self, keys: Iterable[str]) -> dict[Any, list[str]]:
        groups = defaultdict(list)
        for key in keys:
            session = self.all[key].session
            if key in self._live and (session is None or not session._closed):
                groups[session].append(key)
        return groups

    def working(self, session: Session) -> contextlib.ExitStack:
        stack = contextlib.ExitStack()
        stack.enter_context(self.own_work.entered())
        if session is None:
            stack.enter_context(tf.init_scope())  # out of any trace, and unseen by any tape
            stack.enter_context(entered(None))
        return stack
