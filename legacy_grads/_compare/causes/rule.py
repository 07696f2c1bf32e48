"""How a change of the catalogue is found, the evidence that it is looked for in, and its fixes."""

from __future__ import annotations

import textwrap
from typing import Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence, Tuple

from ..._changes import Change
from ..._values.names import listed
from ..checks.layers import LayerByLayer
from ..pairing.models import Matching
from ..records.models import LayerOutline, Outline, TracedLoss, TracedTensor
from ..records.observation import Observation
from ..records.row import Row
from ..report.public import Report
from .step_evidence import StepEvidence

LayerPairs = Iterable[Tuple[str, LayerOutline, LayerOutline]]  # each path, with its outline on both sides


class Finding(NamedTuple):
    place: str  # a layer's path, or an output's name
    seen: str  # what the two sides did
    old: str = ""  # what the old side did: the key of the fix that restores it


class CauseRule(NamedTuple):
    change: Change  # its id is the cause's
    evidence: str  # for the docs
    fixes: Mapping[str, str]  # by what the old side does; "" where it can do only one thing
    in_model: Callable[[ModelEvidence], Iterable[Finding]] | None = None  # looks at the layers and the loss
    in_step: Callable[[StepEvidence], Iterable[Finding]] | None = None  # looks at a step of training
    pinned: tuple[str, ...] = ()  # the keys of `fixes` that the change's pin restores too
    related: tuple[Change, ...] = ()  # other changes that the same evidence shows
    in_gradient_of_loss: bool = False  # a trace cannot tell this from a change in the last layer

    @property
    def history(self) -> str:
        return " ".join(change.what for change in (self.change, *self.related))

    def fix_for(self, old: str) -> str:
        sentence, gap, code = self.fixes[old].partition("\n\n")
        if old in self.pinned:
            sentence += f" {advice_on(self.change.pin)}"
        return sentence + gap + code


def advice_on(pin: str) -> str:
    advice = f"The pin for Keras 3 is `{pin}`"
    if "K." in pin:
        return f"{advice}, after `from legacy_grads import backend as K`."
    if not pin.startswith("pinned."):
        return f"{advice}."
    advice += ", after `from legacy_grads import pinned`."
    return f"{advice} It gives the whole loss of Keras 2.2.4." if pin.startswith("pinned.loss") else advice


class ModelEvidence(NamedTuple):
    old: Observation
    new: Observation
    matching: Matching
    by_layer: LayerByLayer
    report: Report
    has_sample_weights: bool

    def layers(self) -> LayerPairs:
        return paired_layers(self.old.outline, self.new.outline, self.matching)

    def differing_layers(self) -> LayerPairs:
        return (each for each in self.layers() if self.by_layer.differs(each[0]))

    def tensors(self) -> Iterator[tuple[str, TracedTensor, TracedTensor]]:
        """Each layer output, with its trace on both sides."""
        for key in self.by_layer.forward:
            yield key, self.by_layer.tensors[key], self.by_layer.partners[key]

    def differing_tensors(self) -> Iterator[tuple[str, TracedTensor, TracedTensor]]:
        return (each for each in self.tensors() if not self.by_layer.forward[each[0]].ok)

    def losses(self) -> list[tuple[TracedLoss, TracedLoss]]:
        old, new = self.old.trace.losses, self.new.trace.losses
        return list(zip(old, new)) if len(old) == len(new) else []

    def separates(self, change: Change) -> bool:
        return change.separates(self.old.version, self.new.version)

    @property
    def target_differs(self) -> bool:
        return self.report.target is not None and not self.report.target.ok


def paired_layers(old: Outline, new: Outline, matching: Matching) -> LayerPairs:
    others = {layer.path: layer for layer in new.layers or ()}
    for layer in old.layers or ():
        if layer.path in matching.layers:
            yield layer.path, layer, others[matching.layers[layer.path]]


def fix(sentence: str, code: str = "") -> str:
    """The code is indented under the sentence."""
    return sentence + (code and "\n\n" + textwrap.indent(textwrap.dedent(code).strip("\n"), "    ").rstrip())


def contrast(old: str, new: str) -> str:
    return f"the old side {old}, and the new side {new}"


def outline_of(side: Observation, tensor: TracedTensor) -> LayerOutline:
    return next(layer for layer in side.outline.layers or () if layer.path == tensor.layer)


def is_given_a_mask(side: Observation, tensor: TracedTensor) -> bool:
    return any(each.is_masked for each in side.trace.tensors if each.key in tensor.reads)


def hides_masks(side: Observation) -> bool:
    return not side.trace.shows_masks


def shown_by(rows: Sequence[Row], evidence: StepEvidence, old: str = "") -> list[Finding]:
    """The findings for a change that these rows of a step show."""
    keys = [row.key for row in rows]
    return [Finding(evidence.old.weights[key].layer or key, f"it shows in {listed(keys, 3)}", old) for key in keys]


def step_rule(
    change: Change, evidence: str, rows: Callable[[StepEvidence], Sequence[Row]], advice: str = "Use the pin."
) -> CauseRule:
    """For a change that some rows of a step show, and that its pin mends if it has one. `advice` says what to do."""
    pinned = ("",) if change.pin else ()
    return CauseRule(change, evidence, {"": advice}, in_step=lambda seen: shown_by(rows(seen), seen), pinned=pinned)
