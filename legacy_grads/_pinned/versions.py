"""The versions that `like=` may name."""

from __future__ import annotations

from .._changes.versions import KERAS_2_2_4, TF_1_15, Version
from ..errors import RequestError

# Saved models hold these names.
STANDALONE = "keras2.2.4"
_VERSIONS = {STANDALONE: KERAS_2_2_4, "tf1.15": TF_1_15}


def version_like(like: str) -> Version:
    if like not in _VERSIONS:
        raise RequestError(f"like={like!r} names no Keras of TF 1. Use {' or '.join(map(repr, _VERSIONS))}.")
    return _VERSIONS[like]
