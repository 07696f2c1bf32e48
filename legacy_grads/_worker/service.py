"""What a worker can be asked: the public methods here, and those of the subject that it holds."""

from __future__ import annotations

import dataclasses
import gc
import os
import platform
from typing import Any, Iterator, Mapping

from .._engine import api
from .._keras import process
from .._loading.saved_models import inspect_file, load_model
from .._parity.probes import devices, random_layers
from .._tensorflow.core import release
from .._values.gradients import Gradients
from .._values.side import Side
from . import specs, transfer
from .subjects import Subject, subject_of


class Service:
    def __init__(self, folder: str, callers_batches: Iterator[Any]) -> None:
        self._folder = folder
        self._callers_batches = callers_batches
        self._subject = Subject()
        self._is_exact: bool | None = None  # None until a comparison asks for it
        self._turned_off: set[str] = set()

    def answer(self, name: str, arguments: Mapping[str, Any]) -> Any:
        """An op with no deterministic kernel fails. The request is then tried again with any kernel."""
        try:
            return getattr(self if hasattr(self, name) else self._subject, name)(**arguments)
        except Exception as error:
            if not (
                self._is_exact and "determinis" in f"{error} {error.__cause__}".lower() and devices.allow_any_kernel()
            ):
                raise
        self._is_exact = False
        return self.answer(name, arguments)

    def device_notes(self) -> list[str]:
        return [] if self._is_exact is not False else ["An op has no deterministic kernel, so others were allowed."]

    def has_files(self, path: str, digest: str) -> bool:
        return transfer.digest_of(transfer.files_at(path)) == digest

    def take_files(self, files: Mapping[str, bytes]) -> str:
        return transfer.write(self._folder, files)

    def enter(self, mode: str | None, keras: str | None, stack: str | None, spec: str | None = None) -> dict[str, Any]:
        """Becomes the side. With no Keras named, a saved file opens in the Keras that wrote it, where there is one."""
        if keras is None and stack == "latest":
            keras = "keras3"
        if keras is None and process.has_tf_keras():
            if spec and not specs.is_function(spec):
                keras = "keras3" if release(inspect_file(spec).keras) >= (3,) else "keras2"
            elif stack == "latest-keras2":
                keras = "keras2"
        gc.disable()  # importing TensorFlow makes no garbage, and looking for some takes up to half its time
        try:
            process.enter(Side(mode, keras))
            return {**dataclasses.asdict(api.detect()), "python": platform.python_version()}
        finally:
            gc.freeze()
            gc.enable()

    def open(self, spec: str, arguments: Mapping[str, Any], custom_objects: str | None, deterministic: bool) -> None:
        """Builds or loads the model. `arguments` for `lg.gradients` win over those of the spec."""
        self._forget()
        if deterministic:
            if self._is_exact is None:
                devices.make_exact()
                self._is_exact = True
            random_layers.seed_everything()
            self._turned_off = random_layers.turn_off_random_layers()
        if specs.is_function(spec):
            from_spec = specs.as_arguments(specs.call(spec), spec)
        else:
            from_spec = {"model": load_model(spec, specs.custom_objects_in(custom_objects))}
        self._subject = subject_of(from_spec, arguments)

    def saved_by(self, spec: str) -> str | None:
        """The version of Keras that wrote a file; None for a function or a folder."""
        return None if specs.is_function(spec) or os.path.isdir(spec) else inspect_file(spec).keras

    def open_with_keras(
        self, spec: str, arguments: Mapping[str, Any], custom_objects: str | None, compiled: bool
    ) -> str | None:
        """Loads the file again, as a user would. Returns why Keras refuses it, if it does."""
        self._forget()
        objects = specs.custom_objects_in(custom_objects)
        try:
            model = process.runnable_keras().models.load_model(spec, custom_objects=objects, compile=compiled)
        except Exception as error:  # whatever Keras makes of a file that it does not understand
            root: BaseException = error
            while root.__context__ is not None:  # Keras 3 buries the reason under the whole config
                root = root.__context__
            return f"{type(root).__name__}: {' '.join(str(root).split())}"
        self._subject = subject_of({"model": model}, arguments)
        return None

    def _forget(self) -> None:
        """Makes room for another model."""
        if type(self._subject) is not Subject:
            self._subject = Subject()
            self._turned_off.clear()
            process.runnable_keras().backend.clear_session()

    def call(self, arguments: Mapping[str, Any], is_stream: bool) -> Gradients:
        return self._subject.call({**arguments, "x": self._callers_batches} if is_stream else arguments)

    def turned_off(self) -> list[str]:
        return sorted(self._turned_off)

    def absent_keras(self) -> dict[str, str]:
        return process.absent_keras()

    def self_check(self) -> tuple[str, bool]:
        """The Keras that can run here, and whether a linear model's loss gradient comes out as by hand."""
        keras = process.runnable_keras()
        model = keras.Sequential([keras.layers.Dense(1, use_bias=False, kernel_initializer="ones")])
        found = api.gradients(model, [[1.0, 2.0]], [0.0], loss="mse")
        return found.runtime.keras, found.to_list()[0].ravel().tolist() == [6.0, 12.0]
