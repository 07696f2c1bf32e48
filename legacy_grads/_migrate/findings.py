"""What a rule reports."""

from __future__ import annotations

import ast
from enum import Enum
from typing import NamedTuple, Sequence

from .._changes import Change
from .edits import Edit


class Rule(Enum):
    """Its id is its name in lower case, with hyphens. The value is its page in the guide, and a few words."""

    BACKEND_IMPORT = "saliency", "an import of the old backend"
    SYMBOLIC_GRADIENTS = "saliency", "K.gradients, K.function or tf.gradients"
    GRAPH_MODE = "gradients_in_a_callback", "a switch of the execution mode"
    MODEL_LOSS = "gradients_in_a_callback", "total_loss, targets or _feed_*"
    SAMPLE_WEIGHTS = "sample_weights", "weights that were ignored, or counted otherwise"
    OPTIMIZER_UPDATES = "get_updates", "get_updates, or an optimizer of TF 1"
    CLIPPING = "clipping", "get_gradients, or a clipping rule that changed"
    OVERRIDE_MAP = "override_maps", "gradient_override_map"
    WRITE_GRADS = "write_grads", "TensorBoard(write_grads=True)"
    SESSION = "sessions", "a session, a placeholder or a feed"
    RAW_GRAPH = "raw_graphs", "variables, collections or training ops of a TF 1 graph"
    NEEDS_KERAS2 = "raw_graphs", "a graph that runs only on `latest-keras2`"
    CHECKPOINT = "checkpoints", "a TF 1 checkpoint or graph file"
    SAVED_MODEL = "saved_models", "a Keras file"
    TF_LAYERS = "tf_layers", "tf.layers, tf.contrib or the TF 1 recurrent cells"
    ESTIMATOR = "estimators", "an Estimator"
    WEIGHT_ARITHMETIC = "get_updates", "arithmetic that eager mode would compute once"
    CHANGED_DEFAULT = "changed_defaults", "code that still runs, with other numbers"
    MOVED_NAME = "moved_names", "a name or an argument that has moved or gone"
    UNVERIFIED = "unverified", "a use that no test shows to keep its numbers"
    UNREADABLE = "unverified", "a file, a folder, a cell or a star import that was not read"

    @property
    def id(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def page(self) -> str:
        return f"migration_guide/{self.value[0]}/README.md"


class Severity(Enum):
    CRASHES = "crashes"  # on the target stack
    CHANGES = "changes"  # it runs, with other numbers
    UNKNOWN = "unknown"  # only a run can tell


_UNKNOWN = (Rule.UNVERIFIED, Rule.UNREADABLE)
_CHANGING = (Rule.CHANGED_DEFAULT, Rule.SAMPLE_WEIGHTS, Rule.WEIGHT_ARITHMETIC)


def usual_severity(rule: Rule) -> Severity:
    return Severity.UNKNOWN if rule in _UNKNOWN else Severity.CHANGES if rule in _CHANGING else Severity.CRASHES


class NodeFinding(NamedTuple):
    rule: Rule
    severity: Severity
    node: ast.AST
    message: str
    edits: Sequence[Edit] = ()
    # Today's code holds it too, so `scan` lists it only in a file that is known to be old.
    is_common: bool = False
    change: Change | None = None
