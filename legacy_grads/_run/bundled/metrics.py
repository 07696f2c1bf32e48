"""Three metrics took the nearest threshold, and the KL divergence was logged under its long name."""

from __future__ import annotations

from typing import Any

from ..._changes.versions import Version
from ..._values.framework_types import Metric, Tensor
from .. import stock


def restore_thresholds(era: Version) -> None:
    for name in ("PrecisionAtRecall", "SensitivityAtSpecificity", "SpecificityAtSensitivity"):
        getattr(stock.source("metrics"), name)._find_max_under_constraint = _at_nearest_threshold


def restore_names(era: Version) -> None:
    stock.source("losses").kl_divergence.__name__ = "kullback_leibler_divergence"


def _at_nearest_threshold(metric: Metric, constrained: Tensor, dependent: Tensor, predicate: Any) -> Tensor:
    return dependent[stock.tf.argmin(stock.tf.abs(constrained - metric.value))]
