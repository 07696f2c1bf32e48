"""The private modules and names of TensorFlow that contrib and Estimator use, and that have since moved or gone."""

from __future__ import annotations

import ast
import functools
import os
import re
from typing import Any

from ..._tensorflow.core import internal
from .. import stock
from ..facade import Facade, gone, no_attribute

# All paths are below tensorflow.python.
_MOVED_MODULES = {
    r"distribute\.distribution_strategy_context": "distribute.distribute_lib",
    r"training\.checkpoint_management": "checkpoint.checkpoint_management",
    r"training\.(gen_)?training_ops": "ops.gen_training_ops",
    r"training\.saving\.functional_saver": "checkpoint.functional_saver",
    r"training\.tracking\.(base|data_structures|layer_utils|python_state)": r"trackable.\1",
    r"training\.tracking\.graph_view": "checkpoint.graph_view",
    r"training\.tracking\.tracking": "trackable.autotrackable",
    r"training\.tracking\.util": "checkpoint.checkpoint",
}
_NOW_IN_KERAS = {
    "tensorflow.python.feature_column.dense_features": "feature_column.dense_features",
    "tensorflow.python.feature_column.dense_features_v2": "feature_column.dense_features_v2",
    "tensorflow.python.ops.losses.loss_reduction": "utils.losses_utils",
}
_MOVED = {
    "data.ops.iterator_ops.IteratorV2": "data.ops.iterator_ops.OwnedIterator",
    "distribute.parameter_server_strategy.ParameterServerStrategy": (
        "distribute.parameter_server_strategy.ParameterServerStrategyV1"
    ),
    "eager.function.Function": "eager.def_function.Function",
    "eager.function.defun": "eager.def_function.function",
    "framework.ops.convert_n_to_tensor_or_indexed_slices": (
        "framework.indexed_slices.convert_n_to_tensor_or_indexed_slices"
    ),
    "pywrap_tensorflow.NewCheckpointReader": "training.py_checkpoint_reader.NewCheckpointReader",
    "saved_model.utils_impl.get_variables_dir": "saved_model.path_helpers.get_variables_dir",
    "saved_model.utils_impl.get_variables_path": "saved_model.path_helpers.get_variables_path",
    "tpu.tpu_system_metadata._TPUSystemMetadata": "tpu.tpu_system_metadata.TPUSystemMetadata",
    "trackable.autotrackable.TrackableResource": "trackable.resource.TrackableResource",
    "util.nest.is_sequence": "util.nest.is_nested",
}
# Each is taken from its old file, with what it needs there and today's file lacks.
_GONE = (
    "data.experimental.ops.iterator_ops.CheckpointInputPipelineHook",
    "distribute.distribute_lib.get_loss_reduction",
    "eager.context.list_devices",
    "feature_column.feature_column_v2.LinearModel",
    "feature_column.feature_column_v2._BaseFeaturesLayer",
    "ops.resource_variable_ops._from_proto_fn",
    "ops.resource_variable_ops._to_proto_fn",
    "tpu.tpu._TPU_REPLICATE_ATTR",
)


def moved_module(name: str) -> Any:
    if name == "tensorflow.python.training.tracking":
        return Facade(name, functools.partial(_refuse, name), list)
    if name in _NOW_IN_KERAS:
        return stock.source(_NOW_IN_KERAS[name])
    for pattern, home in _MOVED_MODULES.items():
        match = re.fullmatch(rf"tensorflow\.python\.{pattern}", name)
        if match:
            return internal(match.expand(home))
    return None


def _refuse(module: str, name: str) -> Any:
    raise no_attribute(module, name)


def restore(old_tensorflow: str) -> None:
    internal("util.all_util").remove_undocumented = _no_registration  # contrib would strip today's `nest` with it
    for path, home in _MOVED.items():
        module, _, name = home.rpartition(".")
        _add(path, getattr(internal(module), name))
    for path, value in _written_anew().items():
        _add(path, value)
    for path in _GONE:
        module, _, name = path.rpartition(".")
        file = os.path.join(old_tensorflow, "python", *module.split(".")) + ".py"
        _define(name, file, vars(internal(module)))
    columns = internal("feature_column.feature_column_v2")
    _add("feature_column.feature_column_lib.LinearModel", columns.LinearModel)
    columns.LinearModel.variables = property(_unsplit_variables)


def _unsplit_variables(model: Any) -> list[Any]:
    """Keras now lists the parts of a partitioned variable, and Estimator looks for the whole bias."""
    parts = list(model.bias) if isinstance(model.bias, internal("ops.variables").PartitionedVariable) else [model.bias]
    return [*(weight for weight in model.weights if not any(weight is part for part in parts)), model.bias]


def _add(path: str, value: object) -> None:
    module, _, name = path.rpartition(".")
    vars(internal(module)).setdefault(name, value)


def _written_anew() -> dict[str, Any]:
    return {
        "feature_column.feature_column_lib.DenseFeatures": stock.api(1).layers.DenseFeatures,
        "feature_column.feature_column_lib.SequenceFeatures": stock.api(1).experimental.SequenceFeatures,
        "framework.common_shapes.call_cpp_shape_fn": None,
        "framework.op_def_registry.get_registered_ops": _RegisteredOps,
        "framework.ops.RegisterShape": _no_registration,
        "framework.ops.register_dense_tensor_like_type": _no_registration,
        "ops.summary_ops_v2.create_db_writer": gone("create_db_writer", "It is gone. Use create_file_writer."),
        "tpu.tpu_strategy_util.initialize_tpu_system": stock.tf.tpu.experimental.initialize_tpu_system,
        "util.tf_export.ESTIMATOR_API_NAME": "tensorflow",
        "util.tf_export.estimator_export": _Export,
    }


def _no_registration(*args: Any, **options: Any) -> Any:
    return lambda value: value


class _Export:
    def __init__(self, *names: str, **options: Any) -> None:
        pass

    def __call__(self, value: Any) -> Any:
        return value

    def export_constant(self, module: str, name: str) -> None:
        pass


class _RegisteredOps:
    def __getitem__(self, name: str) -> Any:
        return internal("framework.op_def_registry").get(name)


def _define(name: str, file: str, namespace: dict[str, Any]) -> None:
    """Runs the statement of the old file that binds the name, after those for the names that it uses."""
    statement = None if name in namespace else _bindings_in(file).get(name)
    if statement is None:
        return
    namespace[name] = None
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            _define(node.id, file, namespace)
    exec(compile(ast.Module([statement], []), file, "exec", dont_inherit=True), namespace)


@functools.lru_cache(maxsize=1)
def _bindings_in(file: str) -> dict[str, ast.stmt]:
    with open(file, "rb") as source:
        tree: Any = ast.parse(source.read())
    return {
        getattr(each, "asname", None) or getattr(each, "name", None) or getattr(each, "id", ""): statement
        for statement in tree.body
        for each in getattr(statement, "names", None) or getattr(statement, "targets", [statement])
    }
