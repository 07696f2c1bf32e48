"""With eager execution off, a loop could be differentiated after the session had run. That takes all its values."""

from __future__ import annotations

from ..._changes.versions import Version
from ..._tensorflow.core import internal
from ..._values.framework_types import Function
from ..._values.patching import intercepting
from .. import stock


def restore(era: Version) -> None:
    loops = internal("ops.control_flow_util_v2")

    @intercepting(loops, "output_all_intermediates")
    def output_all_intermediates(original: Function) -> bool:
        is_unset = loops._EXPERIMENTAL_OUTPUT_ALL_INTERMEDIATES_OVERRIDE is None
        return original() or (is_unset and not loops.in_defun() and not stock.v1.executing_eagerly_outside_functions())
