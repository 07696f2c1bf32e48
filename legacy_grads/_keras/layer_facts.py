"""What is known about layers without running them."""

from __future__ import annotations

import re

from .._values.framework_types import Layer, Model
from . import bare_ops, private
from .families import class_name, is_stock
from .layer_tree import LayerTree, is_model

_ROW_WISE = re.compile(
    r"""InputLayer | Dense | EinsumDense | Activation | Embedding | Masking | Identity | ActivityRegularization
    | (Separable|Depthwise)?Conv[123]D(Transpose)? | LocallyConnected[12]D | (Global)?(Max|Average)Pooling[123]D
    | (UpSampling|ZeroPadding|Cropping)[123]D | Flatten | Reshape | Permute | RepeatVector | Rescaling | Resizing
    | CenterCrop | Normalization | (Layer|Group|Unit|RMS)Normalization | BatchNormalization(V[12])?
    | Softmax | (Leaky|P|Thresholded)?ReLU | ELU | (Spatial|Gaussian|Alpha)?Dropout([123]D)? | GaussianNoise
    | Add | Subtract | Multiply | Average | Maximum | Minimum | Concatenate | Dot
    | RNN | (SimpleRNN|GRU|LSTM|ConvLSTM[123]?D?)(Cell)? | StackedRNNCells | Bidirectional | TimeDistributed
    | (Additive|MultiHead|GroupedQuery)?Attention | Sequential | Functional | Model""",
    re.VERBOSE,
)
_BARE_OP = re.compile(r"TensorFlowOpLayer|.*OpLambda|Instance(Property|Method)|ClassMethod|Add(Loss|Metric)")
_STOCHASTIC = re.compile(r".*Dropout.*|GaussianNoise|Random.*")
_BY_MODE = ("BatchNormalization", "SyncBatchNormalization", "SpectralNormalization", "Lambda")
TURNED_OFF = "_legacy_grads_turned_off"


def what_couples_rows(tree: LayerTree, *, training: bool) -> str | None:
    """The first thing in the model that may mix one row with another; None if all is known not to."""
    for layer in tree.layers:
        kind = class_name(layer)
        graph = private.network(layer)
        nodes = private.nodes_in_run_order(graph) if graph else []
        if not is_stock(layer) or not _ROW_WISE.fullmatch(kind):
            return f"the {kind} {layer.name!r}"
        if is_model(layer):
            for operation, node in nodes:
                if not hasattr(operation, "trainable") and not bare_ops.is_row_wise(operation, node):
                    return f"the op {operation.name!r}"
                if not training and private.call_arguments(node).get("training") is True and _has_batch_norm(operation):
                    return f"batch normalisation in {operation.name!r}"
            continue
        if kind.startswith("BatchNormalization") and training and _uses_batch_statistics(layer):
            return f"batch normalisation in {layer.name!r}"
        if getattr(layer, "stateful", False) and hasattr(layer, "states"):
            return f"the state of {layer.name!r}"
        if _axes(layer) & {0, -_rank(layer)}:
            return f"the row axis of {layer.name!r}"
        for name in ("activation", "recurrent_activation", "activity_regularizer"):
            function = getattr(layer, name, None)
            if function is not None and (not is_stock(function) or "Orthogonal" in type(function).__name__):
                return f"the {name} of {layer.name!r}"
    return None


def what_ties_rows(tree: LayerTree, *, training: bool) -> tuple[str, str] | None:
    """What is sure to keep a row from running alone, with the way round it."""
    fixed = fixed_training_arguments(tree)
    parents = {id(entry.layer): entry.parents for entry in tree.entries}
    for layer in tree.layers:
        if getattr(layer, "stateful", False) and hasattr(layer, "states"):
            return f"the state of {layer.name!r} has one entry for each row", "Build the layer with stateful=False"
        if class_name(layer).startswith("BatchNormalization") and layer.trainable:
            given = [fixed[id(each)] for each in (*parents.get(id(layer), ()), layer) if id(each) in fixed]
            # The user's own `call` may hand it another `training`, which only running it shows.
            is_in_stock = all(map(is_stock, (*tree.roots, *parents.get(id(layer), ()))))
            if is_in_stock and (given[-1] if given else training):
                fix = "Call the layer without training=True" if given else "Use training=False, or LayerNormalization"
                return f"batch normalisation in {layer.name!r} takes its statistics from all rows", fix
    return None


def may_depend_on_training(tree: LayerTree) -> bool:
    """Whether a layer may compute otherwise in training: a stock one that is known to, or any of the user's own."""

    def may(layer: Layer) -> bool:
        kind = class_name(layer)
        has_dropout = any(getattr(layer, name, 0) for name in ("dropout", "recurrent_dropout", "_dropout"))
        return has_dropout or not is_stock(layer) or bool(_STOCHASTIC.fullmatch(kind)) or kind.startswith(_BY_MODE)

    return any(map(may, tree.layers))


def may_take_batch_statistics(tree: LayerTree) -> bool:
    return any(
        class_name(layer).startswith("BatchNormalization") and _uses_batch_statistics(layer) for layer in tree.layers
    )


def _has_batch_norm(layer: Layer) -> bool:
    return any(class_name(inner).startswith("BatchNormalization") for inner in LayerTree(layer).layers)


def _uses_batch_statistics(layer: Layer) -> bool:
    # A graph keeps the behaviour that the layer had when it was built, and before TF 2 freezing did not change it.
    return layer.trainable or private.is_symbolic_layer(layer) or getattr(layer, "frozen_on_batch_statistics", False)


def _axes(layer: Layer) -> set[int]:
    axis = vars(layer).get("axis")
    return set(axis) if isinstance(axis, (list, tuple)) else {axis} if isinstance(axis, int) else set()


def _rank(layer: Layer) -> int:
    try:
        return len(layer.output.shape)
    except (AttributeError, ValueError, RuntimeError, TypeError):  # not called yet, or called more than once
        return 0


def has_activity_regularizer(layer: Layer) -> bool:
    parts = (layer, getattr(layer, "layer", None), getattr(layer, "forward_layer", None))
    return any(getattr(part, "activity_regularizer", None) is not None for part in parts)


def is_bare_op(layer: Layer) -> bool:
    """Whether Keras 2 made this layer by itself, around an op. Each mode does that differently."""
    return is_stock(layer) and bool(_BARE_OP.fullmatch(class_name(layer)))


def is_stochastic(layer: Layer) -> bool:
    return is_stock(layer) and is_stochastic_class(class_name(layer))


def is_stochastic_class(name: str) -> bool:
    return bool(_STOCHASTIC.fullmatch(name))


def fixed_training_arguments(tree: LayerTree) -> dict[int, bool]:
    """For each layer that a functional model calls with `training=`, by its id: that value."""
    graphs = filter(None, map(private.network, tree.layers))
    given = [
        (layer, private.call_arguments(node).get("training"))
        for graph in graphs
        for layer, node in private.nodes_in_run_order(graph)
    ]
    return {id(layer): value for layer, value in given if isinstance(value, bool)}


def is_turned_off(layer: Layer) -> bool:
    """Whether a random layer acts as in inference for now, though it was not built so."""
    return TURNED_OFF in vars(layer)


def follows_learning_phase(layer: Layer) -> bool:
    rates = (getattr(layer, name, 0) for name in ("dropout", "recurrent_dropout"))
    has_dropout = any(isinstance(rate, float) and rate > 0 for rate in rates)
    return is_stochastic(layer) or has_dropout or class_name(layer).startswith("BatchNormalization")


def coarsest_precision(tree: LayerTree) -> str | None:
    """The dtype of least precision that any layer computes in."""
    found = {str(private.compute_dtype(layer)) for layer in tree.layers}
    return next((dtype for dtype in ("bfloat16", "float16") if dtype in found), None)


def takes_floats(model: Model) -> bool:
    """Whether a Sequential starts with a layer that does arithmetic, so that integer data is not ids."""
    if type(model).__name__ != "Sequential" or not model.layers:
        return False
    first = model.layers[0]
    if is_model(first):
        return takes_floats(first)
    kind = class_name(first)
    return is_stock(first) and kind != "Embedding" and bool(_ROW_WISE.fullmatch(kind))
