"""`parity`, `record` and `verify` on several models, or on a folder of them."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Sequence

import click

from .._values import model_folders
from .._values.names import listed
from ..errors import Error, FileError, RequestError
from . import _failures, _options

if TYPE_CHECKING:
    from .._compare.options import Progress
    from .._compare.report.many import ModelResult
    from .._compare.report.public import Report
    from .._proof.pool import Pool

SNAPSHOT_ENDING = ".grads.npz"
junit = click.option("--junit", metavar="F.xml", help="Also write the results as JUnit XML, for CI.")


class Command(click.Command):
    """Gives the command `more`: its further words before `--`. Those after it stay a program's `args`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        after = len(args) - args.index("--") - 1 if "--" in args else 0
        rest = super().parse_args(ctx, args)
        words = ctx.params.get("args") or ()
        before = max(len(words) - after, 0)
        ctx.params.update(more=words[:before], args=words[before:])
        return rest


class Model(NamedTuple):
    spec: str
    name: str  # by which its snapshot or its rewrite is found
    partner: str | None = None  # that snapshot or rewrite


class Selection(NamedTuple):
    models: list[Model]
    notes: list[str]
    is_many: bool  # a folder counts, even with one model in it


def selected(specs: Sequence[str]) -> Selection:
    models: dict[str, Model] = {}
    left_out, is_many = [], len(specs) > 1
    for spec in specs:
        if not model_folders.holds_many(spec):
            models.setdefault(spec, Model(spec, _name_of(spec)))
            continue
        found, is_many = model_folders.contents_of(spec), True
        if not found.models:
            hint = f" To compare {listed(found.left_out)}, name each." if found.left_out else ""
            raise FileError(f"The folder {spec!r} holds no saved model.{hint or ' Check the path.'}")
        for path in found.models:
            models.setdefault(path, Model(path, model_folders.stem_of(os.path.relpath(path, spec))))
        left_out += found.left_out
    notes = [f"Left out, since they were not named: {listed(left_out)}."] if left_out else []
    return Selection(list(models.values()), notes, is_many)


def _name_of(spec: str) -> str:
    from .._worker.specs import is_function

    source, function = spec.rsplit(":", 1) if is_function(spec) else (spec, "")
    stem = model_folders.stem_of(os.path.basename(os.path.abspath(source)))
    return f"{stem}.{function}" if function else stem


def paired(selection: Selection, partner_of: Callable[[Model], str]) -> Selection:
    seen: dict[str, str] = {}
    for model in selection.models:
        if seen.setdefault(model.name, model.spec) != model.spec:
            raise RequestError(
                f"{seen[model.name]!r} and {model.spec!r} share the name {model.name!r}, by which a model's snapshot "
                "or rewrite is found. Rename one, or run the command for each."
            )
    return selection._replace(models=[model._replace(partner=partner_of(model)) for model in selection.models])


def require_output(path: str | None, selection: Selection, *inputs: object) -> None:
    from .._values.files import require_writable
    from .._values.protected import JUNIT

    if path is not None:
        models = (each for model in selection.models for each in (model.spec, model.partner))
        require_writable(path, *inputs, *models, output=JUNIT)


def run_each(
    selection: Selection, work: Callable[[Model, Pool, Progress], Any], worker: dict[str, Any]
) -> list[tuple[Model, Any, float]]:
    """Each model with its result or its `Error`, and the seconds that it took."""
    from .._proof.pool import Pool
    from .._values.model_files import exists

    results, models = {}, selection.models
    with _options.progress(worker["verbose"]) as progress, Pool() as pool:
        # Files of one kind go together, since another kind may need another Keras, and so new workers.
        for at, model in enumerate(sorted(models, key=lambda each: each.spec.lower().endswith(".keras")), 1):

            def attempt(model: Model = model, title: str = f"{at}/{len(models)} {model.spec}: ") -> Any:
                from rich.markup import escape

                with _failures.explained():
                    return work(model, pool, lambda step: progress(escape(title) * selection.is_many + step))

            start = time.monotonic()
            is_saved = all(exists(each) for each in (model.spec, model.partner) if each)
            try:
                result = pool.run(attempt, runs_code=not is_saved or worker["custom_objects"] is not None)
            except Error as error:
                result = error
            results[model] = model, result, time.monotonic() - start
    return [results[model] for model in models]


def compare_each(
    selection: Selection,
    compare: Callable[[Model, Pool, Progress], Report],
    reporting: _options.ReportOptions,
    junit: str | None,
    worker: dict[str, Any],
) -> int:
    """Prints the results, and returns the exit status."""
    from .._compare.report import many as outcomes
    from .._values.writing import written_whole

    if selection.is_many and reporting.html is not None:
        raise RequestError("--html shows one model. For several, use --junit or --json.")
    results = run_each(selection, compare, worker)
    found = [_outcome(*each) for each in results]
    if junit is not None:
        with written_whole(junit) as file:
            file.write(outcomes.as_junit(found, click.get_current_context().command.name or ""))
    if not selection.is_many:
        ((_, result, _),) = results
        if isinstance(result, Error):
            raise result
        return reporting.show(result)
    if reporting.as_json:
        click.echo(outcomes.as_json(found, selection.notes))
        return outcomes.exit_status(found)
    for each in found:
        if each.verdict != "ok":
            click.echo(f"== {each.model}\n{f'Error: {each.error}' if each.report is None else each.report}\n")
    click.echo(outcomes.as_text(found, selection.notes))
    return outcomes.exit_status(found)


def _outcome(model: Model, result: Report | Error, seconds: float) -> ModelResult:
    from .._compare.report.many import ModelResult

    if isinstance(result, Error):
        return ModelResult(model.spec, None, str(result), seconds)
    return ModelResult(model.spec, result, "", seconds)
