"""`scan` and `migrate`."""

from __future__ import annotations

import collections
import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, Sequence

import click

from .._values.names import listed
from .._values.protected import HOLDS_DATA
from .._values.side import DEFAULT_TIMEOUT
from .._values.stacks import STACK_NAMES
from ..errors import Error, ModelError, RequestError
from . import _options

if TYPE_CHECKING:
    from .._migrate.located import LocatedFinding
    from .._migrate.migrate import Migration, Wishes
    from .._migrate.proof import Proof, Verification
    from .._migrate.sources import Files

_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
_era = click.option(
    "--from",
    "era",
    type=click.Choice(STACK_NAMES),
    metavar="ERA",
    help=f"The stack that the code was written for: {', '.join(STACK_NAMES)}.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
_all = click.option("--all", "lists_all", is_flag=True, help="List each unknown use, in place of their sum.")
_MOST_NAMES = 30
_STOPGAP = """\
A stopgap is in {files}: rewritten, that code would not run. So it stays as it was, and turns on what \
`legacy-grads run` supplies. Plain `python` runs it where legacy-grads, tensorflow and tf-keras are installed.
To reach Keras 3, run `migrate --no-stopgap` on a copy, and mend what it lists. Then prove the rewrite:
  legacy-grads parity PROGRAM --new-model REWRITE --old {era} --new latest"""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _show(found: Sequence[LocatedFinding], lists_all: bool) -> None:
    from .._migrate.located import with_lines

    for first, lines in with_lines(each for each in found if lists_all or not each.is_summed_up):
        lines.remove(first.line)
        also = f" Also at {'lines' if len(lines) > 1 else 'line'} {', '.join(map(str, lines))}." if lines else ""
        click.echo(str(first._replace(message=first.message + also)))
    counts = collections.Counter(each.subject for each in found if each.is_summed_up and not lists_all)
    if counts:
        names = [name if count == 1 else f"{name} ({count})" for name, count in counts.most_common(_MOST_NAMES)]
        more = f", and {len(counts) - _MOST_NAMES} more" if len(counts) > _MOST_NAMES else ""
        uses = _count(sum(counts.values()), "use")
        click.echo(f"Unknown until it runs, {uses}: {', '.join(names)}{more}.")
        click.echo("--all lists each. `migrate --verify` clears those that a program runs.")


def _entries(found: Sequence[LocatedFinding]) -> list[dict[str, Any]]:
    from .._migrate.located import with_lines

    return [{**first.to_json(), "lines": lines} for first, lines in with_lines(found)]


def _show_passed_over(files: Files) -> None:
    if files.passed_over:
        folders = listed(list(map(str, files.passed_over)), 5)
        click.echo(f"Passed over, as hidden or as environments: {folders}. Name a folder to have it read.")


def _files_as_json(files: Files) -> dict[str, Any]:
    return {"files": len(files.paths), "passed_over": list(map(str, files.passed_over))}


@click.command(short_help="List the TF 1 idioms in your code, without running it.")
@_paths
@_era
@_all
@_json
def scan(paths: Sequence[str], era: str | None, lists_all: bool, as_json: bool) -> int:
    """List the TF 1 idioms in files, folders and notebooks, without running them."""
    from .._migrate.scan import scan as scan_files
    from .._migrate.sources import files_in

    files = files_in(paths)
    found, unverified = scan_files(files.paths, era)
    if as_json:
        lists = {"findings": _entries(found), "unverified": _entries(unverified)}
        click.echo(json.dumps({"ok": not found, **_files_as_json(files), **lists}))
    else:
        _show([*found, *unverified], lists_all)
        _show_passed_over(files)
        rewritable = f"; migrate can rewrite {sum(each.is_rewritable for each in found)}" * bool(found)
        click.echo(f"{_count(len(found), 'finding')} in {_count(len(files.paths), 'file')}{rewritable}.")
    return int(bool(found))


class _WithProgram(click.Command):
    """With --verify, what follows `--` is the program's. Without it, those are paths."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        if any(each.partition("=")[0] == "--verify" for each in args[:end]):
            ctx.meta["program_args"], args = args[end + 1 :], args[:end]
        return super().parse_args(ctx, args)


@click.command(cls=_WithProgram, short_help="Rewrite old code for Keras 3.")
@_paths
@_era
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the diff.")
@click.option("--undo", is_flag=True, help="Put back the files that the last --write replaced.")
@click.option("--verify", "program", metavar="PROGRAM", help="Record this program first, and compare it afterwards.")
@click.option("--old", metavar="SIDE", help="The side to record on.  [default: the era]")
@click.option("--new", metavar="SIDE", help="The side to verify on.  [default: latest; with a stopgap, latest-keras2]")
@click.option("--train-steps", type=click.IntRange(min=1), metavar="N", help="Steps to compare.  [default: to the end]")
@click.option("--no-stopgap", is_flag=True, help="Rewrite a program even if it then crashes until you mend it.")
@_options.python2
@_options.accept
@_options.timeout
@_options.verbose
@_all
@_json
def migrate(
    paths: Sequence[str],
    era: str | None,
    write: bool,
    undo: bool,
    program: str | None,
    no_stopgap: bool,
    is_python2: bool | None,
    lists_all: bool,
    as_json: bool,
    **run: Any,
) -> int:
    """Rewrite old code for Keras 3 in eager mode, and list what is left to do by hand.

    With --verify, the program's arguments follow `--`.
    """
    from .._migrate.migrate import Wishes
    from .._migrate.migrate import migrate as migrate_files
    from .._migrate.sources import files_in
    from .._migrate.undo import how_to

    if undo:
        if write or program is not None:
            raise RequestError("--undo only puts files back. Leave out --write and --verify.")
        return _undo(paths, as_json)
    files, wishes = files_in(paths), Wishes(is_python2, not no_stopgap)
    if program is not None:
        if not write or era is None:
            raise RequestError("--verify compares the old code with the rewritten files. Add --from ERA and --write.")
        return _migrate_and_verify(paths, files, era, program, wishes, lists_all, as_json, **run)
    for name, value in run.items():
        if value != {"timeout": DEFAULT_TIMEOUT, "verbose": False, "accept": ()}.get(name):
            raise RequestError(f"--{name.replace('_', '-')} is for --verify. Add --verify PROGRAM, or leave it out.")
    migration = migrate_files(files.paths, era, write=write, wishes=wishes)
    if as_json:
        click.echo(json.dumps(_as_json(files, migration, migration.left, not migration.left)))
    else:
        _show_migration(files, migration, migration.left, write, lists_all)
        _show_how_it_runs(migration, era)
        if write and migration.diffs:
            click.echo(how_to(paths))
        click.echo(_how_to_prove(paths, era, is_rewritten=write and bool(migration.diffs)))
    return int(bool(migration.left))


def _how_to_prove(paths: Sequence[str], era: str | None, is_rewritten: bool) -> str:
    """The proof starts from the old code."""
    program = paths[0] if len(paths) == 1 and paths[0].endswith(".py") else "PROGRAM"
    words = ["legacy-grads", "migrate", *paths, "--from", era or "ERA", "--write", "--verify", program]
    first = ", get the old code back and run" if is_rewritten else ""
    return f"Nothing was run. To prove that training stays the same{first}: {' '.join(map(shlex.quote, words))}"


def _undo(paths: Sequence[str], as_json: bool) -> int:
    from .._migrate.undo import can_undo, undo

    restored = undo(list(map(Path, paths)))
    edited = {os.path.relpath(each.path): os.path.relpath(each.edited_copy) for each in restored if each.edited_copy}
    if as_json:
        click.echo(json.dumps({"ok": True, "restored": [os.path.relpath(x.path) for x in restored], "edited": edited}))
        return 0
    for path, copy in edited.items():
        click.echo(f"{path} had been edited since. That version is now {copy}.")
    click.echo(f"Put back {_count(len(restored), 'file')}.")
    if can_undo(list(map(Path, paths))):
        click.echo("An earlier --write is left. The same command takes that back too.")
    return 0


def _show_migration(
    files: Files, migration: Migration, left: Sequence[LocatedFinding], write: bool, lists_all: bool
) -> None:
    click.echo("".join(migration.diffs.values()).encode(errors="backslashreplace"), nl=False)
    _show(left, lists_all)
    _show_passed_over(files)
    counts = collections.Counter(each.severity.value for each in left)
    kinds = f" ({', '.join(f'{name}: {count}' for name, count in sorted(counts.items()))})" if left else ""
    done = f"{'Rewrote' if write else 'With --write, would rewrite'} {len(migration.diffs)}"
    click.echo(
        f"{done} of {_count(len(files.paths), 'file')}. {_count(len(left), 'use')} left to check by hand{kinds}."
    )


def _show_how_it_runs(migration: Migration, era: str | None) -> None:
    if migration.python2.reason:
        files = listed(list(map(str, migration.python2.codes)), 5)
        click.echo(
            f"Taken for Python 2, since {migration.python2.reason}: {files}. "
            "If that is wrong, pass --python3. To have every file converted, pass --python2."
        )
    if migration.stopgaps:
        click.echo(_STOPGAP.format(files=listed(list(map(str, migration.stopgaps)), 5), era=era or "tf1.15"))


def _as_json(files: Files, migration: Migration, left: Sequence[LocatedFinding], ok: bool) -> dict[str, Any]:
    diffs = {str(path): diff for path, diff in migration.diffs.items()}
    ways = {"stopgaps": list(map(str, migration.stopgaps)), "python2": list(map(str, migration.python2.codes))}
    return {"ok": ok, **_files_as_json(files), **ways, "diffs": diffs, "findings": _entries(left)}


def _migrate_and_verify(
    paths: Sequence[str],
    files: Files,
    era: str,
    program: str,
    wishes: Wishes,
    lists_all: bool,
    as_json: bool,
    old: str | None,
    new: str | None,
    train_steps: int | None,
    accept: Sequence[str],
    **worker: Any,
) -> int:
    from .._compare.options import Options
    from .._migrate.migrate import migrate as migrate_files
    from .._migrate.migrate import survey
    from .._migrate.proof import Proof
    from .._migrate.undo import can_undo, how_to, undo
    from .._proof.training import Training

    steps = Training.checked(click.get_current_context().meta["program_args"] or None, train_steps)
    steps = steps._replace(is_python2=wishes.is_python2)
    options = Options.checked(None, None, None, accept=accept)
    proof = Proof(program, era, (old, new), steps, survey(files.paths, Path(program), era, wishes.is_python2), **worker)
    try:
        with _options.progress(worker["verbose"]) as progress:
            is_new = proof.record(Options(progress=progress))
    except Error as error:
        raise Error(f"{error}\nNothing was rewritten.") from error

    def attempt(wishes: Wishes) -> tuple[Migration, Verification | Error]:
        migration = migrate_files(files.paths, era, write=True, counter_orders=proof.counter_orders(), wishes=wishes)
        try:
            with _options.progress(worker["verbose"]) as progress:
                return migration, proof.verify(migration, options._replace(progress=progress))
        except Error as error:
            return migration, error

    migration, outcome = attempt(wishes)
    if isinstance(outcome, ModelError) and is_new and wishes.may_stopgap and not proof.has_stopgap(migration):
        click.echo(f"{outcome}\nSo the rewrite is taken back, and the program gets a stopgap.", err=True)
        if migration.diffs:
            undo(list(map(Path, paths)))
        migration, outcome = attempt(wishes._replace(needing_stopgap=[Path(program)]))
    kept = _where_it_is(proof, program, is_new)
    if is_new and not migration.diffs:
        kept += "\nNo file was rewritten, so both sides ran the same code. Earlier edits were not compared."
    way_back = [how_to(paths)] if can_undo(list(map(Path, paths))) else []
    if isinstance(outcome, Error):
        if not as_json:
            _show_migration(files, migration, migration.left, True, lists_all)
            _show_how_it_runs(migration, era)
        advice = "The files stay rewritten. Mend this, and run the same command again."
        raise Error("\n".join([str(outcome), advice, *way_back, kept])) from outcome
    if as_json:
        result = _as_json(files, migration, outcome.left, outcome.ok)
        result.update(
            recording=str(proof.path),
            report=json.loads(outcome.report.to_json()),
            executed=_entries(outcome.executed),
            seeds=_entries(outcome.seeds),
            elsewhere=_entries(outcome.elsewhere),
            not_covered=outcome.not_covered,
        )
        click.echo(json.dumps(result))
    else:
        _show_migration(files, migration, outcome.left, True, lists_all)
        if outcome.elsewhere:
            click.echo(f"\nIn files that {program} never imports, and so apart from its verdict:")
            _show(outcome.elsewhere, lists_all)
        _show_how_it_runs(migration, era)
        click.echo("\n".join(["", str(outcome.report), "", kept, *way_back, *_conclusion(outcome)]))
    return int(not outcome.ok)


def _where_it_is(proof: Proof, program: str, is_new: bool) -> str:
    again = " ".join(map(shlex.quote, ["legacy-grads", "verify", program, str(proof.path), "--on", proof.new_side]))
    if is_new:
        return f"Recorded the old code in {proof.path}. Keep it, to check later edits: {again}\n{HOLDS_DATA}"
    return f"Compared with the earlier recording {proof.path}. To record anew, restore the old code and delete it."


def _conclusion(outcome: Verification) -> list[str]:
    lines = []
    if outcome.seeds:
        places = ", ".join(dict.fromkeys(f"{each.path}:{each.line}" for each in outcome.seeds))
        lines.append(
            f"The same seed now gives other initial weights, dropout and shuffles ({places}). The comparison gave "
            "both sides the same."
        )
    if outcome.ok:
        result = "OK: the training agrees, and nothing is left that is known to crash or to change numbers."
    elif outcome.report.ok:
        result = "NOT DONE: the training agrees, but the findings above are left."
    else:
        result = f"{outcome.report.verdict.upper()}: the training is not shown to agree."
    return [*lines, f"{result} Not covered: {'; '.join(outcome.not_covered)}."]
