"""Under a graph's seed, a random op takes its own from the number of ops before it, which cannot be restored."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._tensorflow.core import internal
from ..._values.framework_types import Function
from ..._values.patching import intercepting
from .. import stock
from ..differences import warn_once
from ..eras import name_of


def restore(era: Version) -> None:
    @intercepting(internal("framework.random_seed"), "get_seed")
    def get_seed(original: Function, op_seed: int | None) -> Any:
        is_counted = op_seed is None and not stock.v1.executing_eagerly_outside_functions()
        if is_counted and stock.v1.get_default_graph().seed is not None:
            warn_once(
                f"A random op with no seed of its own may draw other numbers than on {name_of(era)}: under the graph's "
                "seed it is seeded by the count of ops before it, which differs between versions. Runs still repeat. "
                "For the same numbers on both, give the op or initializer a seed=, or load saved weights."
            )
        return original(op_seed)
