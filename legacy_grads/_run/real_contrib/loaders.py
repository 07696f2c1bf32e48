"""Runs the old source files, which stay unchanged."""

from __future__ import annotations

import ast
import contextlib
import functools
import importlib
import importlib.machinery
import types
import warnings
from typing import Any, Iterator

from ..._tensorflow.core import internal
from ..._values.framework_types import Function, Module
from ..._values.patching import intercepting, patched, wrapped
from ..facade import no_attribute
from . import compiled_ops


def loader_for(name: str) -> Any:
    special = {
        "tensorflow.contrib": _LazyPackage,
        "tensorflow.contrib.opt.python.training.external_optimizer": _ScipyInterface,
        "tensorflow.contrib.seq2seq.python.ops.decoder": _Decoders,
        "tensorflow.contrib.util.loader": _OpLibraries,
    }
    return special.get(name, _Messages if name.endswith("_pb2") else _OldSource)


class _OldSource(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: Module) -> None:
        with _first_registration_stands():
            super().exec_module(module)

    def get_code(self, name: str) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # today's Python on the old source
            return super().get_code(name)


@contextlib.contextmanager
def _first_registration_stands() -> Iterator[None]:
    """Some gradients and collections that these files register are in TensorFlow itself by now."""

    def register(original: Function, registry: Any, candidate: Any, name: str | None = None) -> None:
        if (name or candidate.__name__) not in registry.list():
            original(registry, candidate, name)

    registry = internal("framework.registry").Registry
    with patched(registry, "register", wrapped(registry.register, register)):
        yield


class _ScipyInterface(_OldSource):
    def exec_module(self, module: Module) -> None:
        super().exec_module(module)

        @intercepting(module.ScipyOptimizerInterface, "_minimize")
        def _minimize(original: Function, optimizer: Any, **options: Any) -> Any:
            """Some of SciPy's methods now refuse float32."""
            options["initial_val"] = options["initial_val"].astype(float)
            return original(optimizer, **options)


class _Decoders(_OldSource):
    def exec_module(self, module: Module) -> None:
        super().exec_module(module)

        @intercepting(module, "dynamic_decode")
        def dynamic_decode(original: Function, *args: Any, **options: Any) -> Any:
            """In eager mode Keras now passes `training=None` to a V2 decoder, which hands it on to its sampler."""
            for_sampler = options.get("decoder_init_kwargs", {})
            if for_sampler.get("training", True) is None:
                del for_sampler["training"]
            return original(*args, **options)


class _OpLibraries(_OldSource):
    def exec_module(self, module: Module) -> None:
        module.load_op_library = compiled_ops.library


class _Messages(_OldSource):
    """Today's protobuf refuses the code that was generated then, but reads the definition inside it."""

    def exec_module(self, module: Module) -> None:
        from google.protobuf import descriptor_pool
        from google.protobuf.internal import builder

        nodes: list[Any] = list(ast.walk(ast.parse(self.get_data(self.path))))
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.names[0].name.endswith("_pb2"):
                importlib.import_module(f"{node.module}.{node.names[0].name}")
        call = next(node.value for node in nodes if getattr(node, "arg", None) == "serialized_pb")
        module.DESCRIPTOR = descriptor_pool.Default().AddSerializedFile(call.args[0].value.encode("latin1"))
        builder.BuildMessageAndEnumDescriptors(module.DESCRIPTOR, vars(module))
        builder.BuildTopDescriptorsAndMessages(module.DESCRIPTOR, module.__name__, vars(module))


class _LazyPackage(_OldSource):
    """`tf.contrib` imported all its parts, and some cannot work. Here each waits for its first use."""

    def exec_module(self, module: Module) -> None:
        imports = [node for node in ast.parse(self.get_data(self.path)).body if isinstance(node, ast.ImportFrom)]
        parts = {
            each.asname or each.name: f"{node.module}.{each.name}"
            for node in imports
            if str(node.module).startswith(module.__name__)
            for each in node.names
        }
        module.__class__ = _Contrib
        module.__dict__.update(__all__=list(parts), __getattr__=functools.partial(_part, parts))


class _Contrib(types.ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """An import would bind `summary` to the folder, where it meant a file in it."""
        if name not in self.__all__ or getattr(value, "__name__", "") != f"{self.__name__}.{name}":
            super().__setattr__(name, value)


def _part(parts: dict[str, str], name: str) -> Any:
    if name not in parts:
        raise no_attribute("tensorflow.contrib", name)
    return importlib.import_module(parts[name])
