"""Every private attribute of Keras that the package relies on, each read from Keras's source.

"Keras 2" is tf.keras and tf_keras. Its v1 engine (`training_v1`, and all of TF 1.15) compiles a symbolic
loss; its v2 engine has `train_step`. "Standalone" is multi-backend Keras up to 2.3.1.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import importlib
import inspect
import re
import sys
import threading
from types import SimpleNamespace
from typing import Any, Callable, Iterator, Sequence

from numpy import ndarray

from .._tensorflow.core import tf
from .._values import nest
from .._values.framework_types import Graph, KerasNode, Layer, Loss, Model, Module, Optimizer, Tensor, Tensors, Variable
from ..errors import StackError
from .process import is_on_tensorflow

# Lists that a call appends to. They may be checkpoint wrappers, which do not survive a deletion.
GROWING_LISTS = (
    "_losses",
    "_updates",
    "_eager_losses",
    "_inbound_nodes",
    "_outbound_nodes",
    "_inbound_nodes_value",
    "_outbound_nodes_value",
    "inbound_nodes",  # up to Keras 2.1.2
    "outbound_nodes",
)
_IGNORE_UPDATES = SimpleNamespace(update_state=lambda *args, **kwargs: None)


def module(package: str, *names: str) -> Any:
    """The first of these modules that exists in a Keras's source package."""
    for name in names[:-1]:
        with contextlib.suppress(ImportError):
            return importlib.import_module(f"{package}.{name}")
    return importlib.import_module(f"{package}.{names[-1]}")


def mentions(function: Callable[..., Any], name: str) -> bool:
    """Whether a Keras function uses `name`: a test for a feature that no version number marks reliably."""
    return name in inspect.unwrap(function).__code__.co_names


# Structure


def sublayers(layer: Layer) -> list[Any]:
    if hasattr(layer, "_flatten_layers"):
        return list(layer._flatten_layers(include_self=False, recursive=False))
    if hasattr(layer, "layers") and isinstance(layer.layers, list) and hasattr(layer, "fit"):
        return list(layer.layers)
    found = []
    for value in vars(layer).values():
        found += [item for item in _tracked(value) if _is_layer(item) and item is not layer]
    return list({id(item): item for item in found}.values())


def _is_layer(value: object) -> bool:
    return hasattr(value, "_inbound_nodes") or hasattr(value, "inbound_nodes")


def _tracked(value: object) -> list[Any]:
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in _tracked(item)] if isinstance(value, (list, tuple)) else [value]


def is_container(model: Model) -> bool:
    """Whether this is a model of a Keras before 2.2, where each has a graph of layers."""
    return any(base.__name__ == "Container" and base.__module__.startswith("keras.") for base in type(model).__mro__)


def hands_work_on(model: Model) -> bool:
    """Whether this is a Sequential of before Keras 2.2, which hands all work to a functional model."""
    return hasattr(type(model), "_flattened_layers") and is_container(model) and bool(model.layers)


def working_model(model: Model) -> Any:
    if not hands_work_on(model):
        return model
    if not model.built:
        model.build()
    return model.model


def network(model: Model) -> Any:
    """The functional graph behind a model; None for a subclassed one, or a Sequential that has none yet."""
    if is_container(model):
        return working_model(model)
    if getattr(model, "_functional", None) is not None:
        return model._functional
    if hasattr(model, "_inputs_struct") or getattr(model, "_is_graph_network", False):
        return model if getattr(model, "_nodes_by_depth", None) else None
    return None


def shape_is_inferred(model: Model) -> bool:
    """A Keras 2 Sequential without an input shape takes one from each call."""
    return getattr(model, "_has_explicit_input_shape", True) is False


def declares_input_shape(layer: Layer) -> bool:
    return any(vars(layer).get(name) is not None for name in ("batch_input_shape", "_batch_input_shape"))


def input_structure(graph: Graph) -> Any:
    return _structure(graph, "_inputs_struct", "_nested_inputs", graph.inputs)


def output_structure(graph: Graph) -> Any:
    return _structure(graph, "_outputs_struct", "_nested_outputs", graph.outputs)


def _structure(graph: Graph, keras3: str, keras2: str, flat: Sequence[Any]) -> Any:
    for name in (keras3, keras2):
        found = vars(graph).get(name)
        if found is not None and not (isinstance(found, list) and len(found) == 1):
            return found
    return flat[0] if len(flat) == 1 else list(flat)


def producer(tensor: Tensor) -> Any:
    """The layer that made a symbolic tensor, if Keras noted it."""
    history = getattr(tensor, "_keras_history", None)
    return None if history is None else history[0]


def keep_out_of_history(tensor: Tensor) -> Any:
    """Stops the v1 engine from wrapping the ops behind `tensor` in new layers."""
    tensor._keras_history_checked = True
    return tensor


def nodes_in_run_order(graph: Graph) -> list[tuple[Any, Any]]:
    """Each node of a functional graph with its layer, in the order that a call runs them."""
    by_depth = graph._nodes_by_depth if hasattr(graph, "_nodes_by_depth") else graph.nodes_by_depth
    nodes = [node for depth in sorted(by_depth, reverse=True) for node in by_depth[depth]]
    return [(node.operation if hasattr(node, "operation") else node.outbound_layer, node) for node in nodes]


def call_arguments(node: KerasNode) -> dict[str, Any]:
    found = vars(node).get("call_kwargs") or vars(node).get("arguments") or {}
    return getattr(found, "kwargs", found)


def node_arguments(node: KerasNode) -> list[Any]:
    """All that a node of Keras 3 hands to its op."""
    return [*node.arguments.args, *node.arguments.kwargs.values()]


def is_symbolic_layer(layer: Layer) -> bool:
    """Whether the layer belongs to standalone Keras or to the v1 engine."""
    return (
        hasattr(layer, "_per_input_losses")
        or hasattr(layer, "_set_connectivity_metadata_")
        or ("_originally_built_as_v1" in vars(layer) or any(c.__module__.endswith("_v1") for c in type(layer).__mro__))
    )


def inbound_nodes(layer: Layer) -> list[Any]:
    return list(layer._inbound_nodes if hasattr(layer, "_inbound_nodes") else layer.inbound_nodes)


def state_variables(layer: Layer) -> list[Any]:
    """The weights that the layer itself declared untrainable, such as moving statistics."""
    return list(vars(layer).get("_non_trainable_weights", ())) + list(vars(layer).get("_non_trainable_variables", ()))


def compute_dtype(layer: Layer) -> Any:
    return getattr(layer, "compute_dtype", None) or getattr(layer, "_compute_dtype", None)


def attention_heads(layer: Layer) -> int:
    return vars(layer).get("_num_heads") or vars(layer).get("num_query_heads") or 1


def expects_training(model: Model) -> bool:
    if hasattr(model, "_call_has_training_arg"):
        return model._call_has_training_arg
    return getattr(model, "_expects_training_arg", False)


def is_v1_engine(model: Model) -> bool:
    return "_compile_distribution" in vars(model)


def runs_eagerly(model: Model) -> bool:
    return bool(getattr(model, "_run_eagerly", False) or getattr(model, "dynamic", False))


@contextlib.contextmanager
def engine_classes(package: str, model: Model, layers: Callable[[], Sequence[Any]]) -> Iterator[None]:
    """Gives the model the base classes that it was built with.

    Keras 2 swaps the bases of its classes, for all instances, whenever a layer is made in the other mode.
    """
    v1 = is_v1_engine(model)
    if v1 == hasattr(type(model), "_prepare_total_loss"):
        yield
        return
    swap_class = module(package, "utils.version_utils").swap_class
    pairs = [
        (module(package, "engine.training").Model, module(package, "engine.training_v1").Model),
        (module(package, "engine.base_layer").Layer, module(package, "engine.base_layer_v1").Layer),
    ]

    def swap(classes: Any, use_v2: bool) -> None:
        for cls in classes:
            for v2_class, v1_class in pairs:
                swap_class(cls, v2_class, v1_class, use_v2)

    swap([type(model)], not v1)
    classes = {type(model), *map(type, layers())}
    swap(classes, not v1)
    try:
        yield
    finally:
        swap(classes, v1)


# Settings

# What Keras notes on its objects for itself. A name that is missing here costs a trace, and never a wrong result.
_BOOKKEEPING = frozenset(
    """_losses _updates _eager_losses _inbound_nodes _outbound_nodes _inbound_nodes_value _outbound_nodes_value
    _loss_ids _losses_override _per_input_losses _per_input_updates _thread_local _tracker _called _parent_path _path
    _metrics _metrics_lock _metrics_tensors _obj_reference_counts_dict _self_tracked_trackables
    _self_name_based_restores
    _self_unconditional_checkpoint_dependencies _self_unconditional_dependency_names _self_saveable_object_factories
    _self_unconditional_deferred_dependencies _self_update_uid _self_setattr_tracking _attribute_sentinel
    _saved_model_inputs_spec _saved_model_args_spec _build_input_shape _build_shapes_dict _auto_config
    _call_signature _call_signature_parameters _call_context_args _call_has_context_arg _call_spec _call_fn_args
    _input_spec _name_scope _name_scope_on_declaration _allow_sum_over_batch_size _instrumented_keras_api
    _instrumented_keras_layer_class _instrumented_keras_model_class _initial_weights _initial_dtype
    _captured_weight_regularizer _build_wrapper _layers _input_layers _output_layers _tracked _seed_generators
    call_signature_parameters _saved_model_arg_spec input_spec state_spec _convolution_op _dropout_mask
    _recurrent_dropout_mask _dropout_mask_cache _recurrent_dropout_mask_cache inbound_nodes outbound_nodes""".split()  # noqa: SIM905
)
_MODEL_BOOKKEEPING = re.compile(
    r"""history | optimizer | stop_(training|evaluating|predicting) | _?(train|test|predict)(_tf)?_function
    | loss | loss_(weights|functions|weights_list) | total_loss | compiled | compiled_(loss|metrics) | _compile_\w+
    | _compiled_\w+ | _loss_tracker | _is_compiled | _?(weighted_)?metrics(_names|_tensors|_updates)?
    | _training_endpoints
    | targets | sample_weights | sample_weight_modes? | _feed_\w+ | _collected_trainable_weights | _function_kwargs
    | _?(inputs|outputs) | _(inputs|outputs)_struct | _nested_(inputs|outputs) | (input|output)_names
    | _output_\w+_cache
    | _(nodes|layers|operations)_by_depth | _nodes | _network_nodes | _operations | _(input|output)_coordinates
    | _tensor_usage_count | _layer_call_argspecs | _created_nodes | _eval_\w+ | _(train|test|predict)_counter
    | _training_state | _checkpoint | _trackable_saver | _cluster_coordinator | _distributed_\w+_cache
    | _per_output_\w+ | _?steps_per_execution | _?jit_compile | _successful_loop_finish | _initial_(epoch|step)""",
    re.VERBOSE,
)


def settings_of(value: object) -> dict[str, Any]:
    """An object's attributes. For one of Keras, without those that Keras's own call of it does not compute with."""
    attributes = dict(vars(value))
    if not any(base.__module__.startswith(("keras.", "tf_keras.", "tensorflow.")) for base in type(value).__mro__):
        return attributes
    is_model = hasattr(type(value), "predict")
    return {name: item for name, item in attributes.items() if _is_setting(name, is_model)}


@functools.lru_cache(maxsize=4096)
def _is_setting(name: str, is_model: bool) -> bool:
    is_for_building = name in ("build", "quantize") or name.endswith(("_initializer", "_constraint"))
    return not (name in _BOOKKEEPING or is_for_building or (is_model and _MODEL_BOOKKEEPING.fullmatch(name)))


def constants_in_nodes(layer: Layer) -> list[Any]:
    """The arrays and functions that a functional model hands to its layers and ops."""
    nodes = (node for nodes in (vars(layer).get("_nodes_by_depth") or {}).values() for node in nodes)
    given = (
        vars(node).get("_flattened_arguments") or getattr(vars(node).get("arguments"), "_flat_arguments", ())
        for node in nodes
    )
    return [value for values in given for value in values if isinstance(value, ndarray) or callable(value)]


def is_loss_object(value: object) -> bool:
    return any(base.__name__ == "Loss" and "keras" in base.__module__ for base in type(value).__mro__)


def is_dtype_policy(value: object) -> bool:
    return type(value).__name__ in ("DTypePolicy", "FloatDTypePolicy", "Policy") and "keras" in type(value).__module__


# Tensors


def mask_of(tensor: Tensor) -> Any:
    if not is_on_tensorflow():  # an array of JAX takes no attribute
        return module("keras.src", "backend.common.masking").get_keras_mask(tensor)
    return getattr(tensor, "_keras_mask", None)


def with_mask(tensor: Tensor, mask: Tensor) -> Any:
    if is_on_tensorflow():
        tensor._keras_mask = mask
    else:
        module("keras.src", "backend.common.masking").set_keras_mask(tensor, mask)
    return tensor


def cached_logits(tensor: Tensor) -> Any:
    return getattr(tensor, "_keras_logits", None)


def mark_as_standalone_input(tensor: Tensor) -> None:
    """The notes that standalone Keras expects on each input."""
    tensor._keras_shape, tensor._uses_learning_phase = tuple(tensor.shape.as_list()), False


def carry_over(source: Tensor, target: Tensor, *, logits: bool = True) -> Any:
    """Gives `target` the notes that Keras keeps on `source`."""
    if not is_on_tensorflow():
        return with_mask(target, mask_of(source))
    names = ["_keras_mask", "_keras_shape", "_uses_learning_phase"]
    if logits:
        names.append("_keras_logits")
    for name in names:
        if hasattr(source, name):
            setattr(target, name, getattr(source, name))
    return target


# State that a call changes


def fresh_call_state(layer: Layer) -> None:
    """Replaces the holders of per-call state with copies. The caller puts the originals back."""
    attributes = layer.__dict__
    for name in GROWING_LISTS:
        if name in attributes and type(attributes[name]) is not list:
            attributes[name] = list(attributes[name])
    if isinstance(attributes.get("_thread_local"), threading.local):
        attributes["_thread_local"] = threading.local()


def call_state_holders(layer: Layer) -> list[Any]:
    """Dicts outside the layer that a call changes: its seed counter, and standalone Keras's node arguments."""
    generator = vars(layer).get("_random_generator")
    holders = [] if generator is None else [vars(generator)]
    arguments = (vars(node).get("arguments") for node in inbound_nodes(layer))
    return holders + [found for found in arguments if isinstance(found, dict)]


def seed_generators() -> list[Any]:
    """The `random.Random` that `keras.utils.set_random_seed` installs in Keras 2."""
    backends = (sys.modules.get(name) for name in ("keras.backend", "keras.src.backend", "tf_keras.src.backend"))
    holders = (vars(backend).get("_SEED_GENERATOR") for backend in backends if backend)
    return list(filter(None, (getattr(holder, "generator", None) for holder in holders)))


@contextlib.contextmanager
def trainable_as_compiled(model: Model) -> Iterator[None]:
    """Sets, for a while, the `trainable` flags that Keras 2 saw in `compile` and trains with."""
    compiled = getattr(model, "_compiled_trainable_state", None) or {}
    if not hasattr(model, "_set_trainable_state") or all(each.trainable == flag for each, flag in compiled.items()):
        yield
        return
    current = model._get_trainable_state()
    model._set_trainable_state(compiled)
    try:
        yield
    finally:
        model._set_trainable_state(current)


def weights_collected_by_compile(model: Model) -> list[Any]:
    with trainable_as_compiled(model):
        return list(getattr(model, "_collected_trainable_weights", None) or model.trainable_weights)


# Sessions and the learning phase


def tracks_variable(backend: Module, graph: Graph, variable: Variable) -> bool:
    """Whether this Keras's session is the one that initialises `variable`. Keras 2.2.4 takes them all."""
    tracked = getattr(backend, "_GRAPH_VARIABLES", None)
    return tracked is None or (graph in tracked and any(each is variable for each in tracked[graph]))


def current_session(backend: Module) -> Any:
    """Keras's own session, without making one."""
    holder = backend._SESSION
    return getattr(holder, "session", None) if isinstance(holder, threading.local) else holder


def sessions_of_threads(backend: Module) -> list[Any]:
    """Keras's own session in each thread. Only the collector sees the values that a local has for other threads."""
    if not isinstance(backend._SESSION, threading.local):
        return []
    tables = [each for each in gc.get_referents(backend._SESSION) if type(each) is dict]
    found = [each.get("session") for table in tables for each in list(table.values()) if type(each) is dict]
    return list({id(session): session for session in found if session is not None}.values())


def session_callable(function: Any) -> tuple[Any, Any]:
    """The session that a `K.function` last ran in, and its callable there."""
    return vars(function).get("_session"), vars(function).get("_callable_fn")


def was_initialized(variable: Variable) -> bool:
    return getattr(variable, "_keras_initialized", False)


def fixed_learning_phase(backend: Module, graph: Graph) -> bool:
    return isinstance(dict(backend._GRAPH_LEARNING_PHASES).get(graph), int)


@contextlib.contextmanager
def learning_phase_as(backend: Module, graph: Graph, value: object) -> Iterator[None]:
    phases = backend._GRAPH_LEARNING_PHASES
    before = phases[graph] if graph in phases else None  # noqa: SIM401 (get would make a placeholder in TF 2.2)
    phases[graph] = value
    try:
        yield
    finally:
        if before is None:
            del phases[graph]
        else:
            phases[graph] = before


# The symbolic loss of standalone Keras and the v1 engine


def set_inputs(model: Model, sample: Tensors) -> None:
    model._set_inputs(sample)


def make_train_function(model: Model) -> None:
    working_model(model)._make_train_function()


def feed_inputs(model: Model) -> list[Any]:
    """`_feed_inputs`, unless some input is a ready tensor. A session can feed those too."""
    feeds = list(getattr(model, "_feed_inputs", ()))
    return feeds if len(feeds) == len(model.inputs) else list(model.inputs)


def has_symbolic_loss(model: Model) -> bool:
    is_compiled = getattr(model, "_is_compiled", False) or is_container(model)
    return is_compiled and getattr(model, "total_loss", None) is not None


def weighted_masked_objective(loss: Loss) -> Any:
    """How standalone Keras before 2.3 weighs, masks and averages a loss function."""
    found = module("keras", "engine.training_utils", "engine.training")
    return (vars(found).get("weighted_masked_objective") or found._weighted_masked_objective)(loss)


def feed_targets(model: Model) -> list[Any]:
    """`_feed_targets`, one for each output; None where an output has no loss."""
    if hasattr(model, "_training_endpoints"):
        return [endpoint.training_target.target for endpoint in model._training_endpoints]
    return list(model.targets)


def feed_sample_weights(model: Model) -> list[Any]:
    """`_feed_sample_weights`, one for each output. The v1 engine has none until it is given weights."""
    if hasattr(model, "_training_endpoints"):
        return [endpoint.sample_weight for endpoint in model._training_endpoints]
    return list(model.sample_weights)


def v1_output_loss(package: str, loss: Loss, y: Tensor, output: Tensor, weights: Tensor, mask: Tensor) -> Any:
    """One output's loss by the v1 engine's own code, run on a private stand-in for the model."""
    training = module(package, "engine.training_v1", "engine.training")
    endpoint = training._TrainingEndpoint(output, "output", loss, 1.0, training._TrainingTarget(y), None, weights)
    stand_in = SimpleNamespace(
        run_eagerly=False,
        _training_endpoints=[endpoint],
        inputs=[],
        outputs=[output],
        losses=[],
        get_losses_for=lambda inputs: [],
    )
    return training.Model._prepare_total_loss(stand_in, [mask])


def v1_averages_over_valid_steps(package: str) -> bool:
    training = module(package, "engine.training_v1", "engine.training")
    if not mentions(training.Model._prepare_total_loss, "apply_valid_mask"):
        return False
    return not hasattr(training.losses_utils.apply_valid_mask, "__wrapped__")  # as it is under enable_legacy


# The loss containers of the v2 engine and of Keras 3


def v2_container(package: str, loss: Loss, loss_weights: Any, output_names: Sequence[str] | None) -> Any:
    """A loss container that keeps no running mean."""
    container_class = module(package, "engine.compile_utils").LossesContainer
    with tf.init_scope():  # it makes variables, which a trace must not
        container = container_class(loss, loss_weights, output_names=output_names)
    container._loss_metric = container._total_loss_mean = _IGNORE_UPDATES
    container._create_metrics = lambda: setattr(container, "_per_output_metrics", [None] * len(container._losses))
    return container


def keras3_container(loss: Loss, loss_weights: Any, output_names: Sequence[str] | None) -> Any:
    """A loss container that keeps no running mean."""
    container = module("keras.src", "trainers.compile_utils").CompileLoss(loss, loss_weights, output_names=output_names)
    build = container.build

    def build_without_metrics(y_true: Tensor, y_pred: Tensor) -> None:
        # It makes variables, which a trace must not.
        with tf.init_scope() if is_on_tensorflow() else contextlib.nullcontext():
            build(y_true, y_pred)
        if hasattr(container, "_metrics"):
            container._metrics = [None] * len(container._metrics)

    container.build = build_without_metrics
    return container


def compiled_container(model: Model) -> Any:
    return vars(model).get("_compile_loss") or vars(model).get("compiled_loss")


def container_arguments(container: Any) -> tuple[Any, Any, Any]:
    """The loss, the loss weights and the output names that `compile` was given."""
    if hasattr(container, "_user_losses"):
        return container._user_losses, container._user_loss_weights, container._output_names
    return container._user_loss, container._user_loss_weights, container.output_names


def loss_as_given(model: Model) -> Any:
    """The loss and the loss weights of the last `compile`, in any engine."""
    container = compiled_container(model)
    return (
        (vars(model).get("loss"), vars(model).get("loss_weights"))
        if container is None
        else container_arguments(container)[:2]
    )


def install_container(model: Model, container: Any) -> None:
    """Makes `compute_loss` use `container`. The caller restores the model's attributes."""
    is_keras3 = hasattr(type(model), "stateless_call")
    model.__dict__["_compile_loss" if is_keras3 else "compiled_loss"] = container


def keras3_compute_loss(
    model: Model, x: Tensors, y: Tensors, outputs: Tensors, weights: Tensors, training: bool
) -> Any:
    if hasattr(model, "_compute_loss"):
        return model._compute_loss(x=x, y=y, y_pred=outputs, sample_weight=weights, training=training)
    return model.compute_loss(x=x, y=y, y_pred=outputs, sample_weight=weights)


def loss_options(loss: Loss) -> dict[str, Any]:
    return dict(getattr(loss, "_fn_kwargs", {}))


def losses_for_all_inputs(model: Model, inputs: Tensors) -> list[Any]:
    return [*model.get_losses_for(None), *model.get_losses_for(nest.flatten(inputs))]


def added_losses(layer: Layer) -> list[Any]:
    return list(vars(layer).get("_losses", ()))


def lasting_penalty_count(layer: Layer) -> int:
    is_per_call = hasattr(layer, "_loss_ids")  # Keras 3
    return 0 if is_per_call else len(added_losses(layer)) + len(vars(layer).get("_callable_losses", ()))


# Opening old files


def functional_class(family_package: str) -> Any:
    """The class behind Keras 3's `Model(inputs, outputs)`."""
    return module(family_package, "models.functional").Functional


@contextlib.contextmanager
def call_context_preserved() -> Iterator[None]:
    """Undoes Keras 3's handing on of one layer's `training` to all layers that run after it."""
    context = module("keras.src", "backend.common.global_state").get_global_attribute("current_call_ctx")
    before = {} if context is None else dict(vars(context))
    try:
        yield
    finally:
        if context is not None:
            vars(context).clear()
            vars(context).update(before)


def own_weights(model: Model) -> list[Any]:
    """The weights that a model holds outside its layers."""
    trainable = [*vars(model).get("_trainable_weights", ()), *vars(model).get("_trainable_variables", ())]
    return trainable + state_variables(model)


def replace_initial_value(variable: Variable, value: object) -> None:
    """Makes a graph variable start from `value` in every session. None may have run its initializer yet."""
    variable.initializer._update_input(1, tf.constant(value, variable.dtype))


def keep_beside_weights(layer: Layer, name: str, variable: Variable) -> None:
    """An attribute that is not among the layer's weights, and that a SavedModel still finds."""
    layer.__dict__[name] = variable
    if hasattr(layer, "_track_trackable"):  # on TensorFlow
        layer._track_trackable(variable, name, overwrite=True)
    else:
        layer.__dict__.setdefault("_beside_weights", {})[name] = variable


def kept_beside_weights(layer: Layer) -> list[Variable]:
    return list(vars(layer).get("_beside_weights", {}).values())


def require_in_state(variable: Variable, who: str) -> None:
    """Keras's own step on JAX drops what is assigned to a variable that is none of the model's."""
    scopes = sys.modules.get("keras.src.backend.common.stateless_scope")
    scope = scopes and hasattr(variable, "path") and scopes.get_stateless_scope()
    if scope and scope.state_mapping and id(variable) not in scope.state_mapping:
        raise StackError(f"On JAX, {who} trains only in a model that pinned.compile has compiled. Compile it so.")


def variable_for_session(backend: Module, value: Any, name: str) -> Any:
    """One that does not train, and that the session of Keras 2 initializes."""
    variable = backend.variable(value, dtype=value.dtype.name, name=name)
    variable._trainable = False
    return variable


# The state of an optimizer


def index_in(optimizer: Optimizer, variable: Variable) -> int:
    return optimizer._get_variable_index(variable)


# Where the stock optimizers of Keras 3 keep their slots, in the order in which Keras 2 saved them.
KERAS3_SLOTS = {
    "SGD": ("momentums",),
    "Adam": ("_momentums", "_velocities"),
    "Adadelta": ("_accumulated_grads", "_accumulated_delta_vars"),
}
# Keras 3's names for the slots of the optimizers of TF 2.11 to 2.15, in the groups in which those made them.
RECENT_SLOTS = {
    **dict.fromkeys(("Adam", "AdamW"), ("_momentums _velocities", "_velocity_hats")),
    "SGD": ("momentums",),
    "RMSprop": ("_velocities", "_momentums", "_average_gradients"),
    "Adagrad": ("_accumulators",),
    "Adadelta": ("_accumulated_grads _accumulated_delta_vars",),
    "Adamax": ("_m _u",),
    "Ftrl": ("_accumulators _linears",),
}


def create_slots(optimizer: Optimizer, variables: Sequence[Variable]) -> None:
    """Makes the slots of an optimizer of tf.keras up to TF 2.10, in the order in which it lists them."""
    with tf.name_scope(optimizer._name):
        optimizer.iterations  # noqa: B018 (the first use makes it)
        optimizer._create_hypers()
        optimizer._create_slots(variables)


def momentum_product(nadam: Optimizer) -> Any:
    """Ours, that of tf.keras, or that of standalone Keras."""
    return next(getattr(nadam, name) for name in ("momentum_product", "_m_cache", "m_schedule") if hasattr(nadam, name))


# Tapping a training step

CLIPS_GRADIENTS = "_clip_gradients"


def variables_trained_by(optimizer: Optimizer) -> list[Any]:
    return list(optimizer._trainable_variables)


def steps_per_execution(model: Model) -> int:
    return int(vars(model).get("steps_per_execution", 0) or _number(getattr(model, "_steps_per_execution", None)) or 1)


def _number(value: object) -> Any:
    return value.numpy() if hasattr(value, "numpy") else value


def v1_eager_train_function_cell(model: Model) -> Any:
    """The closure cell with the `tf.function` that TF 1.15's eager `fit` runs. `fit` holds the closure already."""
    function = getattr(model, "_distributed_function_cache", {}).get(hash(("train", "v2")))
    if function is None:
        return None
    return dict(zip(function.__code__.co_freevars, function.__closure__))["distributed_function"]


def after_train_function_is_made(model: Model, then: Callable[[], None] | None) -> None:
    """Calls `then` each time that the model has made its train function. None takes the hook away."""

    def make() -> None:
        type(model)._make_train_function(model)
        assert then is not None
        then()

    if then is None:
        model.__dict__.pop("_make_train_function", None)
    else:
        model.__dict__["_make_train_function"] = make


def replace_updates(function: Any, updates: Any) -> None:
    """A `K.function` keeps the session's callable for the ops that it had."""
    function.updates_op, function._callable_fn = updates, None
