"""One rule a file. Each reports what it finds, with edits where it has them, and vouches for what may stay."""

from typing import Callable, Sequence

from ..script import Script
from . import (
    applications,
    automatic_names,
    backend,
    batch_norm,
    beyond,
    callbacks,
    compiling,
    contrib,
    data,
    files,
    fitting,
    freezing,
    gone_attributes,
    gone_names,
    graph_mode,
    identity,
    imports,
    input_shapes,
    late_binding,
    layers,
    masks,
    model_loss,
    models,
    old_optimizers,
    optimizers,
    other_libraries,
    ranks,
    raw_graph,
    recurrent,
    seeds,
    sessions,
    shapes,
    stars,
    subclasses,
    tf_functions,
    training,
    unverified,
    weight_arithmetic,
)

# The last three are general: they take only what no other rule has replaced or reported.
_FOR_KERAS_3 = (
    graph_mode.check,
    sessions.check,
    training.check,
    old_optimizers.check,
    optimizers.check,
    input_shapes.check,
    freezing.check,
    callbacks.check,
    files.check,
    layers.check,
    recurrent.check,
    beyond.check,
    backend.check,
    model_loss.check,
    models.check,
    masks.check,
    batch_norm.check,
    compiling.check,
    fitting.check,
    subclasses.check,
    shapes.check,
    automatic_names.check,
    ranks.check,
    seeds.check,
    late_binding.check,
    identity.check,
    tf_functions.check,
    weight_arithmetic.check,
    data.check,
    applications.check,
    other_libraries.check,
    stars.check,
    gone_attributes.check,
    imports.check,
    gone_names.check,
)
_FOR_A_RAW_GRAPH = (
    contrib.check,
    raw_graph.check,
    data.check,
    other_libraries.check,
    stars.check,
    imports.check,
    gone_names.check,
)


def rules_for(script: Script) -> Sequence[Callable[[Script], None]]:
    if raw_graph.applies(script):
        return (*_FOR_A_RAW_GRAPH, unverified.check_names)
    return (*_FOR_KERAS_3, unverified.check_names, unverified.check_attributes)
