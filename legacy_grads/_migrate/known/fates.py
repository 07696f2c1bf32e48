"""What became of the old stacks' names on the newest one. `scripts/record_moved_names.py` writes the file.

Names of Keras are spelled from `keras`, whichever Keras had them, and those of TensorFlow from `tensorflow`.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Container, Mapping

_PARTS = json.loads(Path(__file__).with_suffix(".json").read_text("utf-8"))


def _paths(*parts: str) -> frozenset[str]:
    modules = (each for part in parts for each in _PARTS[part].items())
    return frozenset(f"{module}.{name}".lstrip(".") for module, names in modules for name in names.split())


def _words(part: str) -> dict[str, frozenset[str]]:
    return {key: frozenset(words.split()) for key, words in _PARTS[part].items()}


# What Keras 3 has of them, by the way in which it is imported.
IN_KERAS_3 = {"keras": _paths("keras kept", "keras only"), "tf.keras": _paths("keras kept", "tf.keras only")}
KERAS_MODULES = frozenset(path.rpartition(".")[0] for path in IN_KERAS_3["tf.keras"])
KERAS_MOVED: Mapping[str, str] = _PARTS["keras moved"]  # a module stands for all in it that has no entry of its own
KERAS_GONE = _paths("keras gone")  # each under the module that its own has moved to
SPELLINGS: Mapping[str, str] = _PARTS["keras spellings"]  # for what only one of the two ways has: the other's name
LOST_ARGUMENTS = _words("keras lost arguments")
LOST_ATTRIBUTES = _words("lost attributes")  # by the kind of object

TF_SAME = _paths("tf same", "tf 2 kept")
TF_OTHER_FUNCTIONS = _paths("tf other function")  # TF 2 has another under the same name
TF_OTHER_CLASSES = _paths("tf other class")
TF_WITH_KERAS_2 = _paths("tf with keras 2")  # in tf.compat.v1, but not beside Keras 3
TF_ONLY_V1 = _paths("tf only in v1") | TF_WITH_KERAS_2
TF_GONE = _paths("tf gone")
TF_2_GONE = _paths("tf 2 gone")  # where TF 1 had the name too, it was something else
TF_MOVED: Mapping[str, str] = _PARTS["tf moved"]  # of those only in tf.compat.v1: the same object in TF 2
TF_INNER_MOVED: Mapping[str, str] = _PARTS["tf inner moved"]  # from tf.contrib and private files, to a name of TF 1
TF_INNER_SAME = _paths("tf inner same")  # in a private file, and the very object that tf.compat.v1 has
TF_NAMES = TF_SAME | TF_OTHER_FUNCTIONS | TF_OTHER_CLASSES | TF_ONLY_V1 | TF_GONE | TF_2_GONE
TF_MODULES = frozenset(path.rpartition(".")[0] for path in TF_NAMES)

NUMPY_GONE = _paths("numpy gone")
NUMPY_LOST_ARGUMENTS = _words("numpy lost arguments")


def nearest(path: str, known: Container[str]) -> str:
    """The longest start of a dotted name that is known, or an empty string."""
    while path and path not in known:
        path = path.rpartition(".")[0]
    return path


def followed(path: str, moves: Mapping[str, str]) -> str:
    start = nearest(path, moves)
    home, rest = moves.get(start, ""), path[len(start) :]
    # optimizers.adam was a second name of Adam, and later the file that held it.
    return home if start and rest and home.endswith(rest) and rest[1].isupper() else home + rest


def is_in_keras_3(path: str, flavour: str) -> bool:
    """An attribute of a class counts with its class."""
    start = nearest(path, IN_KERAS_3[flavour])
    return start == path or (start not in KERAS_MODULES and not nearest(path, KERAS_GONE))
