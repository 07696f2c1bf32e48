"""Tells what kind of model a path holds. It needs no TensorFlow."""

from __future__ import annotations

import os
import re

from ..errors import FileError
from .names import listed

_CHECKPOINT_PART = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_GRAPH_ENDINGS = (".pb", ".pbtxt", ".graphdef", ".meta")
_SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_TABLE_END = bytes.fromhex("57fb808b247547db")  # ends an .index, and a checkpoint of before TF 0.12
_AS_DATA = "Name the model here, and pass its data as --data."
# What other files are, by their first bytes and their name, with the way on.
_OTHERS = (
    (rb".{4}TFL3", "", "a TensorFlow Lite model, which has no gradients", "Name the model that it was converted from."),
    (rb"", ".onnx", "an ONNX model, which TensorFlow does not run", "Name the model that it was converted from."),
    (rb"\x93NUMPY", "", "a NumPy array", _AS_DATA),
    (rb"", ".npz", "an archive of NumPy arrays", _AS_DATA),
    (rb"", (".csv", ".tsv"), "a table", _AS_DATA),
    (rb"", (".pt", ".pth", ".safetensors"), "a file of PyTorch's", "Name a model of TensorFlow or Keras."),
    (rb"\x80[\x02-\x05]", "", "a pickle", "Open it in a function, and name that as file.py:function."),
    (rb"", (".yaml", ".yml"), "YAML, which Keras no longer reads", "Write the model with to_json() on its old stack."),
    (rb"\x1f\x8b|.{257}ustar", "", "a packed archive", "Unpack it, and name the model inside."),
)


def start_of(name: str) -> bytes:
    try:
        with open(name, "rb") as file:
            return file.read(512)
    except OSError:
        return b""


def is_hdf5(name: str) -> bool:
    return start_of(name).startswith(b"\x89HDF\r\n\x1a\n")


def is_architecture(name: str) -> bool:
    """Whether this is what `model.to_json()` wrote, which has no weights."""
    is_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"(class_name|config|module|backend|keras_version)"', start_of(name))
    return name.lower().endswith(".json") or bool(is_json)


def saved_model_file(name: str) -> str | None:
    """The protocol buffer of a SavedModel, which is named by its folder or by that file."""
    paths = (
        [name]
        if os.path.basename(name) in _SAVED_MODEL_FILES
        else [os.path.join(name, file) for file in _SAVED_MODEL_FILES]
    )
    return next(filter(os.path.isfile, paths), None)


def resolved(name: str) -> str:
    """An Estimator exports into numbered folders. The one around them stands for the newest, as in TF Serving."""
    if not os.path.isdir(name) or saved_model_file(name):
        return name
    numbers = [each for each in os.listdir(name) if each.isdigit() and saved_model_file(os.path.join(name, each))]
    return os.path.join(name, max(numbers, key=int)) if numbers else name


def checkpoint_prefix(name: str) -> str | None:
    """The common prefix of a checkpoint's files, from that prefix, from any one of them, or from their folder."""
    if os.path.basename(name) == "checkpoint" and os.path.isfile(name):
        name = os.path.dirname(name) or os.curdir
    if os.path.isdir(name):
        return None if saved_model_file(resolved(name)) else _latest_in(name)
    prefix = _CHECKPOINT_PART.sub("", name)
    is_named = prefix != name or not os.path.exists(name)
    return prefix if (is_named and os.path.isfile(f"{prefix}.index")) or _is_one_file_checkpoint(prefix) else None


def _is_one_file_checkpoint(name: str) -> bool:
    if not os.path.isfile(name) or os.path.getsize(name) < len(_TABLE_END) or not os.access(name, os.R_OK):
        return False
    with open(name, "rb") as file:
        file.seek(-len(_TABLE_END), os.SEEK_END)
        return file.read() == _TABLE_END


def _latest_in(folder: str) -> str | None:
    """The file `checkpoint` names it, often by a path of the machine that trained it."""
    files = sorted(os.listdir(folder))
    found = [file[: -len(".index")] for file in files if file.endswith(".index")]
    found += [
        file for file in files if not file.endswith(".index") and _is_one_file_checkpoint(os.path.join(folder, file))
    ]
    state = re.match(rb'model_checkpoint_path: "(?:.*[/\\])?(.*)"', start_of(os.path.join(folder, "checkpoint")))
    latest = state and os.fsdecode(state.group(1).decode("unicode_escape").encode("latin-1"))
    if latest and latest in found:
        return os.path.join(folder, latest)
    if len(found) > 1:
        raise FileError(f"{folder!r} holds the checkpoints {listed(found)}, and none is marked the latest. Name one.")
    return os.path.join(folder, found[0]) if found else None


def meta_file(prefix: str) -> str | None:
    """A checkpoint's graph. A program may have written that once, beside the checkpoint of another step."""
    if os.path.isfile(f"{prefix}.meta"):
        return f"{prefix}.meta"
    folder, name = os.path.split(prefix)
    pattern = re.escape(re.sub(r"-\d+$", "", name)) + r"(-\d+)?\.meta"
    found = [each for each in os.listdir(folder or os.curdir) if re.fullmatch(pattern, each)]
    return os.path.join(folder, found[0]) if len(found) == 1 else None


def is_graph_file(name: str) -> bool:
    """Whether this is a GraphDef, a MetaGraphDef or a checkpoint. Only its content tells what a SavedModel is."""
    if saved_model_file(resolved(name)) or is_hdf5(name):
        return False
    return (name.lower().endswith(_GRAPH_ENDINGS) and os.path.isfile(name)) or checkpoint_prefix(name) is not None


def exists(name: str) -> bool:
    return os.path.exists(name) or checkpoint_prefix(name) is not None


def takes_weights(name: str, weights: str) -> bool:
    return is_architecture(name) or (is_graph_file(name) and not is_hdf5(weights))


def parts_of(name: str) -> list[str]:
    """The files of a checkpoint that is not named by its folder; none for anything else."""
    prefix = None if os.path.isdir(name) else checkpoint_prefix(name)
    if prefix is None:
        return []
    folder = os.path.dirname(prefix)
    paths = (os.path.join(folder, each) for each in sorted(os.listdir(folder or os.curdir)))
    own = [path for path in paths if _CHECKPOINT_PART.sub("", path) == prefix and os.path.isfile(path)]
    return list(dict.fromkeys(filter(None, [name if os.path.isfile(name) else None, *own, meta_file(prefix)])))


def refuse_other_kinds(name: str) -> None:
    """Says what a file is, if that is known and is no model of ours."""
    start = start_of(name)
    for pattern, ending, what, way_on in _OTHERS:
        if start and re.match(pattern, start, re.S) and name.lower().endswith(ending):
            raise FileError(f"{name!r} is {what}. {way_on}")
