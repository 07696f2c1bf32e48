"""Finds where two sides part, and which known changes are at work."""

from __future__ import annotations

import dataclasses
from typing import Any

from .._values.names import listed
from .causes import causes_in_model, is_in_gradient_of_loss
from .causes.rule import ModelEvidence
from .checks.layers import LayerByLayer
from .options import Options
from .pairing.models import Matching, is_same
from .records.models import SharedData
from .records.observation import Observation, batches_in
from .report.contents import Difference
from .report.public import Report

_UPDATE_RULE = ("kind", "learning_rate", "momentum", "nesterov", "rho", "beta_1", "beta_2", "epsilon", "clipvalue")


def diagnosed(
    report: Report, old: Observation, new: Observation, matching: Matching, options: Options, data: SharedData | None
) -> Report:
    failures = [side.trace.failure for side in (old, new) if side.trace.failure]
    notes = [f"The layers could not be compared one by one: {failure}" for failure in failures[:1]]
    by_layer = LayerByLayer(old, new, matching, report, options.rtol, options.atol)
    located, causes, on_layers, other_settings = None, [], [], {}
    if not report.ok:
        located = by_layer.first_difference()
        has_sample_weights = any(batch[2] is not None for batch in batches_in(data))
        causes = causes_in_model(ModelEvidence(old, new, matching, by_layer, report, has_sample_weights))
        if located is not None and located.direction == "backward" and any(map(is_in_gradient_of_loss, causes)):
            located = Difference("loss", "backward")
        on_layers = [f"Only the {side} side has the layers {listed(paths)}." for side, paths in matching.lone_layers()]
        suspects = [path for path in matching.layers if by_layer.differs(path)]
        for path in dict.fromkeys([located.layer, *suspects] if located else ()):
            settings = matching.differing_settings(path)
            if settings and not any(path in cause.layers for cause in causes):
                other_settings[path] = settings
        on_layers += [f"The settings of {path!r} differ: {settings}." for path, settings in other_settings.items()][:3]
        if located is not None and by_layer.draws_random_numbers(located.layer):
            notes.append(
                f"{located.layer!r} draws random numbers, which two sides never share. "
                "For the comparison, give it its noise as an input."
            )
    return dataclasses.replace(
        report,
        forward=tuple(by_layer.forward.values()),
        backward=tuple(by_layer.backward.values()),
        causes=tuple(causes),
        notes=(*report.notes, *on_layers, *notes),
        _layer_notes=tuple(on_layers),
        _other_settings=other_settings,
        _located=located,
    )


def optimizer_notes(old: Observation, new: Observation) -> list[str]:
    """Equal gradients can still train differently."""
    one, other = old.outline.optimizer, new.outline.optimizer
    found = [
        f"{name} {_brief(one[name])} against {_brief(other[name])}"
        for name in _UPDATE_RULE
        if name in one and name in other and not is_same(one[name], other[name])
    ]
    clipping = [next((name for name in ("global_clipnorm", "clipnorm") if name in each), None) for each in (one, other)]
    if None not in clipping and clipping[0] != clipping[1]:
        found.append("clipnorm is by the global norm in standalone Keras, which later versions call global_clipnorm")
    if not found:
        return []
    return [f"The optimizers differ, which changes training but not the gradients: {'; '.join(found)}."]


def _brief(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
