"""Works out the loops and branches of a bare GraphDef.

`tf.gradients` needs a Python object for each, which a MetaGraphDef describes and a frozen graph has lost.
"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any, NamedTuple, Tuple

from ..._tensorflow.core import tf
from ..._values.framework_types import Graph, Proto
from .files import message
from .nodes import NodeTable, plain, source_of

_ENTER, _EXIT, _SWITCH, _MERGE = ((kind, f"Ref{kind}") for kind in ("Enter", "Exit", "Switch", "Merge"))


class _Level(NamedTuple):
    """A loop's frame; or a predicate, with the branch that is taken."""

    name: str
    branch: int | None = None


_Place = Tuple[_Level, ...]  # from the outermost level inwards


def contexts(nodes: NodeTable) -> list[Any]:
    """A ControlFlowContextDef for each outermost loop and branch. Ops that freezing pruned are added again."""
    if not nodes.of_type(*_ENTER):
        return []  # branches alone can be differentiated as they are
    _restore_exits(nodes)
    return _Contexts(nodes).within(())


def with_all_values(context: Proto, graph: Graph) -> Any:
    """Once the graph is imported: a context lists every output of its ops, and of those in the contexts inside it."""

    def complete(each: Proto) -> list[str]:
        own = getattr(each, each.WhichOneof("ctxt"))
        values, outside = own.values_def.values, own.values_def.external_values
        ops = [graph.get_operation_by_name(source_of(name)) for name in values]
        inside = [tensor.name for op in ops for tensor in op.outputs]
        inside += [name for inner in own.nested_contexts for name in complete(inner)]
        values[:] = [*inside, *outside]
        return inside

    complete(context)
    return context


def _is_of_a_loop(switch: Proto, nodes: NodeTable) -> bool:
    return nodes[source_of(switch.input[1])].op == "LoopCond"


def _restore_exits(nodes: NodeTable) -> None:
    """Backpropagation enters a loop through the exit of each of its variables, even one that nothing reads."""
    left = {node.input[0] for node in nodes.of_type(*_EXIT)}
    for node in nodes.of_type(*_SWITCH):
        if _is_of_a_loop(node, nodes) and node.name not in left:
            nodes.add(f"{node.name}/Exit", "Exit", [node.name], T=node.attr["T"].type)


class _Contexts:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self._readers = nodes.readers()
        self._places: dict[str, _Place] = {}
        pending = deque(node for node in nodes.values() if not node.input)
        while pending:
            node = pending.popleft()
            known = [each for each in node.input if source_of(each) in self._places]
            is_loop_head = node.op in _MERGE and any(nodes[source_of(each)].op in _ENTER for each in known)
            if node.name not in self._places and (len(known) == len(node.input) or is_loop_head):
                self._places[node.name] = self._place_of(node, known, is_loop_head)
                pending += self._readers[node.name]
        self._members: dict[_Place, list[Any]] = defaultdict(list)
        for name, place in self._places.items():
            self._members[place].append(nodes[name])

    def _place_of(self, node: Proto, inputs: list[str], is_loop_head: bool) -> _Place:
        """The context that TensorFlow built this op in."""
        place = max(map(self._place_of_tensor, inputs), key=len, default=())
        if node.op in _ENTER:
            return (*place, _Level(node.attr["frame_name"].s.decode()))
        if node.op in _MERGE and not is_loop_head:
            return place[:-1]
        if (
            node.op in _SWITCH
            and not _is_of_a_loop(node, self._nodes)
            and node.attr["T"].type != tf.bool.as_datatype_enum
        ):
            # Each branch has a switch of its own for a tensor that it reads.
            is_true = any(f"{node.name}:1" in each.input for each in self._readers[node.name])
            return (*place, _Level(self._predicate(node), int(is_true)))
        return place

    def _place_of_tensor(self, reference: str) -> _Place:
        node = self._nodes[source_of(reference)]
        place = self._places[node.name]
        if node.op in _EXIT:
            return place[:-1]
        if (
            node.op in _SWITCH
            and node.attr["T"].type == tf.bool.as_datatype_enum
            and not _is_of_a_loop(node, self._nodes)
        ):
            return (*place, _Level(self._predicate(node), int(reference.endswith(":1"))))
        return place

    def _predicate(self, switch: Proto) -> str:
        """A `cond` switches its predicate on itself, and its data on a copy of that."""
        node = self._nodes[source_of(switch.input[1])]
        return node.input[0] if node.op == "Identity" and "/pred_id" in node.name else switch.input[1]

    def within(self, outer: _Place) -> list[Any]:
        places = dict.fromkeys(place[: len(outer) + 1] for place in self._members if place[: len(outer)] == outer)
        return [self._context(place) for place in places if place != outer and self._is_whole(place)]

    def _is_whole(self, place: _Place) -> bool:
        """Of a loop that held an op which was left out, only some entries remain."""
        return place[-1].branch is not None or any(node.op == "LoopCond" for node in self._members[place])

    def _context(self, place: _Place) -> Any:
        found = message("protobuf.control_flow", "ControlFlowContextDef")
        members, level = self._members.get(place, []), place[-1]
        own = found.while_ctxt if level.branch is None else found.cond_ctxt
        own.values_def.values.extend(node.name for node in members)
        if level.branch is None:
            self._describe_loop(own, level.name, members)
        else:
            self._describe_branch(own, level)
        own.nested_contexts.extend(self.within(place))
        return found

    def _describe_loop(self, loop: Proto, frame: str, members: list[Any]) -> None:
        def names(kinds: tuple[str, ...]) -> list[str]:
            return [f"{node.name}:0" for node in members if node.op in kinds]

        entries = [node for node in members if node.op in _ENTER]
        loop.context_name, loop.back_prop = frame, True
        loop.parallel_iterations = (
            entries[0].attr["parallel_iterations"].i if "parallel_iterations" in entries[0].attr else 10
        )
        loop.pivot_name, loop.pivot_for_pred_name = names(("LoopCond",))[0], names(_MERGE)[0]
        switch = next(node for node in members if node.op in _SWITCH and _is_of_a_loop(node, self._nodes))
        loop.pivot_for_body_name = self._pivot(f"{switch.name}:1", switch.attr["T"].type, loop)
        loop.loop_exit_names.extend(names(_EXIT))
        loop.loop_enter_names.extend(f"{node.name}:0" for node in entries if not node.attr["is_constant"].b)
        for node in (node for node in entries if node.attr["is_constant"].b):
            loop.values_def.external_values[_tensor(node.input[0])] = f"{node.name}:0"

    def _describe_branch(self, branch: Proto, level: _Level) -> None:
        flag = tf.bool.as_datatype_enum
        switch = self._nodes.add(f"{source_of(level.name)}/Switch", "Switch", [level.name] * 2, T=flag)
        # In the branch's own context, or TensorFlow would take this op for a part of the loop around it.
        branch.values_def.values.append(f"{switch.name}:0")
        branch.context_name, branch.branch, branch.pred_name = switch.name, level.branch, _tensor(level.name)
        branch.pivot_name = self._pivot(plain(f"{switch.name}:{level.branch}"), flag, branch)

    def _pivot(self, source: str, dtype: int, context: Proto) -> str:
        name = self._nodes.add(f"{source_of(source)}/pivot", "Identity", [source], T=dtype).name + ":0"
        context.values_def.values.append(name)
        return name


def _tensor(reference: str) -> str:
    return reference if ":" in reference else f"{reference}:0"
