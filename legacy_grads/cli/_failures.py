"""The last resort: whatever goes wrong ends in one message."""

from __future__ import annotations

import contextlib
import os
import sys
import traceback
from typing import IO, Any, Iterator

import click

from ..errors import Error


class Group(click.Group):
    """Steps in before click's `main`, which gives a closed pipe the exit status 1, our word for a difference."""

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with explained():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with explained():
            return super().invoke(ctx)


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (Error, click.ClickException, click.Abort, click.exceptions.Exit):
        raise
    except Exception as error:
        raise Error(_message(error)) from error


def _message(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, OSError):
        is_output = any(frame.name == click.echo.__name__ for frame in frames)
        return f"Cannot write to standard output: {error.strerror}." if is_output else f"The system refused: {error}."
    place = frames[-1]
    what = " ".join(traceback.format_exception_only(type(error), error)[-1].split())
    return f"Unforeseen {what} ({os.path.basename(place.filename)}:{place.lineno}). Please report it to legacy-grads."


def show(error: Error | click.ClickException) -> None:
    with contextlib.suppress(OSError):  # then the exit status is all that we can say
        if isinstance(error, click.ClickException):
            error.show()
        else:
            click.echo(f"Error: {error}", err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        _flush_or_drop(stream)


def _flush_or_drop(stream: IO[str]) -> None:
    """Python would try again as it ends, and change the exit status to 120."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
