"""How a side's worker is started: its command line, its environment and its first line of input."""

from __future__ import annotations

import base64
import functools
import os
import pathlib
import sys
import zlib

from .._values.side import Side
from . import environments

_PACKAGE = pathlib.Path(__file__).absolute().parent.parent
# Runs the first line of input. The quotes make it the same program whether it reaches Python directly, as through
# docker, or is first read by a shell, as through ssh.
_READ_AND_RUN = '"""0"0""";exec(__import__(\'sys\').stdin.readline())#"'
_FIRST_LINE = (
    "import sys; sys.version_info < (3, 7) and sys.exit('A worker needs Python 3.7 or later.'); "
    "sys.path[:] = filter(None, sys.path); import base64, zlib; exec(zlib.decompress(base64.b64decode('{}')))\n"
)
# These are set for this Python's packages, and would break those of another.
_OURS_ALONE = ("PYTHONHOME", "TF_USE_LEGACY_KERAS", "MPLBACKEND", "__PYVENV_LAUNCHER__")


def command_of(side: Side) -> list[str]:
    python = environments.python_of(side.stack) if side.stack else side.python or sys.executable
    return [*(side.command or [python]), "-u", "-c", _READ_AND_RUN]


def environment_for(python: str) -> dict[str, str]:
    """The user's own folders stay on PYTHONPATH, for `module:function`. Those of installed packages do not."""
    variables = dict(os.environ)
    if python != sys.executable:
        for name in _OURS_ALONE:
            variables.pop(name, None)
        folders = variables.pop("PYTHONPATH", "").split(os.pathsep)
        kept = [each for each in folders if each and not _holds_packages(each)]
        variables.update({"PYTHONPATH": os.pathsep.join(kept)} if kept else {})
    return variables


def _holds_packages(folder: str) -> bool:
    is_site = os.path.basename(os.path.normpath(folder)) in ("site-packages", "dist-packages")
    return is_site or os.path.isdir(os.path.join(folder, "numpy"))


@functools.lru_cache(maxsize=None)
def first_line(has_own_view: bool) -> bytes:
    sources = {}
    for path in _PACKAGE.rglob("*.py"):
        parts = path.relative_to(_PACKAGE.parent).with_suffix("").parts
        if parts[1] != "_migrate":  # a fifth of the source, which no worker needs
            sources[".".join(part for part in parts if part != "__init__")] = (str(path), path.read_text("utf-8"))
    tables = {str(path): path.read_text("utf-8") for path in _PACKAGE.glob("_run/names/*.json")}
    program = f"{sources['legacy_grads._worker.boot'][1]}\nmain({sources!a}, {tables!a}, {has_own_view})"
    return _FIRST_LINE.format(base64.b64encode(zlib.compress(program.encode(), 1)).decode()).encode()
