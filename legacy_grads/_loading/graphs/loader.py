"""Imports a saved graph, and restores its values."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterable, Iterator, Mapping, Sequence

from numpy import ndarray

from ..._keras import weights as variables_io
from ..._tensorflow import graph_walk
from ..._tensorflow.core import internal, tf
from ..._tensorflow.messages import gist
from ..._tensorflow.saved_graph import SavedGraph, name_of, parts_of
from ..._values import model_files
from ..._values.framework_types import Graph, Proto, Session
from ..._values.names import listed
from ...errors import Error, FileError
from . import control_flow, edits, files, predictions, roles, weights
from .files import GraphFile, message
from .nodes import NodeTable, plain, source_of

_SETUP = ("saved_model_main_op", "legacy_init_op", "table_initializer")
_comparisons: list[set[str]] = []


@contextlib.contextmanager
def repeatable(turned_off: set[str]) -> Iterator[None]:
    """Inside, graphs are opened for a comparison, with fixed noise. Their dropouts are added to `turned_off`."""
    _comparisons.append(turned_off)
    try:
        yield
    finally:
        _comparisons.pop()


def load(name: str, checkpoint: str | None = None) -> SavedGraph:
    file = files.read(name, checkpoint)
    try:
        with tf.Graph().as_default() as graph:
            return _imported(name, file, graph)
    except Error:
        raise
    except Exception as error:  # whatever this TensorFlow makes of another's graph
        cause = " ".join(str(getattr(error, "message", error)).split())[:400]
        saved_by = file.meta.meta_info_def.tensorflow_version
        raise FileError(
            f"TensorFlow {tf.__version__} cannot import the graph in {name!r}: {cause} "
            f"Open it with the version that saved it{f', TensorFlow {saved_by}' if saved_by else ''}."
        ) from error


def _imported(name: str, file: GraphFile, graph: Graph) -> SavedGraph:
    meta, nodes = file.meta, NodeTable(file.meta.graph_def)
    edits.cut_off_pipelines(nodes)
    edits.disown_custom_gradients(nodes)
    features = edits.expose_features(nodes)
    left_out = edits.leave_out_what_cannot_run(nodes, meta.graph_def.library)
    for turned_off in _comparisons:
        turned_off.update(edits.make_repeatable(nodes))
    definitions = _listed_variables(meta, nodes)
    frozen = weights.thaw(nodes)
    known = {source_of(each.variable_name) for each in definitions}
    bare = [node.name for node in nodes.of_type(*weights.VARIABLES) if node.name not in known]
    made = weights.definitions(nodes, bare)
    contexts = _listed_contexts(meta, left_out)
    worked_out = [] if contexts else control_flow.contexts(nodes)
    tf.import_graph_def(nodes.graph_def(), name="")
    for context in contexts or [control_flow.with_all_values(each, graph) for each in worked_out]:
        internal("ops.control_flow_ops").from_control_flow_context_def(context)
    variables = {source_of(each.variable_name): _variable(each) for each in (*definitions, *made)}
    inputs, flags = roles.placeholders(graph)
    inputs = _under_their_features(inputs, features)
    outputs, losses, aliases = _outputs(meta, graph, inputs, variables, left_out)
    used = graph_walk.ancestors(outputs.values())
    trainable = [
        key
        for key, each in variables.items()
        if each.trainable and (key in known or each.op in used) and weights.is_trained(key, is_used=each.op in used)
    ]
    graph.get_collection_ref("variables").extend(variables.values())
    graph.get_collection_ref("trainable_variables").extend(each for each in variables.values() if each.trainable)
    session = tf.compat.v1.Session(graph=graph, config=tf.compat.v1.ConfigProto(allow_soft_placement=True))
    unset = _restore(name, file, session, variables, frozen, left_out)
    _set_up_tables(file, session, nodes)
    return SavedGraph(
        name,
        session,
        inputs,
        outputs,
        variables,
        trainable=trainable,
        losses=losses,
        training_flags=flags,
        aliases=aliases,
        parsed={key: list(map(_tensor_in(graph), tensors)) for key, (_, *tensors) in features.items()},
        left_out=left_out,
        unset=unset,
    )


def _tensor_in(graph: Graph) -> Any:
    return lambda name: graph.get_tensor_by_name(name if ":" in name else f"{name}:0")


def _collection(meta: Proto, key: str, module: str, kind: str) -> list[Any]:
    contents = meta.collection_def[key].bytes_list.value if key in meta.collection_def else ()
    return [message(module, kind).FromString(each) for each in contents]


def _listed_variables(meta: Proto, nodes: NodeTable) -> list[Any]:
    """Before TF 1.9, only the collection tells what is trainable."""
    trainable, every, local = (
        _collection(meta, key, "framework.variable", "VariableDef")
        for key in ("trainable_variables", "variables", "local_variables")
    )
    found: dict[str, Any] = {}
    for at, each in enumerate((*trainable, *every, *local)):
        each.trainable = at < len(trainable)
        each.ClearField("initial_value_name")
        parts = [source_of(name) for name in (each.variable_name, each.initializer_name, each.snapshot_name)]
        if all(name in nodes for name in parts) and nodes[parts[0]].op in weights.VARIABLES:
            found.setdefault(each.variable_name, each)
    return list(found.values())


def _variable(definition: Proto) -> Any:
    return internal("framework.ops").get_from_proto_function("variables")(definition)


def _listed_contexts(meta: Proto, left_out: Mapping[str, str]) -> list[Any]:
    """Those that have lost no op."""
    found = []
    for key, field, kind in (
        ("cond_context", "cond_ctxt", "CondContextDef"),
        ("while_context", "while_ctxt", "WhileContextDef"),
    ):
        for each in _collection(meta, key, "protobuf.control_flow", kind):
            if any(source_of(name) in left_out for name in each.values_def.values):
                continue
            found.append(message("protobuf.control_flow", "ControlFlowContextDef"))
            getattr(found[-1], field).CopyFrom(each)
    return found


def _under_their_features(inputs: dict[str, Any], features: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    keys = {scope: key for key, (scope, *_) in features.items()}
    return {keys.get(name, name): tensor for name, tensor in inputs.items()}


def _outputs(
    meta: Proto, graph: Graph, inputs: Mapping[str, Any], variables: Mapping[str, Any], left_out: Mapping[str, str]
) -> tuple[dict[str, Any], list[str], dict[str, str]]:
    """The possible targets, which of them are losses, and the signatures' names for tensors."""
    signatures = [each for key, each in sorted(meta.signature_def.items()) if not key.startswith("__")]
    served = [meta.signature_def["serving_default"]] if "serving_default" in meta.signature_def else signatures
    aliases: dict[str, str] = {}
    for signature in (*served, *signatures):
        for key, info in (*signature.inputs.items(), *signature.outputs.items()):
            aliases.setdefault(key, plain(info.name) or info.coo_sparse.values_tensor_name.rpartition("/")[0])
    names = [info.name for each in served for _, info in sorted(each.outputs.items())]
    declared = [graph.get_tensor_by_name(name) for name in names if name and source_of(name) not in left_out]
    outputs = {name_of(tensor): tensor for tensor in declared if tensor.dtype.is_floating}
    losses = roles.losses(graph)
    if not outputs:
        handles = [variable.op.outputs[0] for variable in variables.values() if variable.trainable]
        fed = [part for each in inputs.values() for part in parts_of(each)]
        outputs = predictions.outputs(graph, fed, handles, losses.values())
    return {**outputs, **losses}, list(losses), aliases


def _restore(
    name: str,
    file: GraphFile,
    session: Session,
    variables: Mapping[str, Any],
    frozen: Mapping[str, ndarray],
    left_out: Mapping[str, str],
) -> list[str]:
    """Returns the names of the variables that got no value."""
    saver, values = file.meta.saver_def, dict(frozen)
    is_named = file.checkpoint not in (None, model_files.checkpoint_prefix(name)) and file.assets is None
    lacking = [key for key, each in variables.items() if key not in frozen]
    if is_named and frozen and not lacking:
        raise FileError(f"{name!r} is a frozen graph, which has weights of its own. Leave out --weights.")
    if file.checkpoint is None and any(variables[key].trainable for key in lacking):
        if file.assets is not None:
            raise FileError(f"The SavedModel {name!r} lacks its folder `variables`. Copy that along with it.")
        raise FileError(
            f"{name!r} is a graph that is not frozen, and has no values for {listed(lacking, 3)}. "
            "Name its checkpoint with --weights, or weights= in Python."
        )
    try:
        if file.checkpoint is not None and saver.restore_op_name and source_of(saver.restore_op_name) not in left_out:
            session.run(saver.restore_op_name, {saver.filename_tensor_name: file.checkpoint})
        elif file.checkpoint is not None:
            reader = tf.compat.v1.train.NewCheckpointReader(file.checkpoint)
            values.update((key, reader.get_tensor(key)) for key in lacking if reader.has_tensor(key))
        variables_io.write(session, [variables[key] for key in values], list(values.values()))
    except (tf.errors.OpError, ValueError) as error:
        cause = gist(error)
        raise FileError(
            f"The checkpoint {file.checkpoint!r} cannot be restored into the graph of {name!r}: {cause} "
            "It needs its .index and all its .data files, and must be one of this graph."
        ) from error
    are_set = session.run({key: tf.compat.v1.is_variable_initialized(variables[key]) for key in lacking})
    return [key for key in lacking if not are_set[key]]


def _set_up_tables(file: GraphFile, session: Session, nodes: NodeTable) -> None:
    """A table that cannot be filled matters only to a target that reads it, which then says so."""
    meta = file.meta
    assets: Iterable[Any] = meta.asset_file_def or [
        message("protobuf.meta_graph", "AssetFileDef").FromString(each.value)
        for each in meta.collection_def["saved_model_assets"].any_list.value
    ]
    paths = {each.tensor_info.name: os.path.join(file.assets or "", each.filename) for each in assets}
    for name in (name for key in _SETUP for name in meta.collection_def[key].node_list.value if name in nodes):
        with contextlib.suppress(tf.errors.OpError):
            session.run(name, paths)
