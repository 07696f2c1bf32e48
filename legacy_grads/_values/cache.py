"""Where `stack create` puts things."""

from __future__ import annotations

import os


def folder_of(name: str) -> str:
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    root = os.environ.get("LEGACY_GRADS_CACHE") or os.path.join(cache, "legacy-grads")
    return os.path.abspath(os.path.join(root, "stacks", name))
