"""Records a snapshot on one stack, and verifies a model against it on another."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from .._engine.api import require_known
from .._values.files import Path, read_arrays, require_writable
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.side import DEFAULT_TIMEOUT, Side
from .._worker.client import Worker
from .._worker.opening import ModelSource, open_models
from .._worker.peer import Peer
from .._worker.subjects import DATA
from ..errors import RequestError
from . import scope, snapshot
from .comparison import Comparison
from .options import Options
from .probes.local import local_model
from .probes.service import ParityService
from .probes.subjects import ComparedSubject
from .records import IN_CODE, SharedData
from .report import Report
from .sides import LiveSide


class WorkerOptions(NamedTuple):
    """Where and how a spec is run."""

    side: Any = None
    custom_objects: Any = None
    timeout: float | None = DEFAULT_TIMEOUT
    verbose: bool = False


def record(
    model: Any,
    x: Any = None,
    y: Any = None,
    path: Path | None = None,
    *,
    on: Path | Sequence[str] | None = None,
    data: Path | None = None,
    custom_objects: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Gradients:
    """Writes a snapshot of the model's weights, the data and the gradients, for `verify`. Returns the gradients.

    Args:
        model: a Keras model, which is left as it was; or a spec, as for `parity`, which is run in a worker.
        x, y, arguments: as for `lg.gradients`.
        path: the `.npz` to write.
        on: the side to run a spec on.
        data, custom_objects, timeout: as for `parity`.
    """
    if path is None:
        raise RequestError('record needs the file to write: path="model.grads.npz".')
    arguments.update((key, value) for key, value in (("x", x), ("y", y)) if value is not None)
    return run_record(model, path, arguments, data, WorkerOptions(on, custom_objects, timeout))


def verify(
    model: Any,
    path: Path,
    *,
    on: Path | Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    names: Mapping[str, str] | None = None,
    own_weights: bool = False,
    custom_objects: Path | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **arguments: Any,
) -> Report:
    """Holds a model against a snapshot, with the snapshot's weights, data and arguments.

    Args:
        model: a Keras model, which gets its own weights back; or a spec, which is run in a worker.
        on: the side to run a spec on.
        rtol, atol, names, own_weights, custom_objects, timeout: as for `parity`.
        arguments: any of `lg.gradients`, to use in place of the recorded one. A function must be passed again.
    """
    return run_verify(
        model,
        path,
        arguments,
        Options.checked(rtol, atol, names, own_weights),
        WorkerOptions(on, custom_objects, timeout),
    )


def run_record(model: Any, path: Path, arguments: dict[str, Any], data: Path | None, place: WorkerOptions) -> Gradients:
    require_known(arguments, "record")
    require_writable(path, model, data, place.custom_objects)
    named = None if data is None else read_arrays(data)
    with _opened(model, arguments, place, training=False) as peer:
        side = LiveSide(peer, arguments, data, named, snapshot.ENTRIES_PER_TENSOR)
        gradients = snapshot.write(side, path)
    gradients.notes += tuple(side.notes)
    return gradients


def run_verify(model: Any, path: Path, arguments: dict[str, Any], options: Options, place: WorkerOptions) -> Report:
    require_known(arguments, "verify")
    old = snapshot.Snapshot(path)
    replaced = {key: arguments[key] for key in DATA if key in arguments}
    own = {key: value for key, value in arguments.items() if key not in DATA}
    if replaced:
        if old.data is None or old.data.is_stream:
            raise RequestError(f"The snapshot's data is not one batch, so {listed(list(replaced))} cannot be replaced.")
        x, y, weights = map(replaced.get, DATA, old.data.batches[0])
        old.data = SharedData([(x, y, weights)], is_stream=False)
    recorded = old.outline.arguments
    with _opened(model, own, place, training=bool(recorded.get("training"))) as peer:
        in_code = [key for key, value in recorded.items() if isinstance(value, str) and value == IN_CODE]
        known = peer.ask(ComparedSubject.argument_names)
        lacking = [key for key in in_code if key not in known]
        if lacking:
            raise RequestError(
                f"{os.fspath(path)!r} was recorded with functions or Keras objects for {listed(lacking)}, which a "
                "snapshot cannot hold. Pass them to verify again, or return them from the model's function."
            )
        models = scope.Models(os.fspath(path), scope.name_of(model), scope.is_saved(model))
        return Comparison(old, peer, options, models).report(inherits=True, own_arguments=own)


@contextlib.contextmanager
def _opened(model: Any, arguments: Mapping[str, Any], place: WorkerOptions, *, training: bool) -> Iterator[Peer]:
    if isinstance(model, (str, os.PathLike)) or place.side is not None:
        side = Side.parse("" if place.side is None else place.side)
        source = ModelSource.checked(model, place.custom_objects, side)
        with Worker(side, service=ParityService, verbose=place.verbose, timeout=place.timeout) as worker:
            open_models([worker], [source], arguments)
            yield worker
    else:
        with local_model(model, arguments, training=training) as peer:
            yield peer
