"""The names of `legacy_grads.backend`. At each call, a name leads to the real backend or to ours."""

from __future__ import annotations

import inspect
import types
from typing import Any, Callable

from .._keras.process import is_on_tensorflow, require_tensorflow
from .._tensorflow.core import is_symbolic, load, tf
from .._values import nest
from .._values.framework_types import Tensors
from .._values.patching import disguised
from ..errors import RequestError
from . import function, gradients, lifting, loss, optimizers, phase, sessions, settings, variables
from .by_version import eager_weights, handover, nodes
from .ops import arithmetic, control, convolutions, nn, randomness, shapes

_NAMES = {
    arithmetic: """abs all any argmax argmin batch_dot cast clip cos cumprod cumsum dot equal exp greater greater_equal
        identity l2_normalize less less_equal log logsumexp max maximum mean min minimum not_equal pow prod round sign
        sin sqrt square std stop_gradient sum var""",
    control: "foldl foldr map_fn print_tensor rnn switch",
    convolutions: """conv1d conv2d conv2d_transpose conv3d conv3d_transpose depthwise_conv2d local_conv1d local_conv2d
        pool2d pool3d separable_conv1d separable_conv2d""",
    function: "batch_get_value eval function get_session get_value",
    gradients: "gradients",
    lifting: "is_tensor",
    loss: "model_loss",
    nn: """batch_normalization bias_add binary_crossentropy categorical_crossentropy ctc_batch_cost ctc_decode
        ctc_label_dense_to_sparse elu hard_sigmoid in_top_k normalize_batch_in_training relu sigmoid softmax softplus
        softsign sparse_categorical_crossentropy tanh""",
    nodes: "is_keras_tensor",
    optimizers: "get_gradients get_updates",
    phase: """clear_session gradient_override_map in_test_phase in_train_phase learning_phase learning_phase_scope
        set_learning_phase""",
    randomness: """dropout random_binomial random_normal random_normal_variable random_uniform random_uniform_variable
        truncated_normal""",
    settings: """backend cast_to_floatx epsilon floatx get_uid image_data_format image_dim_ordering name_scope
        normalize_data_format set_epsilon set_floatx set_image_data_format set_image_dim_ordering""",
    shapes: """arange batch_flatten concatenate expand_dims flatten gather is_sparse one_hot ones_like
        permute_dimensions repeat repeat_elements reshape resize_images resize_volumes reverse shape slice
        spatial_2d_padding spatial_3d_padding squeeze stack temporal_padding tile to_dense transpose zeros_like""",
    variables: """batch_set_value constant count_params dtype eye get_variable_shape int_shape is_placeholder
        moving_average_update ndim ones placeholder set_value update update_add update_sub variable zeros""",
}
OURS = {name: getattr(module, name) for module, names in _NAMES.items() for name in names.split()}
_MEANINGLESS = (sessions.set_session, sessions.manual_variable_initialization, sessions.reset_uids)
_IN_EAGER_MODE = {**OURS, **{function.__name__: function for function in _MEANINGLESS}}
# The functions that differentiate, each with its argument for the sources.
_SOURCES = {"gradients": "variables", "get_gradients": "params", "get_updates": "params"}


_ON_EVERY_BACKEND = {
    *_NAMES[arithmetic].split(),
    *_NAMES[settings].split(),
    *("hard_sigmoid", "binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy"),
} - {"backend", "batch_dot", "dot", "name_scope"}


def _real_gradients(loss: Tensors, variables: Tensors, grad_ys: Tensors = None) -> Any:
    graph = handover.keras_graph()
    if graph is None and grad_ys is None:
        return handover.real_backend().gradients(loss, variables)
    with (graph or tf.compat.v1.get_default_graph()).as_default():
        return tf.gradients(loss, variables, grad_ys)


# Where the real backend has another way, or none.
_HANDED_OVER: dict[str, Callable[..., Any]] = {
    "get_gradients": lambda optimizer, loss, params: optimizers.clipped(
        optimizer, optimizer.get_gradients(loss, params)
    ),
    "get_session": lambda: handover.v1_backend().get_session(),
    "get_updates": lambda optimizer, loss, params: optimizer.get_updates(loss=loss, params=params),
    "gradients": _real_gradients,
}


def _implementation(name: str) -> Callable[..., Any]:
    real = handover.real_backend()
    if real is None:
        return _IN_EAGER_MODE[name]
    if name in handover.BEFORE_KERAS_TENSORS and handover.keras_graph() is not None:
        return handover.BEFORE_KERAS_TENSORS[name]
    found = _HANDED_OVER.get(name) or getattr(real, name, None) or OURS.get(name)
    return found or getattr(handover.v1_backend(), name)


def _entry(name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        if not is_on_tensorflow():
            if name not in _ON_EVERY_BACKEND:
                require_tensorflow(f"K.{name}")
            return OURS[name](*args, **kwargs)
        implementation, graph = _implementation(name), handover.keras_graph()
        if graph is None:
            return implementation(*args, **kwargs)
        eager_weights.keep_operators_symbolic()
        if name in _SOURCES:
            given = inspect.signature(OURS[name]).bind(*args, **kwargs).arguments
            eager_weights.warn_of_computed_values(graph, given["loss"], given[_SOURCES[name]])
        if name != "function" and any(map(is_symbolic, nest.flatten((args, kwargs)))):
            with graph.as_default():
                return implementation(*args, **kwargs)
        result = implementation(*args, **kwargs)
        return eager_weights.as_constant(result) if name == "constant" else result

    entry = disguised(_IN_EAGER_MODE[name], call)
    entry.__name__ = entry.__qualname__ = name
    entry.__module__ = "legacy_grads.backend"
    return entry


def entries() -> dict[str, Callable[..., Any]]:
    return {name: _entry(name) for name in _IN_EAGER_MODE}


def of_real_backend(name: str) -> Any:
    real = None if name.startswith("_") else handover.real_backend()
    if not hasattr(real, name) or real is None:
        raise AttributeError(f"legacy_grads.backend has no {name!r}. It has the backend of Keras 2.2.4; see keras.ops.")
    return getattr(real, name)


class LiftedModule:
    """`K.tf`: TensorFlow, whose functions make expressions as those of K do."""

    def __init__(self, find: Callable[[], Any] = load) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._find(), name)
        if isinstance(found, types.ModuleType):
            return LiftedModule(lambda: found)
        if not inspect.isfunction(found) or handover.real_backend() is not None:
            return found
        if name in ("gradients", "hessians"):
            raise RequestError(f"K.tf.{name} would see each tensor apart from what it comes from. Use K.gradients.")
        return lifting.lifted(found)
