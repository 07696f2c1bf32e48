"""Reads each kind of file into one form, a MetaGraphDef with the place of its values."""

from __future__ import annotations

import importlib
import os
from typing import Any, NamedTuple

from ..._tensorflow.core import load, tf
from ..._values import model_files
from ..._values.framework_types import Proto
from ..._values.names import listed
from ...errors import FileError


class GraphFile(NamedTuple):
    meta: Any
    checkpoint: str | None
    assets: str | None = None  # a SavedModel's folder of them


def message(module: str, name: str) -> Any:
    """An empty protocol buffer of a class that has no public name."""
    load()
    return getattr(importlib.import_module(f"tensorflow.core.{module}_pb2"), name)()


def is_graph(name: str) -> bool:
    """A SavedModel of TF 2 holds objects, and is for Keras to open."""
    file = model_files.saved_model_file(model_files.resolved(name))
    if file is None:
        return model_files.is_graph_file(name)
    if _is_bare_graph(file):
        return True
    if os.path.exists(os.path.join(os.path.dirname(file), "keras_metadata.pb")):
        return False
    nodes = _served_graph(file).object_graph_def.nodes
    return not any(node.user_object.identifier.startswith("_tf_keras") for node in nodes[:1])


def _is_bare_graph(file: str) -> bool:
    """People call frozen graphs saved_model.pb too. A GraphDef starts with a node, and a SavedModel with a number."""
    return file.endswith(".pb") and model_files.start_of(file).startswith(b"\n")


def read(name: str, weights: str | None) -> GraphFile:
    file = model_files.saved_model_file(model_files.resolved(name))
    if file is not None and _is_bare_graph(file):
        name, file = file, None
    checkpoint = None if weights is None else model_files.checkpoint_prefix(weights)
    if weights is not None and (checkpoint is None or file is not None):
        fix = "Name a checkpoint." if file is None else "A SavedModel has its own, so leave out --weights."
        raise FileError(f"{name!r} is a graph, which cannot take the weights in {weights!r}. {fix}")
    if file is not None:
        folder = os.path.dirname(file)
        prefix = os.path.join(folder, "variables", "variables")
        return GraphFile(_served_graph(file), model_files.checkpoint_prefix(prefix), os.path.join(folder, "assets"))
    own = model_files.checkpoint_prefix(name)
    if own is not None or name.endswith(".meta"):
        meta = name if own is None else model_files.meta_file(own)
        if meta is None:
            raise FileError(
                f"{name!r} is a TensorFlow checkpoint with no .meta file, so it has weights but no graph. Name the "
                "graph's .meta, .pb or .pbtxt, and pass the checkpoint as --weights; or build the model and restore "
                "it in a function, and name that as file.py:function."
            )
        found = _parsed(meta, tf.compat.v1.MetaGraphDef(), "a MetaGraphDef")
    else:
        found = tf.compat.v1.MetaGraphDef(graph_def=_parsed(name, tf.compat.v1.GraphDef(), "a GraphDef"))
    if not found.graph_def.node or not all(node.op for node in found.graph_def.node):
        raise FileError(f"{name!r} holds no graph of TensorFlow's. Name a frozen graph, a checkpoint or a SavedModel.")
    return GraphFile(found, checkpoint or own)


def _served_graph(file: str) -> Any:
    graphs = _parsed(file, message("protobuf.saved_model", "SavedModel"), "a SavedModel").meta_graphs
    tags = [",".join(sorted(each.meta_info_def.tags)) for each in graphs]
    if len(graphs) != 1 and "serve" not in tags:
        raise FileError(f"{file!r} has the graphs {listed(tags) or 'none'}. Save it with one, or tag one as 'serve'.")
    return graphs[tags.index("serve") if "serve" in tags else 0]


def _parsed(name: str, empty: Proto, what: str) -> Any:
    try:
        with open(name, "rb") as file:
            content = file.read()
    except OSError as error:
        raise FileError(f"Cannot read {name!r}: {error.strerror}. Check the file.") from error
    if content.startswith(b"version https://git-lfs"):
        raise FileError(f"{name!r} is a pointer of Git LFS, and not the file itself. Fetch that: git lfs pull")
    # `write_graph` writes text unless it is told not to, whatever the file is called.
    is_text = content.lstrip().startswith((b"node", b"meta_", b"saved_model_schema", b"graph_def", b"#"))
    try:
        if is_text:
            return importlib.import_module("google.protobuf.text_format").Parse(content, empty)
        empty.ParseFromString(content)
    except Exception as error:  # each build of protobuf raises its own kinds
        raise FileError(
            f"{name!r} cannot be read as {what} ({str(error)[:200]}). If it is a SavedModel's or a checkpoint's graph, "
            "call it saved_model.pb or end it in .meta. If it was cut short, copy it again."
        ) from error
    return empty
