"""`K.function` for eager TF 2.3. Its own builds a Model, which takes no learning phase, updates or inner inputs."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from ..._tensorflow import graph_walk
from ..._tensorflow.core import internal, tf
from ..._values.framework_types import Tensors
from ...errors import RequestError


def function(
    inputs: Tensors, outputs: Tensors, updates: Tensors = None, name: str | None = None
) -> Callable[[Any], Any]:
    """Copies what the outputs need from Keras's graph into a function of its own."""
    source, graph = internal("keras.backend").get_graph(), internal("framework.func_graph").FuncGraph("function")
    feeds = tf.nest.flatten(inputs)
    assignments = [each for each in updates or () if isinstance(each, tuple)]
    effects = [getattr(each, "op", each) for each in updates or () if not isinstance(each, tuple)]
    with source.as_default():
        values = [tf.convert_to_tensor(each) for each in (*tf.nest.flatten(outputs), *(new for _, new in assignments))]
    copies = internal("eager.lift_to_graph").lift_to_graph(
        values + effects, graph, sources=feeds, add_sources=True, handle_captures=True, base_graph=source
    )
    sources = [copies[feed] for feed in feeds]
    known = {id(tensor) for tensor in (*sources, *graph.internal_captures)}
    for op in graph_walk.ancestors([copies[value] for value in values]):
        if op.type == "Placeholder" and id(op.outputs[0]) not in known:
            raise RequestError(f"The result depends on {op.name!r}, which is not fed. Add it to the function's inputs.")
    count, read = len(values) - len(assignments), [copies[value] for value in values]
    with graph.as_default():
        with tf.control_dependencies(read):
            done = [variable.assign(new, read_value=False) for (variable, _), new in zip(assignments, read[count:])]
        with tf.control_dependencies([*done, *(copies[op] for op in effects)]):
            graph.outputs = [tf.identity(each) for each in (*read[:count], 0)]  # the last carries the updates
    graph.inputs = sources + graph.internal_captures
    concrete = internal("eager.function").ConcreteFunction(graph)

    def run(given: Any) -> Any:
        given = list(given) if isinstance(inputs, (list, tuple)) else [given]
        fed = [tf.constant(np.asarray(x, feed.dtype.as_numpy_dtype)) for feed, x in zip(feeds, given)]
        results = tf.nest.flatten(concrete._call_flat(fed, concrete.captured_inputs))
        return tf.nest.pack_sequence_as(outputs, [each.numpy() for each in results[:count]])

    return run
