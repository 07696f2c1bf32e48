"""Builds and removes a stack's environment."""

from __future__ import annotations

import collections
import contextlib
import os
import platform
import shutil
import subprocess
import sys
from typing import Callable, Iterator, Sequence

from .._tensorflow.core import release
from .._values.installers import outside_any_project
from .._values.side import python_in
from .._values.stacks import Stack
from ..errors import StackError
from . import environments, launch, pythons

Progress = Callable[[str, str], None]  # the step, and the last line that it printed
_LOG_TAIL_LINES = 15
_OLDEST_FOR_UV = (3, 8)


def create(name: str, python: str | None, progress: Progress) -> bool:
    """False if the stack was ready already."""
    stack, folder = environments.stack_named(name), environments.folder_of(name)
    if environments.built_version(name):
        return False
    progress(f"Looking for Python {stack.python}", "")
    if python is not None and not pythons.suits(python, stack.python):
        raise StackError(f"{python!r} is not a working Python {stack.python}, which {name} needs. Name one that is.")
    stack = stack._replace(packages=_packages(stack, python))
    python = os.path.abspath(shutil.which(python) or python) if python else pythons.find(stack.python)
    if python is None and not shutil.which("micromamba"):
        version = stack.python.rstrip("+")
        raise StackError(
            f"{name} needs Python {stack.python}, and there is none on PATH, under pyenv or known to uv. Install it, "
            f"as with `pyenv install {version}`; or install micromamba, which can fetch it; or name one with --python."
        )
    with _locked(name, progress) as lock:
        if environments.built_version(name):
            return False
        _delete(name)
        try:
            environments.mark_ready(name, _build(stack, folder, python, _Steps(progress, lock)))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return True


def _packages(stack: Stack, python: str | None) -> tuple[str, ...]:
    """A Python that the user names may be one for x86, which an ARM machine emulates."""
    system, machine = (sys.platform, platform.machine()) if python is None else pythons.platform_of(python)
    packages = stack.packages_for(system, machine)
    if packages is None:
        image = f"legacy-grads-{stack.name}"
        recipe = f"FROM python:{stack.python}-slim\\nRUN pip install " + " ".join(
            f'"{each}"' for each in stack.packages
        )
        raise StackError(
            f"{stack.name} cannot be built here: TensorFlow {stack.version} has no package for {machine} on "
            f"{'macOS' if system == 'darwin' else system}. Run it in an x86 container, and name that as the side:\n"
            f"  printf '{recipe}' | docker build --platform linux/amd64 -t {image} -\n"
            f'  legacy-grads parity MODEL --old "docker run --rm -i --platform linux/amd64 {image} python"'
        )
    return packages


def remove(name: str, progress: Progress) -> bool:
    """False if there was nothing to remove."""
    environments.stack_named(name)
    if not os.path.lexists(environments.folder_of(name)):
        return False
    with _locked(name, progress):
        _delete(name)
    return True


def _build(stack: Stack, folder: str, base: str | None, steps: _Steps) -> str:
    """Returns the version of its framework."""
    python = python_in(folder)
    # People choose between PyTorch's builds for a CPU and for a GPU in the settings of pip, which uv does not read.
    uv = shutil.which("uv") if release(stack.python) >= _OLDEST_FOR_UV and stack.framework != "torch" else None
    if base is None:
        wanted = f"python={stack.python.rstrip('+')}"
        options = ["--yes", "--prefix", folder, "--override-channels", "--channel", "conda-forge"]
        steps.run(f"Fetching Python {stack.python}", "micromamba", "create", *options, wanted, "pip")
    else:
        steps.run("Making the environment", base, "-m", "venv", *(["--without-pip"] if uv else []), folder)
    install = [uv, "pip", "install", "--python", python] if uv else [python, "-m", "pip", "install", "--no-compile"]
    steps.run(f"Installing {' '.join(stack.packages)}", *install, *stack.packages)
    # The import also compiles the few modules that are used, which is quicker than letting pip compile all.
    code = (
        f"import os, sys; sys.dont_write_bytecode = False; os.environ['KERAS_BACKEND'] = {stack.framework!r}; "
        f"import {stack.framework} as framework; (getattr(framework, 'keras', None) or __import__('keras')).Model; "
        "print('\\nversion', framework.__version__)"
    )
    lines = steps.run(f"Importing {stack.framework}", python, "-I", "-c", code)
    version = next(line.split()[1] for line in reversed(lines) if line.startswith("version "))
    if not stack.has(release(version)):
        raise StackError(
            f"{stack.name} needs TensorFlow {stack.version or '2.16 or later'}, but {version} was installed, so "
            "nothing was kept. Look for an override or a constraint in your own settings of uv or pip."
        )
    return version


class _Steps:
    def __init__(self, progress: Progress, lock: Sequence[int]) -> None:
        self._progress = progress
        self._lock = lock

    def run(self, step: str, *command: str) -> list[str]:
        """Returns the last lines printed. The step holds the lock too, since it may outlive a killed build."""
        self._progress(step, "")
        tail: collections.deque[str] = collections.deque(maxlen=_LOG_TAIL_LINES)
        with outside_any_project(launch.environment_for("")) as place, subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=self._lock,
            **place,
        ) as process:
            try:
                for line in filter(None, map(str.strip, process.stdout or ())):
                    tail.append(line)
                    self._progress(step, line)
            except BaseException:
                process.kill()
                process.wait()
                raise
        if process.returncode:
            raise StackError(f"{step} failed, so nothing was kept. Its log ends:\n" + "\n".join(tail))
        return list(tail)


def _delete(name: str) -> None:
    folder = environments.folder_of(name)
    if os.path.islink(folder):
        os.remove(folder)
    elif os.path.isdir(folder):
        environments.unmark(name)
        shutil.rmtree(folder)


@contextlib.contextmanager
def _locked(name: str, progress: Progress) -> Iterator[list[int]]:
    """Keeps two commands out of one folder, and gives the descriptors that hold the lock."""
    folder = environments.folder_of(name)
    try:
        os.makedirs(os.path.dirname(folder), exist_ok=True)
        with open(folder + ".lock", "w") as file:
            if sys.platform == "win32":
                yield []
                return
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress(f"Waiting for another build of {name}", "")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield [file.fileno()]
    except OSError as error:
        raise StackError(
            f"Cannot work in {folder!r}: {error}. Set LEGACY_GRADS_CACHE to a folder that can be written."
        ) from error
