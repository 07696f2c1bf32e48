"""Finds the session that holds a graph model's weights."""

from __future__ import annotations

import gc
import sys
import warnings
from typing import Any, Callable, Sequence

from ..errors import GradientWarning, ModelError
from . import graph_walk, private
from .families import Family
from .layer_tree import LayerTree, weights_of
from .tensorflow import graph_store, internal, release, tf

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


def is_closed(session: Any) -> bool:
    return session._closed


def require_live(family: Family, graph: Any, tree: LayerTree) -> None:
    """Refuses where Keras would fail, or would silently start from new weights."""
    default = tf.compat.v1.get_default_session()
    session = default or private.current_session(backend_source(family))
    if session is not None and session.graph is graph:
        if not is_closed(session):
            return
    elif default is None and not any(map(private.was_initialized, weights_of(tree.roots[0]))):
        is_current = not tf.executing_eagerly() and tf.compat.v1.get_default_graph() is graph
        replaceable = session is None or (is_current and not family.is_standalone)
        if replaceable and (is_current or tf.executing_eagerly()):
            return
    raise _gone()


def require_current(graph: Any) -> None:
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


def default_or_private(graph: Any, variables: Sequence[Any]) -> Any:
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


def _other_sessions(graph: Any, ours: Any) -> bool:
    session_class = internal("client.session").BaseSession
    holders = [*gc.get_referrers(graph)]
    holders += gc.get_referrers(*(holder for holder in holders if type(holder) is dict and "_closed" in holder))
    return any(issubclass(type(each), session_class) and each is not ours and not is_closed(each) for each in holders)


def keras3_function(
    graph: Any, variables: Sequence[Any], feeds: Sequence[Any], fetches: Sequence[Any]
) -> Callable[[Sequence[Any]], Any]:
    def run(values: Sequence[Any]) -> Any:
        feed_dict = {feed.name: value for feed, value in zip(feeds, values)}
        try:
            return default_or_private(graph, variables).run(list(fetches), feed_dict)
        except tf.errors.FailedPreconditionError as error:
            raise ModelError(
                "The default session holds no values for this model's weights. "
                "Restore them, or run tf.compat.v1.global_variables_initializer() in it."
            ) from error

    return run


def variables_behind(targets: Sequence[Any]) -> list[Any]:
    ops = graph_walk.ancestors(targets)
    return [variable for variable in tf.compat.v1.global_variables() if variable.op in ops]


def session_for(graph: Any, targets: Sequence[Any]) -> Any:
    """The session that holds bare layers and variables: that of the Keras which made them, else the default one."""
    variables = variables_behind(targets)
    for backend in filter(None, map(sys.modules.get, _BACKENDS)):
        if hasattr(backend, "_SESSION") and any(private.tracks_variable(backend, graph, each) for each in variables):
            return backend.get_session()
    return default_or_private(graph, tf.compat.v1.global_variables())
