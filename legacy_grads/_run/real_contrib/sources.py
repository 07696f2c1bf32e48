"""Imports contrib, Estimator and the files of TensorFlow that they miss, from the old wheels in the cache."""

from __future__ import annotations

import functools
import importlib
import importlib.abc
import importlib.machinery
import os
import sys
from typing import Any, Sequence

from ..._changes.versions import Version
from ..._values.framework_types import Module
from .. import cache, stock
from ..eras import name_of
from ..facade import Facade, no_attribute
from ..importer import Alias
from . import compiled_ops, loaders, lost_names

_OF_TF1 = ("tensorflow.contrib", "tensorflow.examples")
_LOST = (
    "tensorflow.core.kernels",
    "tensorflow.python.data.experimental.ops.threadpool",
    "tensorflow.python.distribute.all_reduce",
    "tensorflow.python.distribute.estimator_training",
    "tensorflow.python.estimator",
    "tensorflow.python.ops.distributions.transformed_distribution",
    "tensorflow.python.profiler.profile_context",
    "tensorflow.python.tpu.async_checkpoint",
    "tensorflow.python.tpu.session_support",
    "tensorflow.python.util.compat_internal",
)
# They wrapped compiled code, as contrib's `gen_` files do.
_COMPILED = (
    "tensorflow.python.eager.execution_callbacks",
    "tensorflow.python.tpu.profiler",
    "tensorflow.python.tpu.tpu_embedding",
    "tensorflow.python.tpu.tpu_embedding_gradient",
    "tensorflow.tools.graph_transforms",
)


def install(era: Version, may_fetch: bool) -> None:
    for module in list(stock.loaded_below("tensorflow_estimator")):  # TensorFlow 2.15 comes with its own
        del sys.modules[module.__name__]
    sys.meta_path.insert(0, _Finder(era, may_fetch))
    for major, api in ((1, stock.v1), (2, stock.tf.compat.v2)):
        name = f"tensorflow.compat.v{major}.estimator"
        sys.modules[name] = api.estimator = Facade(name, functools.partial(_from_estimator, major), list)


def estimator_api(major: int) -> Any:
    return importlib.import_module(f"tensorflow_estimator.python.estimator.api._v{major}.estimator")


def _from_estimator(major: int, name: str) -> Any:
    if name.startswith("_"):  # tools that look through every module must not start a download
        raise no_attribute("tensorflow.estimator", name)
    return getattr(estimator_api(major), name)


class _Finder(importlib.abc.MetaPathFinder):
    def __init__(self, era: Version, may_fetch: bool) -> None:
        self._era, self._may_fetch = era, may_fetch
        self._is_prepared = False

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Module = None) -> Any:
        parts = name.split(".")
        if parts[0] == "tensorflow_estimator":
            download = "contrib" if self._era.is_tf1 else name_of(self._era).replace("tf", "estimator")
            return self._spec(name, download, parts[:-1])
        if parts[0] != "tensorflow":
            return None
        moved = lost_names.moved_module(name)
        if moved is not None:
            return importlib.machinery.ModuleSpec(name, Alias(lambda: moved), is_package=True)
        if name in _COMPILED:
            return importlib.machinery.ModuleSpec(name, Alias(lambda: compiled_ops.library(name)))
        if not stock.is_within(name, *_LOST, *(_OF_TF1 if self._era.is_tf1 else ())):
            return None
        spec = self._spec(name, "contrib", ["tensorflow_core", *parts[1:-1]])
        if spec is not None and parts[-1].startswith("gen_"):
            spec.loader = Alias(lambda: compiled_ops.library(name))
        return spec

    def _spec(self, name: str, download: str, folders: Sequence[str]) -> Any:
        folder = os.path.join(cache.require(download, self._may_fetch), *folders)
        if not self._is_prepared:
            self._is_prepared = True
            try:
                lost_names.restore(os.path.join(cache.require("contrib", self._may_fetch), "tensorflow_core"))
            except BaseException:
                self._is_prepared = False
                raise
        return importlib.machinery.FileFinder(folder, (loaders.loader_for(name), [".py"])).find_spec(name)
