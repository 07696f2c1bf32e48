"""Finds a Python of the version that a stack needs."""

from __future__ import annotations

import glob
import os
import shutil
import subprocess
import sys
from typing import Iterator

from .._tensorflow.core import release

# Where any later Python will do, those that TensorFlow is known to have wheels for come first.
_LATER_MINORS = 2


def find(wanted: str) -> str | None:
    """A working Python for "3.7" or "3.11+": this one, or one on PATH, under pyenv or known to uv."""
    least = release(wanted)
    minors = range(least[1], least[1] + 1 + _LATER_MINORS * wanted.endswith("+"))
    if sys.version_info.minor in minors:
        return sys.executable
    candidates = (path for minor in minors for path in _candidates(f"3.{minor}"))
    found = next((path for path in candidates if suits(path, wanted)), None)
    return found or (sys.executable if suits(sys.executable, wanted) else None)


def suits(python: str, wanted: str) -> bool:
    """Asks the interpreter itself: a pyenv shim is on PATH even where it does not work."""
    version = release(_output(python, "-E", "-c", "import sys; print(sys.version)"))
    return version >= release(wanted) if wanted.endswith("+") else version == release(wanted)


def platform_of(python: str) -> tuple[str, str]:
    """Its `sys.platform` and its `platform.machine()`."""
    answer = _output(python, "-E", "-c", "import platform, sys; print(sys.platform, platform.machine())")
    system, _, machine = answer.partition(" ")
    return system, machine


def _candidates(version: str) -> Iterator[str]:
    for folder in os.get_exec_path():
        yield from filter(None, (shutil.which(name, path=folder) for name in (f"python{version}", "python3", "python")))
    root = os.environ.get("PYENV_ROOT") or _output("pyenv", "root") or os.path.expanduser("~/.pyenv")
    yield from sorted(glob.glob(os.path.join(glob.escape(root), "versions", f"{version}.*", "bin", "python")))
    yield from filter(None, [_output("uv", "python", "find", "--no-project", version)])


def _output(*command: str) -> str:
    try:
        result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return result.stdout.strip() if result.returncode == 0 else ""
