"""Runs pip or uv with the user's own index and proxy, but without the settings of the project that we are called in."""

from __future__ import annotations

import contextlib
import os
import pathlib
import tempfile
from typing import Any, Iterator, Mapping

_OF_A_PROJECT = ("UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY", "UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE")
_MAY_BE_PATHS = ("UV_", "PIP_", "SSL_", "REQUESTS_")


@contextlib.contextmanager
def outside_any_project(variables: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Gives `cwd` and `env` for the installer's process."""
    kept = {name: value for name, value in variables.items() if name not in _OF_A_PROJECT}
    for name, value in kept.items():
        if name.startswith(_MAY_BE_PATHS) and not value.isdecimal() and os.path.exists(value):
            kept[name] = os.path.abspath(value)
    with tempfile.TemporaryDirectory() as folder:
        # uv reads settings from the folders above, up to a workspace's root. `--no-config` would drop the user's too.
        pathlib.Path(folder, "pyproject.toml").write_text("[tool.uv.workspace]\n")
        yield {"cwd": folder, "env": kept}
