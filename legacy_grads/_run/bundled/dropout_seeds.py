"""Each op of a seeded Dropout had that very seed. Now the seed goes up by one with each call."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._values.patching import without_autograph
from .. import stock


def restore(era: Version) -> None:
    stock.backend.RandomGenerator.make_legacy_seed = without_autograph(lambda self: self._seed)
