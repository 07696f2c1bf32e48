"""A request resolved against one model."""

from __future__ import annotations

import copy
from typing import Any

from .._keras.adapter import Adapter
from .._keras.forward import ForwardPass
from .._keras.fresh_call import FreshCall
from .._keras.layer_facts import what_couples_rows, what_ties_rows
from .._keras.logits import bypassed_by_cross_entropy, without_logits
from .._tensorflow.core import copies_of, is_distributed, tf, without_autocast
from .._values.batch import Batch
from .._values.framework_types import Tensor
from ..errors import RequestError
from . import sources
from .backends.interface import Job, Objective, Term
from .data_rules import DataRules
from .loss_target import LossTarget
from .output_target import OutputTarget
from .request import Request


class ResolvedJob(Job):
    def __init__(self, adapter: Adapter, request: Request, batch: Batch, is_loss: bool, in_chunks: bool) -> None:
        adapter.tree.require_one_keras()
        self.training = request.training
        self.is_loss = is_loss
        self._in_chunks = in_chunks
        self._per_example = request.per_example
        self._with_values = request.with_values
        if request.per_example:
            _require_separable(adapter, request.training)
        # Whether one batch and several chunks need different programs. It is known once the objective is built.
        self.depends_on_chunking = False
        self.calls_model = False  # likewise
        self.has_function = callable(request.of)
        self._target: LossTarget | OutputTarget
        if is_loss:
            self._target = LossTarget(adapter, request.loss, has_labels=batch.y is not None)
        else:
            self._target = OutputTarget(adapter, request.of)
        self._sources = list(map(_on_first_replica, sources.resolve(adapter, request.sources, batch.x)))
        self.variables = [source.variable for source in self._sources if isinstance(source, sources.WeightSource)]
        self.reads_inputs = any(isinstance(source, sources.InputSource) for source in self._sources)
        self.records_layers = any(isinstance(source, sources.LayerSource) for source in self._sources) or (
            isinstance(self._target, OutputTarget) and self._target.records_layers
        )
        self.coupling = what_couples_rows(adapter.tree, training=self.training) or self._target.what_couples_rows()
        self.is_summed = isinstance(self._target, OutputTarget) or self._target.is_summed()
        self.data_rules = self._target.data_rules(batch) if isinstance(self._target, LossTarget) else DataRules()

    def outputs_with_compiled_loss(self, forward: ForwardPass) -> list[bool] | None:
        if isinstance(self._target, LossTarget) and self._target.spec.compiled:
            return self._target.outputs_with_loss(forward)
        return None

    def values(self, forward: ForwardPass, tensors: Batch, spec: Batch) -> list[Any]:
        """The target alone, for one batch."""
        if isinstance(self._target, OutputTarget):
            return [term.value for term in self._target.terms_and_probes(forward, tensors)[0]]
        return [term.value for term in self._target.terms(forward, tensors, spec, apart=False)]

    def objective(self, forward: ForwardPass, tensors: Batch, spec: Batch) -> Objective:
        self.calls_model = isinstance(forward, FreshCall)
        found = sources.tensors_of(self._sources, forward)
        if isinstance(self._target, OutputTarget):
            terms, probes = self._target.terms_and_probes(forward, tensors)
            return Objective(terms, found, probes=probes, with_values=self._with_values)
        target = self._target
        apart = self._per_example or (self._in_chunks and self.coupling is None)

        def terms_of(forward: ForwardPass) -> list[Term]:
            return target.terms(forward, tensors, spec, apart=apart)

        objective = Objective(terms_of(forward), found, scale=tensors.scale, with_values=self._with_values)
        self.depends_on_chunking = self.coupling is None and not target.is_one_mean
        chains = [bypassed_by_cross_entropy(output) if output is not None else [] for output in forward.flat_outputs]
        outputs = {id(tensor): chain[0] for chain in chains for tensor in chain}
        objective.bypassed = {key: outputs[id(source)] for key, source in found.items() if id(source) in outputs}

        def corrections() -> list[Any]:
            pairs = zip(terms_of(_on_probabilities(forward, chains)), terms_of(forward))
            return [direct.value - tf.cast(real.value, direct.value.dtype) for direct, real in pairs]

        if objective.bypassed:
            objective.corrections = corrections
        return objective


def _require_separable(adapter: Adapter, training: bool) -> None:
    tie = what_ties_rows(adapter.tree, training=training)
    if tie is not None:
        raise RequestError(f"No row has a gradient of its own, because {tie[0]}. {tie[1]}, or leave out per_example.")


def _on_first_replica(source: Tensor) -> Any:
    if isinstance(source, sources.WeightSource) and is_distributed(without_autocast(source.variable)):
        return source._replace(variable=copies_of(without_autocast(source.variable))[0])
    return source


def _on_probabilities(forward: ForwardPass, chains: list[list[Any]]) -> ForwardPass:
    """The same pass, with outputs that make Keras take the cross-entropy of the probabilities themselves."""
    detour = copy.copy(forward)
    detour.flat_outputs = [without_logits(each) if chain else each for each, chain in zip(forward.flat_outputs, chains)]
    detour.total_loss = None
    return detour
