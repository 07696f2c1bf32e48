"""The methods by which a loop of Keras 2 scaled its loss for float16.

They are not rewritten: a loop may clip, add or read the gradients between the two, which must then be unscaled.
"""

from __future__ import annotations

from ... import _changes as changes
from ..findings import Rule, Severity
from ..kind_tables import ANY_KIND
from ..script import Script
from .gone_names import is_guarded

_MESSAGES = {
    "get_scaled_loss": "Keras 3 has no get_scaled_loss. Call scale_loss.",
    "get_unscaled_gradients": "Keras 3 has no get_unscaled_gradients: apply_gradients unscales them. Hand it the "
    "scaled gradients, and divide by optimizer.scale_loss(1.0) only where you read or clip them.",
}


def check(script: Script) -> None:
    for node in script.attributes(*_MESSAGES, of=ANY_KIND):
        if node.attr not in script.own.methods and not is_guarded(script, node):
            message = _MESSAGES[node.attr]
            script.changed(changes.LOSS_SCALING, node, message, rule=Rule.MOVED_NAME, severity=Severity.CRASHES)
