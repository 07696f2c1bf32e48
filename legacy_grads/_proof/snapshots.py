"""Records a snapshot on one stack, and verifies a model against it on another."""

from __future__ import annotations

import contextlib
import os
from typing import Any, Iterator, Mapping, NamedTuple

from .._compare.one_gradient import Comparison
from .._compare.options import Options
from .._compare.records.models import IN_CODE, SharedData
from .._compare.report.public import Report
from .._compare.stored import snapshot
from .._engine.api import require_known
from .._values.data_files import read_data
from .._values.files import Path, require_writable
from .._values.framework_types import Model
from .._values.gradients import Gradients
from .._values.names import listed
from .._values.side import DEFAULT_TIMEOUT, Side
from .._watch.tensorflow.probes.local import local_model
from .._watch.tensorflow.probes.subjects import ComparedSubject
from .._worker.opening import ModelSource, open_models
from .._worker.peer import Peer
from .._worker.subjects import DATA
from ..errors import RequestError
from .model_sides import RunningNewModel, RunningOldModel, models_named
from .pool import Pool


class WorkerOptions(NamedTuple):
    """Where and how a spec is run."""

    side: Any = None
    custom_objects: Any = None
    timeout: float | None = DEFAULT_TIMEOUT
    verbose: bool = False
    weights: Path | None = None
    pool: Pool | None = None  # workers that stay for the next model


def run_record(
    model: Model, path: Path, arguments: dict[str, Any], data: Path | None, place: WorkerOptions
) -> Gradients:
    require_known(arguments, "record")
    require_writable(path, model, data, place.custom_objects, place.weights)
    named = None if data is None else read_data(data)
    with _opened(model, arguments, place, training=False) as peer:
        side = RunningOldModel(peer, arguments, data, named, snapshot.ENTRIES_PER_TENSOR)
        gradients = snapshot.write(side, path)
    gradients.notes += tuple(side.notes)
    return gradients


def run_verify(model: Model, path: Path, arguments: dict[str, Any], options: Options, place: WorkerOptions) -> Report:
    require_known(arguments, "verify")
    old = snapshot.read(path)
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
        comparison = Comparison(old, RunningNewModel(peer), options, models_named(path, model))
        return comparison.report(inherits=True, own_arguments=own)


@contextlib.contextmanager
def _opened(model: Model, arguments: Mapping[str, Any], place: WorkerOptions, *, training: bool) -> Iterator[Peer]:
    if isinstance(model, (str, os.PathLike)) or place.side is not None:
        side = Side.parse("" if place.side is None else place.side)
        source = ModelSource.checked(model, place.custom_objects, side, place.weights)
        with contextlib.ExitStack() as stack:
            pool = place.pool or stack.enter_context(Pool())
            worker = stack.enter_context(pool.worker(side, verbose=place.verbose, timeout=place.timeout))
            open_models([worker], [source], arguments)
            yield worker
    else:
        with local_model(model, arguments, training=training) as peer:
            yield peer
