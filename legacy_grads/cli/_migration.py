"""`scan` and `migrate`."""

from __future__ import annotations

import json
from typing import Sequence

import click

from .._values.stacks import STACK_NAMES

_paths = click.argument("paths", metavar="PATH...", nargs=-1, required=True)
_era = click.option(
    "--from",
    "era",
    type=click.Choice(STACK_NAMES),
    metavar="ERA",
    help=f"The stack that the code was written for: {', '.join(STACK_NAMES)}.",
)
_PROOF = """\
Prove that the numbers stayed:
  legacy-grads record MODEL grads.npz --on {era}    with the old code
  legacy-grads verify MODEL grads.npz    with the new code"""


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@click.command()
@_paths
@_era
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def scan(paths: Sequence[str], era: str | None, as_json: bool) -> int:
    """List the TF 1 idioms in files, folders and notebooks, without running them."""
    from .._migrate.scan import scan as scan_files
    from .._migrate.sources import files_in

    files = files_in(paths)
    found = scan_files(files, era)
    if as_json:
        click.echo(json.dumps({"ok": not found, "files": len(files), "findings": [each.to_json() for each in found]}))
    else:
        click.echo("".join(f"{finding}\n" for finding in found), nl=False)
        rewritable = f"; migrate can rewrite {sum(each.is_rewritable for each in found)}" * bool(found)
        click.echo(f"{_count(len(found), 'finding')} in {_count(len(files), 'file')}{rewritable}.")
    return int(bool(found))


@click.command()
@_paths
@_era
@click.option("--write", is_flag=True, help="Change the files. Without it, only show the diff.")
def migrate(paths: Sequence[str], era: str | None, write: bool) -> int:
    """Rewrite old code for Keras 3 in eager mode, and list what is left to do by hand."""
    from .._migrate.migrate import migrate as migrate_file
    from .._migrate.sources import files_in

    files, changed = files_in(paths), 0
    left: list[object] = []
    for path in files:
        result = migrate_file(path, era, write=write)
        click.echo(result.diff.encode(errors="backslashreplace"), nl=False)
        changed += bool(result.diff)
        left += result.left
    click.echo("".join(f"{finding}\n" for finding in left), nl=False)
    done = "Rewrote" if write else "With --write, would rewrite"
    click.echo(f"{done} {changed} of {_count(len(files), 'file')}. {_count(len(left), 'use')} left to check by hand.")
    click.echo(_PROOF.format(era=era or "OLD_STACK"))
    return int(bool(left))
