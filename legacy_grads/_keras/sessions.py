"""Finds the session that holds a graph model's weights."""

from __future__ import annotations

import contextlib
import gc
import sys
import warnings
from typing import Any, ContextManager, Sequence

import numpy as np

from .._tensorflow import graph_walk
from .._tensorflow.core import graph_store, internal, release, tf
from .._values.framework_types import Graph, Session, Tensor, Variable
from ..errors import GradientWarning, ModelError
from . import private
from .families import Family
from .layer_tree import LayerTree, weights_of

_BACKENDS = (
    "tf_keras.src.backend",
    "keras.src.backend",
    "keras.backend",
    "tensorflow.python.keras.backend",
    "keras.backend.tensorflow_backend",
)


def backend_source(family: Family) -> Any:
    if not family.is_standalone:
        return private.module(family.package, "backend")
    if release(family.version) < (2, 3):
        return private.module("keras", "backend.tensorflow_backend")
    return internal("keras.backend")


def is_closed(session: Session) -> bool:
    return session._closed


def with_weights(family: Family, graph: Graph, tree: LayerTree) -> ContextManager[Any]:
    """Makes the model's session current. It refuses where Keras would fail, or would start from new weights."""
    default, backend = tf.compat.v1.get_default_session(), backend_source(family)
    session = default or private.current_session(backend)
    is_current = not tf.executing_eagerly() and tf.compat.v1.get_default_graph() is graph
    if session is not None and session.graph is graph:
        if not is_closed(session):
            return contextlib.nullcontext()
    elif default is None:
        # tf.keras keeps a session for each thread, though all share the graph.
        others = [each for each in private.sessions_of_threads(backend) if each.graph is graph and not is_closed(each)]
        if len(others) == 1:
            return others[0].as_default()
        replaceable = session is None or (is_current and not family.is_standalone)
        is_fresh = not any(map(private.was_initialized, weights_of(tree.roots[0])))
        if is_fresh and replaceable and (is_current or tf.executing_eagerly()):
            return contextlib.nullcontext()
    raise _gone()


def require_current(graph: Graph) -> None:
    """The same for Keras 3, which keeps no session."""
    default = tf.compat.v1.get_default_session()
    if not tf.executing_eagerly() and (default.graph if default else tf.compat.v1.get_default_graph()) is not graph:
        raise _gone()


def _gone() -> ModelError:
    return ModelError(
        "The session that holds this model's weights is closed or not current: clear_session() was called after the "
        "model was built, or the model lives in another graph or thread. Build or load the model again, "
        "or make the call inside `with graph.as_default(), session.as_default():`."
    )


def default_or_private(graph: Graph, variables: Sequence[Variable]) -> Any:
    """For variables that no Keras keeps a session for: the default one or, if the user has none at all, ours."""
    default = tf.compat.v1.get_default_session()
    if default is not None and default.graph is graph:
        return default
    store = graph_store(graph)
    if _other_sessions(graph, store.get("session")):
        raise ModelError(
            "Keras keeps no session for these weights, and the one that holds them is not the default. "
            "Make the call inside `with session.as_default():`."
        )
    if "session" not in store:
        store["session"], store["initialized"] = tf.compat.v1.Session(graph=graph), set()
    fresh = [variable for variable in variables if variable.name not in store["initialized"]]
    if fresh:
        store["session"].run([variable.initializer for variable in fresh])
        store["initialized"].update(variable.name for variable in fresh)
        warnings.warn(
            "No session holds these weights, so the gradients are at their initial values. "
            "To use other weights, make the call inside `with session.as_default():`.",
            GradientWarning,
            stacklevel=2,
        )
    return store["session"]


def _other_sessions(graph: Graph, ours: Session) -> bool:
    session_class = internal("client.session").BaseSession
    holders = [*gc.get_referrers(graph)]
    holders += gc.get_referrers(*(holder for holder in holders if type(holder) is dict and "_closed" in holder))
    return any(issubclass(type(each), session_class) and each is not ours and not is_closed(each) for each in holders)


class SessionFunction:
    """Gives the values of fetches, from those of feeds."""

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        raise NotImplementedError

    def is_ready(self) -> bool:
        """Whether the right session is current, so that a call needs nothing entered first."""
        return False


class InDefaultSession(SessionFunction):
    def __init__(self, feeds: Sequence[Tensor], fetches: Sequence[Any]) -> None:
        self._names = [feed.name for feed in feeds]
        self._fetches = list(fetches)

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        return tf.compat.v1.get_default_session().run(self._fetches, dict(zip(self._names, values)))


class Keras2Function(SessionFunction):
    """A `K.function`. While the session is the same, later calls go straight to the callable that it made."""

    def __init__(self, family: Family, feeds: Sequence[Tensor], fetches: Sequence[Any]) -> None:
        self._function = family.api.backend.function(list(feeds), list(fetches))
        self._backend = backend_source(family)
        self._default_session = tf.compat.v1.get_default_session
        self._dtypes = [feed.dtype.as_numpy_dtype for feed in feeds]
        self._count = len(fetches)
        self._session = self._callable = None

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        if self._callable is not None and self.is_ready():
            return self._callable(*map(np.asarray, values, self._dtypes))[: self._count]
        try:
            return self._function(values)
        finally:
            self._session, self._callable = private.session_callable(self._function)

    def is_ready(self) -> bool:
        session = self._default_session() or private.current_session(self._backend)
        return session is not None and session is self._session and not is_closed(session)


class Keras3Function(InDefaultSession):
    def __init__(self, graph: Graph, variables: Sequence[Any], feeds: Sequence[Any], fetches: Sequence[Any]) -> None:
        super().__init__(feeds, fetches)
        self._graph = graph
        self._variables = variables

    def __call__(self, values: Sequence[Any]) -> list[Any]:
        try:
            return default_or_private(self._graph, self._variables).run(self._fetches, dict(zip(self._names, values)))
        except tf.errors.FailedPreconditionError as error:
            raise ModelError(
                "The default session holds no values for this model's weights. "
                "Restore them, or run tf.compat.v1.global_variables_initializer() in it."
            ) from error

    def is_ready(self) -> bool:
        session = tf.compat.v1.get_default_session()
        return session is not None and session.graph is self._graph


def variables_behind(targets: Sequence[Any]) -> list[Any]:
    ops = graph_walk.ancestors(targets)
    return [variable for variable in tf.compat.v1.global_variables() if variable.op in ops]


def session_for(graph: Graph, targets: Sequence[Any]) -> Any:
    """The session that holds bare layers and variables: that of the Keras which made them, else the default one."""
    variables = variables_behind(targets)
    for backend in filter(None, map(sys.modules.get, _BACKENDS)):
        if hasattr(backend, "_SESSION") and any(private.tracks_variable(backend, graph, each) for each in variables):
            return backend.get_session()
    return default_or_private(graph, tf.compat.v1.global_variables())
