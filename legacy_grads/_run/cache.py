"""Keeps each old library in a folder of its own, since none can be installed beside today's."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
from typing import Iterator

from .._values.cache import folder_of
from .._values.downloads import DOWNLOADS
from .._values.installers import outside_any_project
from ..errors import StackError

_SECONDS_OF_SILENCE = "5"  # after which an index counts as out of reach
_LOG_TAIL_LINES = 3
_failures: dict[str, str] = {}


def is_ready(name: str) -> bool:
    return os.path.isfile(os.path.join(folder_of(name), DOWNLOADS[name].package, "__init__.py"))


def find(name: str, may_fetch: bool) -> str | None:
    """Its folder, after at most one try to download it. None if it is not to be had."""
    if may_fetch and name not in _failures and not is_ready(name):
        print(f"legacy-grads: downloading {DOWNLOADS[name].title} into {folder_of(name)}", file=sys.stderr)
        try:
            fetch(name)
        except StackError as error:
            _failures[name] = f"{str(error).rstrip('.')}. "
    return folder_of(name) if is_ready(name) else None


def require(name: str, may_fetch: bool) -> str:
    folder = find(name, may_fetch)
    if folder is None:
        raise StackError(
            f"{DOWNLOADS[name].title} is not in the cache. {_failures.get(name, '')}"
            f"To put it there, run: legacy-grads stack create {name}"
        )
    return folder


def fetch(name: str) -> None:
    """The folder appears in one rename, so no other process ever sees a part of it."""
    with _workspace(name) as workspace:
        requirements, packages = os.path.join(workspace, "requirements.txt"), os.path.join(workspace, "packages")
        with open(requirements, "w") as file:
            file.write(DOWNLOADS[name].requirements)
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--require-hashes", "--target", packages]
        _run(*_installer(workspace), *options, "--python-version", DOWNLOADS[name].python, "-r", requirements)
        _drop_compiled_code(packages)
        if os.path.isdir(folder_of(name)) and not is_ready(name):
            os.rename(folder_of(name), os.path.join(workspace, "damaged"))
        try:
            os.rename(packages, folder_of(name))
        except OSError:
            if not is_ready(name):  # else another process was first
                raise


def remove(name: str) -> bool:
    """False if there was nothing to remove."""
    if not os.path.lexists(folder_of(name)):
        return False
    with _workspace(name) as workspace:
        os.rename(folder_of(name), os.path.join(workspace, "removed"))
    return True


def _drop_compiled_code(packages: str) -> None:
    """It is nineteen twentieths of TensorFlow, and of no use beside another one."""
    shutil.rmtree(os.path.join(packages, "tensorflow_core", "include"), ignore_errors=True)
    for path in pathlib.Path(packages).rglob("*.so*"):
        path.unlink()


@contextlib.contextmanager
def _workspace(name: str) -> Iterator[str]:
    parent = os.path.dirname(folder_of(name))
    try:
        os.makedirs(parent, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=parent) as workspace:
            yield workspace
    except OSError as error:
        raise StackError(
            f"Cannot work in {parent!r}: {error}. Set LEGACY_GRADS_CACHE to a folder that can be written."
        ) from error


def _installer(workspace: str) -> list[str]:
    """pip or uv knows the user's index, proxy and certificates. An environment that uv made has no pip."""
    python, uv = sys.executable, shutil.which("uv")
    if importlib.util.find_spec("pip") is None:
        if uv:
            return [uv, "pip", "install", "--python", python, "--python-platform", "x86_64-manylinux2014"]
        _run(python, "-m", "venv", os.path.join(workspace, "pip"))
        python = os.path.join(workspace, "pip", "Scripts" if os.name == "nt" else "bin", "python")
    options = ["--retries", "0", "--timeout", _SECONDS_OF_SILENCE, "--platform", "manylinux2010_x86_64"]
    options.append("--ignore-requires-python")  # fissix names 3.8, and runs on the 3.7 of TF 1.15 too
    # -I, so that a pip.py or a random.py in the user's folder is not imported.
    return [python, "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--no-user", *options]


def _run(*command: str) -> None:
    variables = {**os.environ, "UV_HTTP_TIMEOUT": _SECONDS_OF_SILENCE, "UV_HTTP_RETRIES": "0"}
    variables["UV_NO_CACHE"] = "1"  # in a worker's mirror of the files, uv would find links where its folders were
    with outside_any_project(variables) as place:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", **place)
    if done.returncode:
        tail = (done.stderr or done.stdout).strip().splitlines()[-_LOG_TAIL_LINES:]
        raise StackError("The download failed: " + " ".join(map(str.strip, tail)))
