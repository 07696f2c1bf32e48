"""Gets a model built or loaded in workers."""

from __future__ import annotations

import os
from typing import Any, Mapping, NamedTuple, Sequence

from .._run.eras import era_for
from .._values import old_keras
from .._values.side import Side
from ..errors import FileError, RequestError
from . import specs, transfer
from .client import Worker
from .service import Service


class ModelSource(NamedTuple):
    """A model spec, with where its custom objects and its weights are."""

    spec: str
    custom_objects: str | None = None
    weights: str | None = None

    @classmethod
    def checked(cls, spec: Any, custom_objects: Any, side: Side, weights: Any = None) -> ModelSource:
        spec = specs.checked(spec, is_here=not side.command)
        weights = None if weights is None else specs.checked_weights(spec, weights, is_here=not side.command)
        if custom_objects is None:
            return cls(spec, None, weights)
        if not isinstance(custom_objects, (str, os.PathLike)):
            raise RequestError(
                "Classes and functions cannot be sent to another process. "
                'Name the file that defines them: custom_objects="objects.py".'
            )
        custom_objects = os.fspath(custom_objects)
        path = _file_of_objects(custom_objects)
        if path is not None and not side.command and not os.path.exists(path):
            raise FileError(f"There is no file {path!r}. Name the one that defines the custom objects.")
        return cls(spec, custom_objects, weights)


def _file_of_objects(source: str) -> str | None:
    return specs.file_of(source) if specs.is_function(source) or source.endswith(".py") else None


def open_models(
    workers: Sequence[Worker], sources: Sequence[ModelSource], arguments: Mapping[str, Any]
) -> list[ModelSource]:
    """Returns the sources as each worker knows them."""
    sources = [delivered(worker, source) for worker, source in zip(workers, sources)]
    era = era_for(workers[0].side.stack)
    for worker in workers:
        if worker.side.is_under_run or worker.side.keras in old_keras.NAMES:
            worker.ask(Service.choose_old_libraries, era if worker.side.is_under_run else None, worker.side.keras)
    entering = [
        worker.start(Service.enter, worker.side.mode, worker.side.keras, worker.side.stack, source.spec)
        for worker, source in zip(workers, sources)
    ]
    opening = []
    for worker, source, wait in zip(workers, sources, entering):
        wait()
        opening.append(worker.start(Service.open, source.spec, source.custom_objects, arguments, source.weights))
    for wait_until_open in opening:
        wait_until_open()
    return sources


def delivered(worker: Worker, source: ModelSource) -> ModelSource:
    """A file that is here, and is not the same behind the command, is sent."""

    def there(text: str, path: str | None) -> str:
        files = transfer.files_at(path) if path and worker.side.command else {}
        if not path or not files or worker.ask(Service.has_files, path=path, digest=transfer.digest_of(files)):
            return text
        return worker.ask(Service.take_files, os.path.basename(os.path.abspath(path)), files) + text[len(path) :]

    spec, objects, weights = source
    return ModelSource(
        there(spec, specs.file_of(spec)),
        objects and there(objects, _file_of_objects(objects)),
        weights and there(weights, weights),
    )
