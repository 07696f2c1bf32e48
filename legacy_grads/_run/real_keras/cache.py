"""Keeps each old Keras in a folder of its own, since none can be installed beside Keras 3."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Iterator

from ..._values import old_keras
from ..._values.cache import folder_of
from ..._values.installers import outside_any_project
from ...errors import StackError

_SECONDS_OF_SILENCE = "5"  # after which an index counts as out of reach
_LOG_TAIL_LINES = 3


def folder_for(version: str) -> str:
    return folder_of(f"keras{version}")


def is_ready(version: str) -> bool:
    return os.path.isfile(os.path.join(folder_for(version), "keras", "__init__.py"))


def fetch(version: str) -> None:
    """The folder appears in one rename, so no other process ever sees a part of it."""
    with _workspace(version) as workspace:
        requirements, packages = os.path.join(workspace, "requirements.txt"), os.path.join(workspace, "packages")
        with open(requirements, "w") as file:
            file.write(old_keras.requirements(version))
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--require-hashes", "--target", packages]
        _run(*_installer(workspace), *options, "-r", requirements)
        if os.path.isdir(folder_for(version)) and not is_ready(version):
            os.rename(folder_for(version), os.path.join(workspace, "damaged"))
        try:
            os.rename(packages, folder_for(version))
        except OSError:
            if not is_ready(version):  # else another process was first
                raise


def remove(version: str) -> bool:
    """False if there was nothing to remove."""
    if not os.path.lexists(folder_for(version)):
        return False
    with _workspace(version) as workspace:
        os.rename(folder_for(version), os.path.join(workspace, "removed"))
    return True


@contextlib.contextmanager
def _workspace(version: str) -> Iterator[str]:
    parent, name = os.path.split(folder_for(version))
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
            return [uv, "pip", "install", "--python", python]
        _run(python, "-m", "venv", os.path.join(workspace, "pip"))
        python = os.path.join(workspace, "pip", "Scripts" if os.name == "nt" else "bin", "python")
    patience = ["--retries", "0", "--timeout", _SECONDS_OF_SILENCE]
    # -I, so that a pip.py or a random.py in the user's folder is not imported.
    return [python, "-I", "-m", "pip", "install", "--disable-pip-version-check", "--no-compile", "--no-user", *patience]


def _run(*command: str) -> None:
    variables = {**os.environ, "UV_HTTP_TIMEOUT": _SECONDS_OF_SILENCE, "UV_HTTP_RETRIES": "0"}
    variables["UV_NO_CACHE"] = "1"  # in a worker's mirror of the files, uv would find links where its folders were
    with outside_any_project(variables) as place:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", **place)
    if done.returncode:
        tail = (done.stderr or done.stdout).strip().splitlines()[-_LOG_TAIL_LINES:]
        raise StackError("The download failed: " + " ".join(map(str.strip, tail)))
