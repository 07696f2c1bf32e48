"""Runs a script, a module or a command in this process, the way `python` would."""

from __future__ import annotations

import builtins
import importlib.machinery
import os
import pkgutil
import runpy
import sys
import types
from typing import Any, Callable, Sequence

from .._python2 import detection
from .._python2.importing import Python2
from ..errors import FileError
from . import cache
from .other_libraries import advice_on

_OWN_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen importlib.")


def python2_for(program: str, is_python2: bool | None, may_fetch: bool) -> tuple[Python2 | None, str]:
    """If the program is Python 2, its files are converted from now on. The text says so, unless the user has."""
    reason = detection.reason_for(program) if is_python2 is None else None
    if not (is_python2 or reason):
        return None, ""
    python2 = Python2(program, cache.require("python2", may_fetch))
    python2.install()
    return (
        python2,
        f"The program is taken for Python 2, since {reason}. If it is not, pass --python3." if reason else "",
    )


def run_path(path: str, arguments: Sequence[str], python2: Python2 | None = None, **names: object) -> int:
    """`names` become globals of a script."""
    if path == "-":
        return _run_source(sys.stdin.buffer.read(), "<stdin>", [path, *arguments], "", python2, __file__="<stdin>")
    if not os.path.exists(path):
        raise FileError(f"There is no file {path}. To run a module, write -m before its name.")
    whole = os.path.abspath(path)
    if pkgutil.get_importer(whole) is not None:  # a folder or a zip file
        return _run_as_main([path, *arguments], whole, lambda main: _run_module("__main__", False))
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}.") from None
    loader = importlib.machinery.SourceFileLoader("__main__", whole)
    folder = os.path.dirname(os.path.realpath(path))
    return _run_source(
        source, whole, [path, *arguments], folder, python2, __file__=whole, __loader__=loader, __cached__=None, **names
    )


def run_module(name: str, arguments: Sequence[str], folder: str = "", **names: object) -> int:
    def execute(main: dict[str, Any]) -> None:
        main.update(names)
        _run_module(name, True)

    return _run_as_main(["-m", *arguments], folder or os.getcwd(), execute)


def run_command(code: str, arguments: Sequence[str], python2: Python2 | None) -> int:
    return _run_source(code, "<string>", ["-c", *arguments], "", python2)


def _run_module(name: str, sets_argv: bool) -> None:
    # What `python -m` calls. The public functions take `__main__` away again before exit handlers and threads end.
    vars(runpy)["_run_module_as_main"](name, sets_argv)


def _run_source(
    source: str | bytes, filename: str, argv: list[str], folder: str, python2: Python2 | None, **attributes: Any
) -> int:
    code = python2 and python2.compiled(source, filename, is_in_package=False)

    def execute(main: dict[str, Any]) -> None:
        main.update(attributes)
        exec(code or compile(source, filename, "exec", dont_inherit=True), main)

    return _run_as_main(argv, folder, execute)


def _run_as_main(argv: list[str], folder: str, execute: Callable[[dict[str, Any]], None]) -> int:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv[:] = argv
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder
    try:
        execute(vars(main))
    except SystemExit:
        raise
    except BaseException as error:
        error.__traceback__ = _from_the_script_on(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        advice = advice_on(error)
        if advice:
            print(advice, file=sys.stderr)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _from_the_script_on(trace: types.TracebackType | None) -> types.TracebackType | None:
    while trace is not None and trace.tb_frame.f_code.co_filename.startswith(_OWN_FILES):
        trace = trace.tb_next
    return trace
