"""What pytest 7 renamed."""

from __future__ import annotations

import pathlib
from typing import Any


def file_of(item: Any) -> pathlib.Path:
    return pathlib.Path(getattr(item, "path", None) or item.fspath)


def root_of(config: Any) -> pathlib.Path:
    return pathlib.Path(getattr(config, "rootpath", None) or config.rootdir)


def tear_down(session: Any, next_item: Any) -> None:
    """Ends the fixtures that the next test does not share."""
    state = session._setupstate
    if hasattr(state, "teardown_all"):
        state.teardown_exact(None, next_item)
    else:
        state.teardown_exact(next_item)
