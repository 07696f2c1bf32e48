"""What kind of object an expression may be, as far as the project itself shows. It ignores the order of statements."""

from __future__ import annotations

import ast

from .flows import Flows
from .kind_algebra import computed, element, many, names_in, union, untagged
from .kind_tables import (
    ATTRIBUTES,
    DATA,
    FUNCTION,
    KERAS_KINDS,
    LAYER,
    METHODS,
    MODEL,
    NOTHING,
    OWN,
    TENSOR,
    UNKNOWN,
    Kinds,
    made_by,
    one,
)
from .known.stars import BUILTINS
from .syntax import COMPREHENSIONS, index_of

_KEEPING = ("list", "tuple", "set", "dict", "sorted", "reversed", "iter")
_PICKING = ("next", "sum", "max", "min")
_UNKNOWABLE = ("getattr", "map", "filter", "super", "vars", "eval", "zip", "enumerate")


class Inference(Flows):
    def of(self, node: ast.AST) -> Kinds:
        return untagged(self._of(node))

    def is_own_member(self, node: ast.Attribute) -> bool:
        """Whether its object may be of a class of the project's that defines it."""
        receiver, classes = self._of(node.value), self._own.classes
        is_defined = classes.methods_beside(node) or classes.methods_for(node, receiver)
        return (OWN, 0) in receiver and bool(is_defined or classes.stores_for(node, receiver))

    def names(self, node: ast.AST, depth: int | None = None) -> frozenset[str]:
        """The kinds of the value itself at depth 0, of its elements at 1, and of either with None."""
        return names_in(self._of(node), depth)

    def _evaluate(self, node: ast.AST) -> Kinds:
        if isinstance(node, (ast.Name, ast.Attribute)):
            bindings = self._program.bindings_of(node)
            if bindings and isinstance(bindings[-1], (ast.Name, ast.arg)):
                return self._read(self._slot(node))
            if isinstance(node, ast.Attribute) and not bindings and not self._program.name(node):
                return self._of_attribute(node)
            return self._of_import(node)
        if isinstance(node, ast.Call):
            return self._of_call(node)
        if isinstance(node, ast.Subscript):
            kinds = self._of(node.value)
            is_part = isinstance(index_of(node), ast.Slice) and any(depth for _, depth in kinds)
            return kinds if is_part else element(kinds)
        if isinstance(node, (ast.BinOp, ast.AugAssign, ast.UnaryOp, ast.Compare)):
            operands = [self._of(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
            lists = frozenset(kind for kinds in operands for kind in kinds if kind[1])
            return lists | computed([frozenset(kind for kind in kinds if not kind[1]) for kinds in operands])
        if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
            return many(union(map(self._of, node.values if isinstance(node, ast.Dict) else node.elts)))
        if isinstance(node, COMPREHENSIONS):
            return many(self._of(node.value if isinstance(node, ast.DictComp) else node.elt))
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            return union(map(self._of, node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse)))
        return element(self._of(node.value)) if isinstance(node, ast.Starred) else one(DATA)

    def _of_import(self, node: ast.AST) -> Kinds:
        name = self._program.name(node)
        is_definition = not name and self._program.bindings_of(node)
        return (
            one(DATA) if is_definition or (name and (name.is_framework or made_by(name) == one(DATA))) else one(UNKNOWN)
        )

    def _of_attribute(self, node: ast.Attribute) -> Kinds:
        receiver = self.names(node.value, 0)
        stores = self._own.classes.stores_for(node, self._of(node.value))
        is_stored = bool(stores)
        found = union(map(self._read, stores)) if receiver else NOTHING
        if receiver & {*KERAS_KINDS, UNKNOWN} and not (is_stored and OWN in receiver and node.attr != "model"):
            found |= ATTRIBUTES.get(node.attr, one(UNKNOWN) if UNKNOWN in receiver and not is_stored else one(DATA))
        elif OWN in receiver and not is_stored:
            found |= one(UNKNOWN)
        return found | (one(DATA) if DATA in receiver and not is_stored else NOTHING)

    def _of_call(self, call: ast.Call) -> Kinds:
        function = call.func
        name = self._program.name(function)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        arguments = [part for each in given for part in getattr(each, "elts", [each])]
        if name is not None:
            made = made_by(name)
            return computed(list(map(self._of, arguments)), is_symbolic=True) if made is None else made
        callees, classes = self._own.named_callees(call), self._own.definitions(function, ast.ClassDef)
        is_method = isinstance(function, ast.Attribute) and not self._program.bindings_of(function)
        methods = self._own.classes.methods_for(function, self._of(function.value)) if is_method else []  # type: ignore[arg-type, attr-defined]
        found = union(map(self._read, methods))
        if callees or classes:
            bases, tags = filter(None, map(self._own.base_kind, classes)), map(self._own.classes.tag_of, classes)
            return union([found, *map(self._read, callees), *map(one, bases), *tags, one(OWN) if classes else NOTHING])
        if isinstance(function, ast.Name) and not self._program.bindings_of(function):
            first = self._of(call.args[0]) if call.args else NOTHING
            if function.id in _KEEPING or function.id in _PICKING:
                return first if function.id in _KEEPING else element(first)
            return one(DATA if function.id in BUILTINS and function.id not in _UNKNOWABLE else UNKNOWN)
        if isinstance(function, ast.Attribute) and is_method:
            receiver = self._of(function.value)
            if not self._own.classes.stores_for(function, receiver):
                return found | self._of_method(function, untagged(receiver) - (one(OWN) if methods else NOTHING))
        called = self.names(function, 0)
        results = {LAYER: TENSOR, MODEL: TENSOR, FUNCTION: DATA}
        return found | union(
            one(results.get(kind, UNKNOWN)) for kind in called - ({OWN} if called & {LAYER, MODEL} else set())
        )

    def _of_method(self, function: ast.Attribute, receiver: Kinds) -> Kinds:
        lists, single = frozenset(each for each in receiver if each[1]), {kind for kind, depth in receiver if not depth}
        found = (element(lists) if function.attr in ("get", "pop") else lists) if lists else NOTHING
        if single & {*KERAS_KINDS, UNKNOWN, OWN}:
            found |= METHODS.get(function.attr, one(UNKNOWN) if single & {UNKNOWN, OWN} else one(DATA))
        return found | (one(DATA) if DATA in single else NOTHING)
