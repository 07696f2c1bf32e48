"""Runs the user's program in a worker, as `python` would, but with nobody at the keyboard."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.machinery
import io
import os
import re
import sys
import threading
import traceback
from typing import Any, Callable, Mapping, NoReturn, Sequence

from .._compare.records.steps import Ending
from .._python2.importing import Python2
from .._run.importer import Alias
from .._run.other_libraries import advice_on
from .._run.script import run_module, run_path
from .._values import patching
from ..errors import Error
from . import callers

_OURS = (os.path.dirname(__file__), patching.__file__)
_PASSING_ON = re.compile(r"original\(|\b(function|op)\(\*args")


def run(
    path: str,
    args: Sequence[str],
    starts: Mapping[str, Callable[[], None]],
    stop: Callable[[Ending], NoReturn],
    python2: Python2 | None,
    **names: object,
) -> Ending:
    """`starts` has a function for each framework, by its module. That of the first that the program imports is called.

    It waits for that import, since the program may first set the framework's environment variables.
    """
    os.environ["MPLBACKEND"] = "Agg"
    sys.stdin = _NoInput(stop)
    sys.meta_path.insert(0, _OnFirstImport(starts))
    sys.path.insert(0, "")  # the place of the program's folder
    raised: list[BaseException] = []
    sys.excepthook = lambda kind, error, trace: raised.append(error)
    try:
        root, module = _as_module(path)
        status: Any = run_module(module, args, root, **names) if module else run_path(path, args, python2, **names)
    except SystemExit as error:
        status = error.code
    if raised and _is_in_the_watch(raised[0]):
        whole = "".join(traceback.format_exception(type(raised[0]), raised[0], raised[0].__traceback__)).rstrip()
        return Ending(f"could not be followed. The fault is ours: please report it to legacy-grads.\n{whole}")
    if raised:
        frames = traceback.extract_tb(raised[0].__traceback__)
        places = [(os.path.abspath(x.filename), x.lineno or 0) for x in frames if callers.is_the_programs(x.filename)]
        return Ending(f"crashed:\n{_traceback_of(raised[0])}", places=places)
    if status:
        return Ending(f"exited with {f'status {status}' if isinstance(status, int) else repr(status)}.", shows_log=True)
    vars(threading)["_shutdown"]()  # as Python waits for the program's threads
    return Ending()


def _as_module(path: str) -> tuple[str, str]:
    """A file that begins with relative imports runs only by `python -m`. Returns the folder and the name for that."""
    root, parts = os.path.dirname(os.path.abspath(path)), [os.path.basename(path)[: -len(".py")]]
    while os.path.isfile(os.path.join(root, "__init__.py")) and root != os.path.dirname(root):
        root, package = os.path.split(root)
        parts.insert(0, package)
    if len(parts) == 1 or not os.access(path, os.R_OK):
        return "", ""
    with open(path, encoding="latin1") as file:
        text = file.read()
    is_relative = re.search(r"^from +\.[\w.]* +import\b", text, re.MULTILINE) and "__package__" not in text
    return (root, ".".join(parts)) if is_relative else ("", "")


def _is_in_the_watch(error: BaseException) -> bool:
    """A wrapper that only passes a call on to a function in C is the last frame of the program's own errors too."""
    last = traceback.extract_tb(error.__traceback__)[-1:]
    return not isinstance(error, Error) and any(
        each.filename.startswith(_OURS) and not _PASSING_ON.search(each.line or "") for each in last
    )


def _traceback_of(error: BaseException) -> str:
    """Without the frames that the watch adds."""
    if isinstance(error, Error):
        return str(error)
    report = traceback.TracebackException.from_exception(error)
    link: Any = report
    while link is not None:
        link.stack[:] = [each for each in link.stack if not each.filename.startswith(_OURS)]
        link = link.__cause__ or link.__context__
    return "".join([*report.format(), advice_on(error) or ""]).rstrip()


class _NoInput(io.TextIOBase):
    def __init__(self, stop: Callable[[Ending], NoReturn]) -> None:
        self._stop = stop

    def _wait(self, *size: Any) -> NoReturn:
        self._stop(
            Ending(f"waits for input at {callers.program_line()}, and can be given none. Pass it as an argument.")
        )

    read = readline = _wait

    @property
    def buffer(self) -> _NoInput:
        return self


class _OnFirstImport(importlib.abc.MetaPathFinder):
    def __init__(self, starts: Mapping[str, Callable[[], None]]) -> None:
        self._starts = starts

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        is_an_import = sys._getframe(2).f_code.co_name == "_find_and_load_unlocked"  # and not a question
        if name not in self._starts or not is_an_import:
            return None
        return importlib.machinery.ModuleSpec(name, Alias(lambda: self._imported(name)), is_package=True)

    def _imported(self, name: str) -> Any:
        sys.meta_path.remove(self)
        self._starts[name]()
        return importlib.import_module(name)
