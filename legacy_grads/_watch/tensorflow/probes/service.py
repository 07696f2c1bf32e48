"""The service of a worker that is one side of a comparison: it computes repeatably, with random layers off."""

from __future__ import annotations

import contextlib
import dataclasses
import platform
import zipfile
from typing import Any, Iterator, Mapping, Sequence

from ...._compare.records.models import Outline
from ...._keras import process
from ...._loading import graphs
from ...._loading.h5 import lambdas
from ...._loading.saved_models import inspect_file
from ...._values.model_files import is_hdf5
from ...._worker import backends, specs, view
from ...._worker.service import Service, Versions
from ....errors import FileError, StackError
from . import devices, random_layers
from .baseline import Baseline
from .subjects import ComparedSubject, compared_subject


class ParityService(Service):
    has_own_view = True
    _subject: ComparedSubject

    def __init__(self, folder: str, callers_batches: Iterator[Any]) -> None:
        super().__init__(folder, callers_batches)
        self._subject = ComparedSubject()
        self._supplied_lambdas: set[str] = set()
        self._is_exact: bool | None = None  # None until a model is opened
        self._turned_off: set[str] = set()
        self._baseline: Baseline | None = None

    def answer(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """An op with no deterministic kernel fails. The request is then tried again with any kernel."""
        try:
            return super().answer(name, args, kwargs)
        except Exception as error:
            if not (
                self._is_exact
                and process.is_on_tensorflow()
                and "determinis" in f"{error} {error.__cause__}".lower()
                and devices.allow_any_kernel()
            ):
                raise
        self._is_exact = False
        return self.answer(name, args, kwargs)

    def _backend_for(self, mode: str | None, keras: str | None, stack: str | None) -> str:
        return backends.chosen(keras, stack, mode)

    def _enter_backend(self, keras: str | None, backend: str) -> Versions:
        process.enter_backend(keras, backend)
        from ...backends import devices

        devices.make_exact()
        return Versions(platform.python_version(), "", process.runnable_keras().__version__, "eager")

    def open(
        self, spec: str, custom_objects: str | None, arguments: Mapping[str, Any], weights: str | None = None
    ) -> None:
        if process.has_changed_sides():
            raise StackError("This worker has opened a model with another Keras.")
        if self._baseline is not None:
            self._baseline.restore()
        self._forget()
        if self._is_exact is None:
            if process.is_on_tensorflow():
                devices.make_exact()
            self._is_exact = True
        random_layers.seed_everything()
        self._turned_off = random_layers.turn_off_random_layers()
        self._baseline = self._baseline or Baseline()
        with graphs.repeatable(self._turned_off):
            self._subject = compared_subject(self._opened(spec, custom_objects, weights), arguments)

    def is_reusable(self) -> bool:
        """Whether the next model would fare here as in a new worker."""
        if process.has_changed_sides() or self._is_exact is False or view.current.changed_files():
            return False
        return self._baseline is None or self._baseline.holds()

    def _opened(self, spec: str, custom_objects: str | None, weights: str | None) -> dict[str, Any]:
        """A Lambda layer runs the file's own function wherever it can. Else a wrong one would agree with itself."""
        if custom_objects is not None or specs.is_function(spec):
            view.current.require()
            spec, custom_objects = view.current.inside(spec), custom_objects and view.current.inside(custom_objects)
        if custom_objects is not None:
            with contextlib.suppress(FileError), lambdas.watched(own_first=True) as self._supplied_lambdas:
                return specs.opened(spec, custom_objects, weights)
        with lambdas.watched(own_first=False) as self._supplied_lambdas:
            return specs.opened(spec, custom_objects, weights)

    def outline(self) -> Outline:
        return dataclasses.replace(self._subject.outline(), supplied_lambdas=sorted(self._supplied_lambdas))

    def turned_off(self) -> list[str]:
        """The names of the random layers."""
        return sorted(self._turned_off)

    def device_notes(self) -> list[str]:
        if not process.is_on_tensorflow():
            from ...backends.devices import notes

            return notes()
        return ["An op has no deterministic kernel, so others were allowed."] if self._is_exact is False else []

    def saved_by(self, spec: str) -> str | None:
        """The version of Keras that wrote a file; None for all that is not a whole Keras model in one file."""
        return inspect_file(spec).keras if is_hdf5(spec) or zipfile.is_zipfile(spec) else None

    def open_with_keras(
        self, spec: str, custom_objects: str | None, arguments: Mapping[str, Any], compiled: bool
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
        self._subject = compared_subject({"model": model}, arguments)
        return None

    def _forget(self) -> None:
        """Makes room for another model."""
        if self._baseline is not None:  # a model that failed to open may have left layers too
            self._subject = ComparedSubject()
            self._turned_off.clear()
            random_layers.forget_layers()
            process.runnable_keras().backend.clear_session()
