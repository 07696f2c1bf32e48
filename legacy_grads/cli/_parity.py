from __future__ import annotations

import functools
import os
import shlex
from typing import TYPE_CHECKING, Any

import click

from .._values import model_folders
from .._values.side import Side
from ..errors import RequestError
from . import _many, _options

if TYPE_CHECKING:
    from .._compare.options import Progress
    from .._compare.report.public import Report
    from .._proof.pool import Pool
    from .._proof.training import Training


@click.command(cls=_many.Command, short_help="Compare training or gradients in two environments.")
@click.argument("model", metavar="MODEL...")
@_options.steps
@click.option("--old", metavar="SIDE", help=f"The old side. {_options.SIDE_HELP}  [default: graph]")
@click.option("--new", metavar="SIDE", help="The new side, in the same words.  [default: eager]")
@click.option("--new-model", metavar="MODEL", help="A rewrite of MODEL for the new side, or a folder of rewrites.")
@click.option("--new-args", metavar='"ARGS"', help="The new side's arguments, in place of those after `--`.")
@click.option("--new-dir", metavar="FOLDER", help="The folder that the new side's program runs in.")
@click.option("--out", metavar="FILE", help="Write the old program's --weights here for the new side, if it is OK.")
@_options.data
@_options.request
@_options.comparison
@_many.junit
@_options.worker
def parity(
    model: str,
    more: tuple[str, ...],
    old: str | None,
    new: str | None,
    new_model: str | None,
    new_args: str | None,
    new_dir: str | None,
    out: str | None,
    data: str | None,
    arguments: dict[str, Any],
    reporting: _options.ReportOptions,
    junit: str | None,
    steps: Training,
    **worker: Any,
) -> int:
    """Compare the training of a program, or the gradients of a model, in two environments: the old and new side.

    MODEL is a program such as train.py, whose ARGS follow `--`. Or it is a saved model, or a function that builds
    one, written as file.py:function or module:function.
    For several models, or a folder of them, the results are summed up in one table.
    """
    from .._proof.api import run_parity
    from .._proof.snapshots import WorkerOptions
    from ._suspects import explained

    sides = Side.parse(old or "graph"), Side.parse(new or "eager")  # a wrong one is said once, and not for each model
    steps = steps.for_new_side(None if new_args is None else _split(new_args), new_dir)
    selection = _with_rewrites(_many.selected([model, *more]), new_model)
    _many.require_output(junit, selection, data, worker["custom_objects"], worker["weights"])

    def compare(model: _many.Model, pool: Pool, progress: Progress) -> Report:
        places = [WorkerOptions(side, pool=pool, **worker) for side in (old, new)]
        options = reporting.options._replace(progress=progress)
        specs = model.spec, model.partner
        run = functools.partial(run_parity, specs, places, dict(arguments), data, steps, options, out)
        return explained(run, model.partner or model.spec, *sides)

    return _many.compare_each(selection, compare, reporting, junit, worker)


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise RequestError(f"--new-args {text} is not understood: {error}. Quote it as for a shell.") from None


def _with_rewrites(selection: _many.Selection, new_model: str | None) -> _many.Selection:
    if new_model is None:
        return selection
    if not model_folders.holds_many(new_model):
        if selection.is_many:
            raise RequestError("With several models, --new-model is a folder that holds each under the same name.")
        return _many.paired(selection, lambda _: new_model)
    rewrites = _many.paired(_many.selected([new_model]), lambda model: model.spec)
    paths = {each.name: each.spec for each in rewrites.models}
    return _many.paired(selection, lambda model: paths.get(model.name, os.path.join(new_model, model.name)))
