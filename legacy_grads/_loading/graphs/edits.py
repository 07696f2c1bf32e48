"""Changes that let a saved graph run here, on the caller's data."""

from __future__ import annotations

import contextlib
import re
import warnings
import zlib
from typing import Any, Iterator

from ..._tensorflow.core import release, tf
from ..._values.framework_types import Proto
from ..._values.names import listed
from ...errors import GradientWarning
from .nodes import NodeTable, data_inputs, source_of

_READS_A_PIPELINE = re.compile(r"IteratorGetNext(Sync)?|QueueDequeue(Many|UpTo)?(V2)?|Unstage")
_PYTHON = ("PyFunc", "PyFuncStateless", "EagerPyFunc")
_RANDOM = {
    "RandomUniform": "StatelessRandomUniform",
    "RandomStandardNormal": "StatelessRandomNormal",
    "TruncatedNormal": "StatelessTruncatedNormal",
}


def cut_off_pipelines(nodes: NodeTable) -> None:
    """What came from a queue or a dataset is fed instead. The queue would wait for ever."""
    replacements: dict[str, str | None] = {}
    for node in [node for node in nodes.values() if _READS_A_PIPELINE.fullmatch(node.op)]:
        dtypes = next(
            node.attr[key].list.type for key in ("output_types", "component_types", "dtypes") if key in node.attr
        )
        shapes = next(
            (node.attr[key].list.shape for key in ("output_shapes", "_output_shapes") if key in node.attr), ()
        )
        replacements[f"^{node.name}"] = None
        for at, dtype in enumerate(dtypes):
            fed = nodes.add_placeholder(f"{node.name}/output_{at}", dtype, shapes[at] if shapes else None)
            replacements[_output(node, at)] = fed.name
    nodes.redirect(replacements)


def expose_features(nodes: NodeTable) -> dict[str, list[str]]:
    """An Estimator's export takes serialized `tf.Example`s, which have no gradient. Each feature is fed instead.

    Returns the tensors that parsed each: one, or the three of a sparse feature.
    """
    replacements, parsed = {}, {}
    for node in nodes.of_type("ParseExample", "ParseExampleV2"):
        if not nodes[source_of(node.input[0])].op.startswith("Placeholder"):
            continue
        sparse, dense = node.attr["sparse_types"].list.type, node.attr["Tdense"].list.type
        holders = node.input[2 : 4 if node.op.endswith("V2") else 2 + len(sparse) + len(dense)]
        keys = [key.decode() for each in holders for key in tf.make_ndarray(nodes[each].attr["value"].tensor).flat]
        ids = tf.int64.as_datatype_enum
        for at, key in enumerate(keys):
            scope = "features/" + re.sub(r"[^\w.\-/]", "_", key, flags=re.ASCII)
            if at < len(sparse):
                parts = [("/indices", ids, [None, 2]), ("/values", sparse[at], [None]), ("/shape", ids, [2])]
                outputs = [_output(node, at + part * len(sparse)) for part in range(3)]
            else:
                shape = tf.TensorShape(node.attr["dense_shapes"].list.shape[at - len(sparse)])
                parts, outputs = (
                    [("", dense[at - len(sparse)], [None, *shape.as_list()])],
                    [_output(node, at + 2 * len(sparse))],
                )
            for output, (part, dtype, its_shape) in zip(outputs, parts):
                replacements[output] = nodes.add_placeholder(scope + part, dtype, its_shape).name
            parsed[key] = [scope, *outputs]
    nodes.redirect(replacements)
    return parsed


def _output(node: Proto, at: int) -> str:
    return f"{node.name}:{at}" if at else node.name


def leave_out_what_cannot_run(nodes: NodeTable, library: Proto) -> dict[str, str]:
    """Drops the ops that this TensorFlow lacks, and all that depends on them. Returns the reason for each node."""
    functions = {function.signature.name for function in library.function}
    lacking = {kind for kind in {node.op for node in nodes.values()} - functions if not _is_registered(kind)}
    if release(tf.__version__) < (2,) and (lacking or any("Block" in node.op for node in nodes.values())):
        _load_contrib()
        lacking = {kind for kind in lacking if not _is_registered(kind)}
    reasons = {}
    for node in nodes.of_type(*lacking):
        reasons[node.name] = (
            f"{node.name!r} is the op {node.op}, which TensorFlow {tf.__version__} does not have. If it is of "
            "tf.contrib, open the graph on TF 1.15 (--on tf1.15), and compare it with a rewrite. If it is your own, "
            "load its library with tf.load_op_library, in the file that --custom-objects names."
        )
    for node in nodes.of_type(*_PYTHON):
        reasons[node.name] = (
            f"{node.name!r} is a tf.py_func, whose Python code is not saved with a graph. Build the graph in a "
            "function, and name that as file.py:function."
        )
    pending, readers = list(reasons), nodes.readers()
    while pending:
        name = pending.pop()
        del nodes[name]
        for reader in readers[name]:
            if reader.name not in reasons:
                reasons[reader.name] = reasons[name]
                pending.append(reader.name)
    return reasons


def disown_custom_gradients(nodes: NodeTable) -> None:
    """`tf.custom_gradient` numbers its functions, and here the same number would be another function."""
    swishes = []
    for node in nodes.values():
        if "_gradient_op_type" in node.attr and node.attr["_gradient_op_type"].s.startswith(b"CustomGradient"):
            node.attr["_gradient_op_type"].s = b"tf.custom_gradient"
            if _is_swish(node, nodes):
                del node.attr["_gradient_op_type"]
                swishes.append(node.name)
    if swishes:
        warnings.warn(
            f"The graph has x * sigmoid(x) with a custom gradient at {listed(swishes, 3)}, and a file does not keep "
            "that code. The true derivative is used, as in tf.nn.swish. If your code gave another, build the graph "
            "in a function in place of loading it.",
            GradientWarning,
            stacklevel=2,
        )


def _is_swish(node: Proto, nodes: NodeTable) -> bool:
    """`tf.nn.swish` has a custom gradient only to save memory."""
    if node.op != "IdentityN" or len(data_inputs(node)) != 2:
        return False
    product, x = nodes[source_of(node.input[0])], node.input[1]
    if product.op != "Mul" or product.input[0] != x:
        return False
    sigmoid = nodes[source_of(product.input[1])]
    return bool(sigmoid.op == "Sigmoid" and sigmoid.input[0] == x)


def _is_registered(kind: str) -> bool:
    graph = tf.Graph()
    try:
        (getattr(graph, "op_def_for_type", None) or graph._get_op_def)(kind)
    except (RuntimeError, ValueError, tf.errors.OpError):
        return False
    return True


def _load_contrib() -> None:
    """TF 1 registers these ops, and the gradients of the block cells, only when `tf.contrib` is first used."""
    with contextlib.suppress(ImportError):
        dir(tf.contrib)


def make_repeatable(nodes: NodeTable) -> Iterator[str]:
    """For a comparison: turns dropout off, and gives other noise a fixed value. Yields the names of the dropouts."""
    readers = nodes.readers()
    for node in nodes.of_type(*_RANDOM):
        scope = re.fullmatch(r"(.*dropout(_\d+)?)/random_uniform/RandomUniform", node.name, re.I)
        product = scope and _masked_product(node, scope.group(1), readers)
        if scope and product and nodes[source_of(product.input[0])].op in ("Mul", "RealDiv", "Div"):
            for each in (nodes[source_of(product.input[0])], product):
                each.op = "Identity"
                del each.input[1]
            yield scope.group(1)
            continue
        integers = tf.int64.as_datatype_enum
        seed = nodes.add(f"{node.name}/seed", "Const", [f"^{source_of(node.input[0])}"], dtype=integers)
        seed.attr["value"].tensor.CopyFrom(tf.make_tensor_proto([zlib.crc32(node.name.encode()), 0], tf.int64))
        node.op = _RANDOM[node.op]
        node.input.insert(1, seed.name)
        node.attr["Tseed"].type = integers
        for key in ("seed", "seed2"):
            node.attr.pop(key, None)


def _masked_product(node: Proto, scope: str, readers: Any) -> Any:
    """`tf.nn.dropout` ends by multiplying its scaled input with a mask that is made from the noise."""
    while node is not None and node.op not in ("Floor", "Cast"):
        node = next((each for each in readers[node.name] if each.name.startswith(scope + "/")), None)
    products = [] if node is None else readers[node.name]
    return next(
        (
            each
            for each in products
            if each.op == "Mul" and each.input[1] == node.name and each.name.startswith(scope + "/")
        ),
        None,
    )
