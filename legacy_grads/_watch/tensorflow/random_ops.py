"""Finds TensorFlow's random ops in its registry, and runs one's own kernel from a seed of ours."""

from __future__ import annotations

import importlib
import re
from types import SimpleNamespace
from typing import Any, Mapping, NamedTuple, Sequence

from numpy import ndarray

from ..._tensorflow.core import internal, tf
from ..._values.framework_types import Function, Proto, Tensor
from ..keras.libraries import library_modules

# The inputs and attributes through which an op gets its chance.
OF_CHANCE = ("seed", "seed2", "key", "counter", "alg", "resource", "algorithm")


class RandomOp(NamedTuple):
    definition: Proto
    functions: list[Function]  # the generated ones that make it: the plain one, and that of `tf.raw_ops`

    @property
    def family(self) -> str:
        """What it draws. The stateful op, the stateless one and their later versions are one family."""
        return re.sub(r"^(State(less|ful))?(Random)?(Standard)?|V\d$", "", self.definition.name)

    @property
    def inputs(self) -> list[str]:
        return [argument.name for argument in self.definition.input_arg]

    @property
    def attributes(self) -> list[str]:
        return [attribute.name for attribute in self.definition.attr]

    @property
    def keeps_its_stream(self) -> bool:
        """Else it is given a key, or the variable of a `tf.random.Generator`."""
        return "seed" in self.attributes


def registered() -> list[RandomOp]:
    api = internal("client.session").tf_session
    buffer = api.TF_GetAllOpList()
    listing = importlib.import_module("tensorflow.core.framework.op_def_pb2").OpList.FromString(
        api.TF_GetBuffer(buffer)
    )
    api.TF_DeleteBuffer(buffer)
    ops = {definition.name.lower(): RandomOp(definition, []) for definition in listing.op if _draws(definition)}
    for module_name, module in library_modules():
        if module_name.rpartition(".")[2].startswith("gen_"):
            for name, function in sorted(vars(module).items(), reverse=True):
                op = ops.get(name.replace("_", "").lower())
                if op is not None and callable(function):
                    op.functions.append(function)
    return sorted((op for op in ops.values() if op.functions), key=lambda op: op.definition.name)


def _draws(definition: Proto) -> bool:
    """Datasets, queues and keys are made from seeds too, but are no noise. Some ops take a seed and never use it."""
    names = {each.name for each in (*definition.input_arg, *definition.attr)}
    outputs = {output.name for output in definition.output_arg}
    if not outputs or outputs & {"handle", "key"}:
        return False
    if "seed2" in names:
        return definition.is_stateful or "deterministic" in names
    return "seed" in names or names >= {"key", "counter"} or names >= {"resource", "algorithm", "shape"}


class Kernels:
    """It must be made before sessions are watched."""

    def __init__(self) -> None:
        base = internal("client.session").BaseSession
        methods = {name: value for name, value in vars(base).items() if callable(value)}
        self._session_class = type("UnwatchedSession", (base,), methods)

    def run(self, op: RandomOp, arguments: Mapping[str, Any], seed: int) -> list[ndarray]:
        """A kernel reads its seeds only when it is made, so each run takes a new graph."""
        graph = tf.Graph()
        if "deterministic" in op.attributes:  # else it takes no seed
            arguments = {**arguments, "deterministic": True}
        with graph.as_default():
            outputs = tf.nest.flatten(op.functions[0](**arguments, seed=seed, seed2=1))
        # It runs on this thread, since the program's graph may be waiting for it on all the others.
        config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=-1, device_count={"GPU": 0})
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        session = self._session_class("", graph, config)
        try:
            return list(session.run(outputs))
        finally:
            session.close()


def with_gradient(op: RandomOp, arguments: Mapping[str, Any], outputs: Sequence[Tensor]) -> list[Tensor]:
    """Makes our outputs differentiable as the op's own are: a gamma draw is, with respect to its parameter."""
    try:
        gradient = internal("framework.ops")._gradient_registry.lookup(op.definition.name)
    except LookupError:
        gradient = None
    inputs = [tf.convert_to_tensor(arguments[name]) for name in op.inputs] if gradient else []
    real = [at for at, tensor in enumerate(inputs) if tensor.dtype.is_floating]
    if gradient is None or not real or not outputs[0].dtype.is_floating:
        return list(outputs)
    attributes = {each.name: each.default_value.b for each in op.definition.attr if each.type == "bool"}
    stand_in = SimpleNamespace(inputs=inputs, outputs=outputs, get_attr={**attributes, **arguments}.get)

    def backward(upstream: Tensor) -> list[Tensor]:
        slopes = tf.nest.flatten(gradient(stand_in, upstream, *[None] * (len(outputs) - 1)))
        return [slopes[at] for at in real]

    drawn = tf.stop_gradient(outputs[0])
    attach = tf.custom_gradient(lambda *_: (tf.identity(drawn), backward))
    return [attach(*(inputs[at] for at in real)), *outputs[1:]]
