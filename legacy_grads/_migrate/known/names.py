"""The many spellings of a name of TensorFlow or Keras."""

from __future__ import annotations

import functools
from typing import NamedTuple

from . import fates

BACKEND, PINNED = "legacy_grads.backend", "legacy_grads.pinned"
_TF_KERAS = "tensorflow.keras"
_ROOTS = (
    "keras",
    "tensorflow.compat.v1.compat.v1.keras",
    "tensorflow.compat.v1.compat.v2.keras",
    "tensorflow.contrib.keras.api.keras",
    "tensorflow.contrib.keras.python.keras",
    "tensorflow.contrib.keras",
    "tensorflow.compat.v1.keras",
    "tensorflow.compat.v2.keras",
    "tensorflow.python.keras",
    "tf_keras",
    _TF_KERAS,
)
V1 = "tensorflow.compat.v1"
_BACKEND_FILES = dict.fromkeys(("keras.backend.tensorflow_backend", "keras.backend.common"), "keras.backend")
# Second names that Keras 3 still has.
ALIASES = {
    "Input": "layers.Input",
    "Model": "models.Model",
    "Sequential": "models.Sequential",
    **{f"layers.Convolution{n}D{end}": f"layers.Conv{n}D{end}" for n in (1, 2, 3) for end in ("", "Transpose")},
    **{f"layers.SeparableConvolution{n}D": f"layers.SeparableConv{n}D" for n in (1, 2)},
    **{f"layers.{scope}MaxPool{n}D": f"layers.{scope}MaxPooling{n}D" for scope in ("", "Global") for n in (1, 2, 3)},
    **{
        f"layers.{scope}AvgPool{n}D": f"layers.{scope}AveragePooling{n}D" for scope in ("", "Global") for n in (1, 2, 3)
    },
    "constraints.max_norm": "constraints.MaxNorm",
    "constraints.min_max_norm": "constraints.MinMaxNorm",
    "constraints.non_neg": "constraints.NonNeg",
    "constraints.unit_norm": "constraints.UnitNorm",
    "initializers.constant": "initializers.Constant",
    "initializers.ones": "initializers.Ones",
    "initializers.zeros": "initializers.Zeros",
    "initializers.random_normal": "initializers.RandomNormal",
    "initializers.random_uniform": "initializers.RandomUniform",
}
_MODULES = """activations applications backend callbacks constraints initializers layers losses metrics models
    optimizers preprocessing preprocessing.sequence regularizers utils"""
_TF_MODULES = "compat image linalg math nn python.framework.ops random train"
MODULES = {"K", "K.tf", "keras", "lg", "pinned", "tf"}
MODULES |= {f"keras.{name}" for name in _MODULES.split()} | {f"tf.{name}" for name in _TF_MODULES.split()}


class Name(NamedTuple):
    spelled: str  # the full dotted name, as the script imports it
    path: str  # one for all its spellings: keras.layers.Dense, K.mean, tf.square, pinned.loss, lg.load, numpy.ones
    home: str  # the spelling that works today
    flavour: str | None = None  # "keras" or "tf.keras"; neither for tf.keras.preprocessing, which serves both
    is_v1: bool = False  # spelled through tf.compat.v1
    is_lifted: bool = False  # spelled through K.tf

    @property
    def is_framework(self) -> bool:
        return self.is_in("K", "keras", "lg", "pinned", "tf")

    @property
    def last(self) -> str:
        return self.path.rpartition(".")[2]

    def is_in(self, *modules: str) -> bool:
        return not prefixes_of(self.path).isdisjoint(modules)


@functools.lru_cache(maxsize=None)
def prefixes_of(path: str) -> frozenset[str]:
    """The path, and each module around it."""
    parts = path.split(".")
    return frozenset(".".join(parts[:count]) for count in range(1, len(parts) + 1))


def rest_of(path: str, prefix: str) -> str | None:
    """What follows the prefix, with its dot; None if the path is not within it."""
    return path[len(prefix) :] if path == prefix or path.startswith(prefix + ".") else None


@functools.lru_cache(maxsize=None)
def name_of(spelled: str) -> Name:
    for root in _ROOTS:
        rest = rest_of(spelled, root)
        if rest is not None:
            return _in_keras(spelled, "keras" + rest, "keras" if root == "keras" else "tf.keras")
    rest = rest_of(spelled, f"{V1}.compat")
    if rest:
        return name_of(f"tensorflow.compat{rest}")._replace(spelled=spelled, home=spelled)
    rest = rest_of(spelled, f"{BACKEND}.tf")
    if rest:
        return name_of("tensorflow" + rest)._replace(spelled=spelled, home=spelled, is_lifted=True)
    for root, short in ((BACKEND, "K"), (PINNED, "pinned"), ("legacy_grads", "lg"), (V1, "tf")):
        rest = rest_of(spelled, root)
        if rest is not None:
            return Name(spelled, short + rest, spelled, is_v1=short == "tf")
    rest = rest_of(spelled, "tensorflow")
    return Name(spelled, spelled, spelled) if rest is None else Name(spelled, "tf" + rest, _home_in_tf(spelled))


def is_there(name: Name) -> bool:
    """Whether its home is known to resolve on the newest stack, with Keras 3."""
    home = name.home
    if name.is_in("keras"):
        return fates.is_in_keras_3(home.replace("tensorflow.", "", 1), "keras" if home[0] == "k" else "tf.keras")
    public = home.replace(V1, "tensorflow", 1)
    known = fates.nearest(public, fates.TF_NAMES)
    is_lost = known in fates.TF_GONE or known in fates.TF_WITH_KERAS_2 or (known in fates.TF_2_GONE and home == public)
    return public == "tensorflow" or (
        bool(known) and not is_lost and (known == public or known not in fates.TF_MODULES)
    )


def is_gone(name: Name) -> bool:
    """Whether it is known to fail on the newest stack, and has not just moved. A name that no old stack had is not."""
    if name.is_in("keras"):
        old = next("keras" + rest for root in _ROOTS for rest in [rest_of(name.spelled, root)] if rest is not None)
        is_known = fates.nearest(name.path, fates.KERAS_GONE) or fates.nearest(old, fates.KERAS_MOVED)
        return not is_there(name) and bool(is_known or fates.is_in_keras_3(name.path, "tf.keras"))
    if name.is_in("K"):
        return name.path.startswith("K._") and not name.path.startswith("K.__")
    known = fates.nearest(f"tensorflow{name.path[2:]}", fates.TF_NAMES) if name.is_in("tf") else ""
    is_left_behind = name.is_in("tf.contrib", "tf.examples", "tf.estimator") and name.home == name.spelled
    return is_left_behind or known in fates.TF_GONE or (known in fates.TF_2_GONE and not name.is_v1)


def _home_in_tf(spelled: str) -> str:
    public = fates.followed(spelled, fates.TF_INNER_MOVED)
    known = fates.nearest(public, fates.TF_NAMES)
    if known in fates.TF_MOVED:
        return fates.followed(public, fates.TF_MOVED)
    is_v1 = known in fates.TF_ONLY_V1 or (public != spelled and known not in fates.TF_SAME)
    return public.replace("tensorflow", V1, 1) if is_v1 else public


def _in_keras(spelled: str, old: str, flavour: str) -> Name:
    path = fates.followed(fates.followed(old, fates.KERAS_MOVED), _BACKEND_FILES)
    rest = rest_of(path, "keras.backend.tf")
    if rest is not None:
        return name_of("tensorflow" + rest)._replace(spelled=spelled)
    rest = rest_of(path, "keras.backend")
    if rest is not None:
        return Name(spelled, "K" + rest, BACKEND + rest, flavour)
    is_kept, is_preprocessing = fates.is_in_keras_3(path, flavour), path.startswith("keras.preprocessing")
    home = path if is_kept else fates.SPELLINGS.get(path, path)
    if flavour == "tf.keras" or (is_preprocessing and not is_kept and fates.is_in_keras_3(path, "tf.keras")):
        home = f"tensorflow.{home}"
    inner = path[len("keras.") :]
    path = f"keras.{ALIASES[inner]}" if inner in ALIASES else path
    return Name(spelled, path, home, None if is_preprocessing and flavour == "tf.keras" else flavour)
