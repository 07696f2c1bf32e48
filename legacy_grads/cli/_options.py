"""The options that several commands share."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import TYPE_CHECKING, Any, Callable, Iterator, NamedTuple, Sequence

import click

from .._values.names import nearest
from .._values.side import DEFAULT_TIMEOUT
from ..errors import RequestError

if TYPE_CHECKING:
    from .._compare.options import Options
    from .._compare.report.public import Report
    from .._values.selectors import Output, Selector

Command = Callable[..., Any]
SIDE_HELP = (
    "Where to run, as in tf1.15 or eager,keras3. Join any of these with commas: a name from `stack list`, a Python, "
    "or a command that starts one; eager or graph; keras2, keras3, keras3-jax, keras3-torch or a version such as "
    "keras2.1.6; run."
)

verbose = click.option("--verbose", is_flag=True, help="Show TensorFlow's log.")
accept = click.option("--accept", metavar="CAUSE[:GLOB]", multiple=True, help="Let a difference pass, by its id.")
python2 = click.option(
    "--python2/--python3", "is_python2", default=None, help="The language of the code.  [default: as the code shows]"
)
timeout = click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=DEFAULT_TIMEOUT,
    callback=lambda context, option, value: value or None,
    metavar="SECONDS",
    help=f"The longest wait for one answer of a side; 0 for no limit.  [default: {DEFAULT_TIMEOUT:g}]",
)
side = click.option("--on", "side", default="", metavar="SIDE", help=SIDE_HELP)


def data(command: Command) -> Command:
    """Gives the command `data`, a path that carries its labels."""

    @functools.wraps(command)
    def run(data: str | None, labels: str | None, **others: Any) -> Any:
        from .._values.data_files import with_labels

        return command(data=with_labels(data, labels), **others)

    return _with(
        run,
        click.option(
            "--data", metavar="PATH", help="The examples: an .npz, .npy, .csv or .tsv, or a folder of images."
        ),
        click.option("--labels", metavar="FILE|COLUMN", help="The labels: a file, or a column or an array of --data."),
    )


def steps(command: Command) -> Command:
    """Gives the command `steps`, a `Training`. It comes after the command's other positional arguments."""

    @functools.wraps(command)
    def run(args: Sequence[str], train_steps: int | None, is_python2: bool | None, **others: Any) -> Any:
        from .._proof.training import Training

        return command(steps=Training.checked(args or None, train_steps)._replace(is_python2=is_python2), **others)

    return _with(
        run,
        click.argument("args", metavar="[-- ARGS]", nargs=-1),
        click.option(
            "--train-steps",
            type=click.IntRange(min=1),
            metavar="N",
            help="Compare just the first N steps. A model then trains too.  [default for a program: to its end]",
        ),
        python2,
    )


def _with(command: Command, *options: Callable[[Command], Command]) -> Command:
    return functools.reduce(lambda so_far, option: option(so_far), reversed(options), command)


def worker(command: Command) -> Command:
    """Gives the command `custom_objects`, `weights`, `timeout` and `verbose`."""
    return _with(
        command,
        click.option("--custom-objects", metavar="FILE.py", help="A file or module with the model's custom objects."),
        click.option("--weights", metavar="FILE", help="The weights of a model.json, a graph or an old program."),
        timeout,
        verbose,
    )


def request(command: Command) -> Command:
    """Gives the command `arguments`: those for `lg.gradients` that were given. The model's function has the others."""

    @functools.wraps(command)
    def run(
        of: str | None, wrt: Sequence[str], loss: str | None, training: bool, batch_size: int | None, **others: Any
    ) -> Any:
        sources = [_source(word) for text in wrt for word in text.split(",")]
        given = {"of": of and _target(of), "wrt": sources, "loss": loss, "training": training, "batch_size": batch_size}
        return command(arguments={key: value for key, value in given.items() if value}, **others)

    return _with(
        run,
        click.option(
            "--of",
            metavar="TARGET",
            help="What to differentiate: loss, output[:INDEX], logits[:INDEX], layer:NAME[:INDEX] "
            "or tensor:NAME[:INDEX].",
        ),
        click.option(
            "--wrt",
            metavar="SOURCE",
            multiple=True,
            help="With respect to what: weights[:GLOB], inputs[:GLOB], layers[:GLOB] or tensor:NAME.",
        ),
        click.option("--loss", metavar="NAME", help="A Keras loss to use in place of the compiled one."),
        click.option("--training", is_flag=True, help="Run the model in training mode."),
        click.option(
            "--batch-size", type=click.IntRange(min=1), metavar="N", help="How many examples to run at a time."
        ),
    )


class ReportOptions(NamedTuple):
    options: Options
    as_json: bool
    html: str | None

    def show(self, report: Report) -> int:
        """Returns the exit status."""
        from .._values.writing import written_whole

        if self.html is not None:
            with written_whole(self.html) as file:
                file.write(report.to_html().encode())
        click.echo(report.to_json() if self.as_json else report)
        return 0 if report.ok else 1


def comparison(command: Command) -> Command:
    """Gives the command `reporting`."""

    @functools.wraps(command)
    def run(
        rtol: float | None,
        atol: float | None,
        pairs: Sequence[str],
        own_weights: bool,
        accept: Sequence[str],
        as_json: bool,
        html: str | None,
        **others: Any,
    ) -> Any:
        from .._compare.options import Options
        from .._values.files import require_writable
        from .._values.protected import HTML

        if html is not None:
            inputs = map(others.get, ("model", "new_model", "snapshot", "data", "custom_objects", "weights"))
            require_writable(html, *inputs, output=HTML)
        return command(
            reporting=ReportOptions(
                Options.checked(rtol, atol, dict(map(_pair, pairs)), own_weights, accept), as_json, html
            ),
            **others,
        )

    return _with(
        run,
        click.option("--rtol", type=float, help="Allowed error, relative to each tensor's largest entry."),
        click.option("--atol", type=float, help="Allowed absolute error."),
        click.option("--map", "pairs", metavar="OLD=NEW", multiple=True, help="Pair two variables, weights or layers."),
        click.option("--own-weights", is_flag=True, help="Do not copy the old side's weights to the new side."),
        accept,
        click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object."),
        click.option("--html", metavar="F.html", help="Also write the report as an HTML page."),
    )


def _pair(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not old or not new:
        raise RequestError(f"--map {text} is not understood. Write --map OLD=NEW, once for each pair.")
    return old, new


def _target(text: str) -> Any:
    from .._values import selectors

    if text == "loss":
        return text
    found = re.fullmatch(r"tensor:([^:]+(?::\d+(?=:))?)(?::(-?\d+)?)?", text)
    if found is not None:
        return selectors.tensor(found.group(1), None if found.group(2) is None else int(found.group(2)))
    found = re.fullmatch(r"(?:(output|logits)|layer:(.+?))(?::(-?\d+))?", f"output:{text}" if text.isdigit() else text)
    if found is None:
        raise RequestError(
            f"--of {text} is not understood. Write loss, output, output:3, logits:3, layer:NAME or tensor:NAME."
        )
    kind, layer, index = found.groups()
    return selectors.output(None if index is None else int(index), layer=layer, logits=kind == "logits")


def _source(text: str) -> Selector | Output:
    from .._values import selectors

    kind, _, glob = text.strip().partition(":")
    if kind == "tensor" and glob:
        return selectors.tensor(glob)
    if kind not in selectors.KINDS:
        raise RequestError(
            f"--wrt {text} is not understood.{nearest(kind, selectors.KINDS)} Select by name as in layers:{text}."
        )
    return selectors.Selector(kind, (glob,) if glob else ())


@contextlib.contextmanager
def progress(is_verbose: bool) -> Iterator[Callable[[str], None]]:
    """A status line on standard error, if that is a terminal with no log on it."""
    from rich.console import Console

    console = Console(stderr=True)
    if is_verbose or not console.is_terminal:
        yield lambda step: None
        return
    with console.status("Starting TensorFlow") as status:
        yield status.update
