"""The options that several commands share."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, Iterator, Sequence

import click

from .._values import selectors
from .._values.names import nearest
from ..errors import RequestError

verbose = click.option("--verbose", is_flag=True, help="Show TensorFlow's log.")


def request(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.argument("model"),
        click.option(
            "--data", metavar="F.npz", help="Arrays named x, y and sample_weight, or after inputs and outputs."
        ),
        click.option("--of", metavar="TARGET", help="loss, output[:INDEX], logits[:INDEX] or layer:NAME[:INDEX]."),
        click.option(
            "--wrt", metavar="SOURCE", multiple=True, help="weights, inputs or layers, each with an optional :GLOB."
        ),
        click.option("--loss", metavar="NAME", help="A Keras loss to use in place of the compiled one."),
        click.option("--training", is_flag=True, help="Run the training pass."),
        click.option("--batch-size", type=click.IntRange(min=1), metavar="N", help="Rows to run at a time."),
        verbose,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def arguments_from(of: str | None, wrt: Sequence[str], **plain: Any) -> dict[str, Any]:
    """The arguments for `lg.gradients` that were given. The model's function supplies the others."""
    sources = [_source(word) for text in wrt for word in text.split(",")]
    arguments = {"of": None if of is None else _target(of), "wrt": sources, **plain}
    return {key: value for key, value in arguments.items() if value}


def _target(text: str) -> Any:
    if text == "loss":
        return text
    found = re.fullmatch(r"(?:(output|logits)|layer:(.+?))(?::(-?\d+))?", f"output:{text}" if text.isdigit() else text)
    if found is None:
        raise RequestError(f"--of {text} is not understood. Write loss, output, output:3, logits:3 or layer:NAME.")
    kind, layer, index = found.groups()
    return selectors.output(None if index is None else int(index), layer=layer, logits=kind == "logits")


def _source(text: str) -> selectors.Selector:
    kind, _, glob = text.strip().partition(":")
    if kind not in selectors.KINDS:
        raise RequestError(
            f"--wrt {text} is not understood.{nearest(kind, selectors.KINDS)} Select by name as in layers:{text}."
        )
    return selectors.Selector(kind, (glob,) if glob else ())


@contextlib.contextmanager
def progress(is_verbose: bool) -> Iterator[Callable[[str], None]]:
    """A status line on standard error, if that is a terminal with no log on it."""
    from rich.console import Console  # late, to keep --help quick

    console = Console(stderr=True)
    if is_verbose or not console.is_terminal:
        yield lambda step: None
        return
    with console.status("Starting TensorFlow") as status:
        yield status.update
