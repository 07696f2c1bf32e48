from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, Sequence

import click

from .._values.names import listed
from .._values.protected import HOLDS_DATA
from .._values.side import Side
from ..errors import Error, FileError, RequestError
from . import _many, _options

if TYPE_CHECKING:
    from .._compare.options import Progress
    from .._compare.report.public import Report
    from .._proof.pool import Pool
    from .._proof.training import Training


@click.command(cls=_many.Command, short_help="Store training or gradients, to compare with later.")
@click.argument("model", metavar="MODEL...")
@click.argument("snapshot")
@_options.steps
@_options.side
@_options.data
@_options.request
@_options.worker
def record(
    model: str,
    snapshot: str,
    more: tuple[str, ...],
    side: str,
    data: str | None,
    arguments: dict[str, Any],
    steps: Training,
    **worker: Any,
) -> int:
    """Write the training of a program, or the weights, data and gradients of a model, to SNAPSHOT, an .npz.

    For several models, or a folder of them, SNAPSHOT is a folder.
    """
    from .._compare.options import Options
    from .._proof.api import run_record
    from .._proof.snapshots import WorkerOptions

    Side.parse(side)
    selection = _with_snapshots([model, snapshot, *more])

    def write(model: _many.Model, pool: Pool, progress: Progress) -> Any:
        assert model.partner is not None
        if selection.is_many:
            os.makedirs(os.path.dirname(model.partner) or os.curdir, exist_ok=True)
        place, options = WorkerOptions(side, pool=pool, **worker), Options(progress=progress)
        recorded = run_record(model.spec, model.partner, place, dict(arguments), data, steps, options)
        return "" if selection.is_many else f"{recorded}\n"

    results = _many.run_each(selection, write, worker)
    for each, result, _ in results:
        if not isinstance(result, Error):
            click.echo(f"{result}Recorded in {each.partner}.")
        elif selection.is_many:
            click.echo(f"Error: {each.spec}: {result}", err=True)
        else:
            raise result
    if not all(isinstance(result, Error) for _, result, _ in results):
        click.echo(HOLDS_DATA)
    for note in selection.notes:
        click.echo(note)
    return 2 if any(isinstance(result, Error) for _, result, _ in results) else 0


@click.command(cls=_many.Command, short_help="Compare a program or a model with what `record` stored.")
@click.argument("model", metavar="MODEL...")
@click.argument("snapshot")
@_options.steps
@_options.side
@_options.request
@_options.comparison
@_many.junit
@_options.worker
def verify(
    model: str,
    snapshot: str,
    more: tuple[str, ...],
    side: str,
    arguments: dict[str, Any],
    reporting: _options.ReportOptions,
    junit: str | None,
    steps: Training,
    **worker: Any,
) -> int:
    """Compare MODEL, a program or a model, with SNAPSHOT. The old environment is not needed.

    For several models, or a folder of them, SNAPSHOT is the folder that `record` wrote.
    """
    from .._proof.api import run_verify
    from .._proof.snapshots import WorkerOptions
    from ._suspects import explained

    Side.parse(side)
    selection = _with_snapshots([model, snapshot, *more])
    selection.notes.extend(_unused_notes(selection, (snapshot, *more)[-1]))
    _many.require_output(junit, selection, worker["custom_objects"], worker["weights"])

    def compare(model: _many.Model, pool: Pool, progress: Progress) -> Report:
        assert model.partner is not None
        place, options = WorkerOptions(side, pool=pool, **worker), reporting.options._replace(progress=progress)
        run = functools.partial(run_verify, model.spec, model.partner, place, dict(arguments), steps, options)
        return explained(run, model.spec, None, Side.parse(side))

    return _many.compare_each(selection, compare, reporting, junit, worker)


def _with_snapshots(words: Sequence[str]) -> _many.Selection:
    """The words are models and then a folder, or pairs of a model and its snapshot."""
    *specs, last = words
    if len(words) > 2 and len(words) % 2 == 0 and all(word.endswith(".npz") for word in words[1::2]):
        return _many.Selection([_many.Model(spec, spec, path) for spec, path in zip(words[::2], words[1::2])], [], True)
    selection = _many.selected(specs)
    if not selection.is_many and not os.path.isdir(last):
        return _many.paired(selection, lambda _: last)
    if os.path.isfile(last) or last.endswith((".npz", ".h5", ".hdf5", ".keras")):
        raise RequestError(
            f"With several models, the last argument is the folder of their snapshots, and not {last!r}."
        )
    return _many.paired(selection, lambda model: _snapshot_in(last, model.name))


def _snapshot_in(folder: str, name: str) -> str:
    plain = os.path.join(folder, f"{name}.npz")
    ours = os.path.join(folder, name + _many.SNAPSHOT_ENDING)
    return plain if not os.path.exists(ours) and _is_stored(plain) else ours


def _is_stored(path: str) -> bool:
    """A file of a model's name may as well hold its data."""
    from .._values.files import format_of

    try:
        return format_of(path) in ("legacy-grads snapshot", "legacy-grads training")
    except FileError:
        return False


def _unused_notes(selection: _many.Selection, folder: str) -> list[str]:
    used = {os.path.normpath(model.partner or "") for model in selection.models}
    paths = (os.path.normpath(os.path.join(place, name)) for place, _, names in os.walk(folder) for name in names)
    unused = sorted(path for path in paths if path.endswith(_many.SNAPSHOT_ENDING) and path not in used)
    return [f"No model was given for {listed(unused)}."] if unused else []
