"""Recognises the files that a result must never replace."""

from __future__ import annotations

import os
import re
import zipfile

_MODEL_NAME = re.compile(
    r"checkpoint|.*\.(h5|hdf5?|keras|pb|pbtxt|meta|index|ckpt(-\d+)?|data-\d+-of-\d+|tflite|onnx|safetensors)", re.I
)
# HDF5, TensorFlow Lite, and the JSON or YAML of a Keras model.
_MODEL_START = re.compile(rb'\x89HDF\r\n|.{4}TFL3|\s*\{.*"(class_name|keras_version)"|backend: .*class_name:', re.S)
_DATA_START = re.compile(rb"\x93NUMPY|\x80[\x02-\x05]")  # an .npy, or a pickle
_START_BYTES = 4096
A_MODEL = "a saved model"


def protected_content(name: str, own_member: str) -> str | None:
    """What the file holds, in words, if it is a model, data or code. An archive with `own_member` is ours."""
    target = os.path.realpath(name)
    with open(target, "rb") as file:
        start = file.read(_START_BYTES)
    members = _members(target) if start.startswith(b"PK") else []
    if not start or own_member in members:
        return None
    names = [os.path.basename(each) for each in (name, target)]
    is_model = "config.json" in members or _MODEL_START.match(start) or any(map(_MODEL_NAME.fullmatch, names))
    if is_model or _is_an_asset(target):
        return A_MODEL
    if any(each.endswith((".py", ".ipynb")) for each in names):
        return "source code"
    if members or _DATA_START.match(start):
        return "data that legacy-grads did not write"
    return None


def _members(target: str) -> list[str]:
    try:
        with zipfile.ZipFile(target) as archive:
            return archive.namelist()
    except zipfile.BadZipFile:  # a damaged snapshot is there to be recorded again
        return []


def _is_an_asset(target: str) -> bool:
    model, folder = os.path.split(os.path.dirname(target))
    return folder == "assets" and os.path.exists(os.path.join(model, "saved_model.pb"))
