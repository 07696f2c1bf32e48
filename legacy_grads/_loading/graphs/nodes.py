"""A GraphDef, open for editing."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Iterable, Mapping, Sequence

from ..._tensorflow.core import tf
from ..._values.framework_types import Proto, Shape
from ..._values.names import unused


def source_of(reference: str) -> str:
    """The node behind an input such as `split:1` or `^update`."""
    return reference.lstrip("^").partition(":")[0]


def plain(reference: str) -> str:
    return reference[:-2] if reference.endswith(":0") else reference


def data_inputs(node: Proto) -> list[str]:
    return [each for each in node.input if not each.startswith("^")]


class NodeTable(dict):  # type: ignore[type-arg]
    """The nodes by name, in the file's order."""

    def __init__(self, graph_def: Proto) -> None:
        super().__init__((node.name, node) for node in graph_def.node)
        self._graph_def = graph_def
        for node in graph_def.node:
            node.input[:] = [plain(each) for each in node.input]

    def of_type(self, *types: str) -> list[Any]:
        return [node for node in self.values() if node.op in types]

    def readers(self) -> Mapping[str, list[Any]]:
        """For each node's name, those that have it as an input."""
        found = defaultdict(list)
        for node in self.values():
            for name in dict.fromkeys(map(source_of, node.input)):
                found[name].append(node)
        return found

    def add(self, name: str, op: str, inputs: Iterable[str] = (), **types: int) -> Any:
        node = self._graph_def.node.add(name=unused(name, self), op=op, input=inputs)
        for key, dtype in types.items():
            node.attr[key].type = dtype
        self[node.name] = node
        return node

    def add_placeholder(self, name: str, dtype: int, shape: Shape) -> Any:
        node = self.add(name, "Placeholder", dtype=dtype)
        node.attr["shape"].shape.CopyFrom(tf.TensorShape(shape).as_proto())
        return node

    def redirect(self, replacements: Mapping[str, str | None], but: Sequence[str] = ()) -> None:
        """Changes the inputs of all nodes but those named. None drops an input."""
        spared = set(but)
        for node in self.values():
            if node.name not in spared and any(each in replacements for each in node.input):
                node.input[:] = list(filter(None, (replacements.get(each, each) for each in node.input)))

    def graph_def(self) -> Any:
        """The nodes as a GraphDef, without the devices of the machine that saved it."""
        found = tf.compat.v1.GraphDef(versions=self._graph_def.versions, library=self._graph_def.library)
        found.node.extend(self.values())
        for node in found.node:
            node.ClearField("device")
            node.attr.pop("_class", None)
            if "gradients" in node.name or node.op.startswith("FusedBatchNorm"):
                node.attr.pop("_output_shapes", None)  # versions disagree on those of its spare outputs
        return found
