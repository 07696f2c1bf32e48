"""Carries kinds from where values are made to the names that hold them, until nothing changes."""

from __future__ import annotations

import ast
import collections
import functools
from typing import Any, Callable, Hashable

from .kind_algebra import element, many, union
from .kind_tables import DATA, LOGS, NOTHING, OWN, SCORE, TENSOR, UNKNOWN, Kinds, one
from .own_code import OwnCode
from .program import Program
from .syntax import FUNCTIONS

Source = Callable[[], Kinds]


class Flows:
    """A slot is a name in its scope, a place where an attribute is set, or what a function returns."""

    def __init__(self, program: Program, own: OwnCode) -> None:
        self._program, self._own = program, own
        self._slots: dict[Hashable, Kinds] = {}
        self._flows: list[tuple[Hashable, Source]] = []
        self._readers: dict[Hashable, set[int]] = collections.defaultdict(set)
        self._reader: int | None = None
        self._final: dict[ast.AST, Kinds] | None = None
        self._dispatched: dict[ast.Call, list[ast.FunctionDef]] = {}  # the methods that the class of its object has
        self._collect()
        self._solve()
        for call, methods in self._dispatched.items():
            own.add_callees(call, methods)

    def _of(self, node: ast.AST) -> Kinds:
        if self._final is None:
            return self._evaluate(node)
        if node not in self._final:
            self._final[node] = self._evaluate(node)
        return self._final[node]

    def _evaluate(self, node: ast.AST) -> Kinds:
        raise NotImplementedError

    def _collect(self) -> None:
        by_type = self._program.by_type
        for node in by_type[ast.Assign]:
            for target in node.targets:
                self._assign(target, node.value)
        for node in by_type[ast.AnnAssign] + by_type[getattr(ast, "NamedExpr", type(None))]:
            if node.value is not None:
                self._assign(node.target, node.value)
        for node in by_type[ast.AugAssign]:
            self._bind(node.target, self._source(node))
        for node in by_type[ast.For] + by_type[ast.comprehension]:
            self._iterate(node.target, node.iter)
        for node in by_type[ast.withitem]:
            if node.optional_vars is not None:
                self._assign(node.optional_vars, node.context_expr)
        for node in by_type[ast.Return]:
            self._return(self._program.function_around(node), node.value)
        for node in by_type[ast.Lambda]:
            self._return(node, node.body)
        called = {function for call in by_type[ast.Call] for function in self._pass_arguments(call)}
        for kind in FUNCTIONS:
            for node in by_type[kind]:
                self._declare_parameters(node, node in called)

    def _source(self, node: ast.AST, change: Callable[[Kinds], Kinds] = lambda kinds: kinds) -> Source:
        return lambda: change(self._of(node))

    def _assign(self, target: ast.AST, value: ast.AST) -> None:
        parts = getattr(target, "elts", None)
        if parts and len(parts) == len(getattr(value, "elts", ())):
            for part, item in zip(parts, value.elts):  # type: ignore[attr-defined]
                self._assign(part, item)
        elif parts and isinstance(value, ast.Call) and self._own.callees(value):
            for position, part in enumerate(parts):
                slots = [(callee, at) for callee in self._own.callees(value) for at in (position, None)]
                self._bind(part, lambda slots=slots: union(map(self._read, slots)))  # type: ignore[misc]
        else:
            self._bind(target, self._source(value))

    def _iterate(self, target: ast.AST, iterable: ast.AST) -> None:
        parts, function = getattr(target, "elts", None), getattr(iterable, "func", None)
        args: list[ast.AST] = getattr(iterable, "args", [])
        if parts and getattr(function, "id", "") == "zip" and len(parts) == len(args):
            for part, each in zip(parts, args):
                self._iterate(part, each)
        elif parts and len(parts) == 2 and args and getattr(function, "id", "") == "enumerate":
            self._bind(parts[0], lambda: one(DATA))
            self._iterate(parts[1], args[0])
        elif parts and len(parts) == 2 and isinstance(function, ast.Attribute) and function.attr == "items":
            self._bind(parts[0], lambda: one(DATA))
            self._iterate(parts[1], function.value)
        else:
            self._bind(target, self._source(iterable, element))

    def _bind(self, target: ast.AST, source: Source) -> None:
        if isinstance(target, (ast.Tuple, ast.List)):
            for part in target.elts:
                self._bind(part, lambda: element(source()))
        elif isinstance(target, (ast.Starred, ast.Subscript)):
            self._bind(target.value, lambda: many(source()))
        elif isinstance(target, (ast.Name, ast.arg, ast.Attribute)):
            self._flows.append((self._slot(target), source))
            store = self._own.classes.store_of(target) if isinstance(target, ast.Name) else None
            if store is not None:
                self._flows.append((store, source))

    def _slot(self, node: ast.Name | ast.arg | ast.Attribute) -> Hashable:
        if isinstance(node, ast.arg):
            return self._program.scopes[node].holder_of(node.arg), node.arg
        return self._program.place_of(node) or self._own.classes.store_of(node)

    def _return(self, function: ast.AST, value: ast.AST | None) -> None:
        if value is not None:
            self._flows.append((function, self._source(value)))
            parts = list(enumerate(value.elts)) if isinstance(value, ast.Tuple) else []
            self._flows += [((function, position), self._source(part)) for position, part in parts]
            if not parts:
                self._flows.append(((function, None), self._source(value, element)))

    def _pass_arguments(self, call: ast.Call) -> list[Any]:
        function = call.func
        if isinstance(function, ast.Attribute) and function.attr in ("append", "extend", "insert") and call.args:
            self._bind(
                function.value, self._source(call.args[-1], many if function.attr != "extend" else lambda kinds: kinds)
            )
        callees = list(self._own.callees(call))
        for each in self._own.definitions(function, ast.ClassDef):
            methods = (x for owner in self._own.classes.lineage(each) for x in owner.body)
            callees += [x for x in methods if isinstance(x, ast.FunctionDef) and x.name == "__init__"][:1]
        for callee in callees:
            self._pass_to(callee, call)
        if getattr(function, "attr", None) in self._own.methods and not self._program.name(function):
            self._dispatched[call] = []
            self._flows.append((None, functools.partial(self._dispatch, call)))
        return callees

    def _dispatch(self, call: ast.Call) -> Kinds:
        """Passes the arguments to the methods of each class that the object turns out to be of."""
        function: Any = call.func
        for method in self._own.classes.methods_for(function, self._of(function.value)):
            if method not in self._dispatched[call] and method not in self._own.named_callees(call):
                self._dispatched[call].append(method)
                self._pass_to(method, call)
        return NOTHING

    def _pass_to(self, callee: Any, call: ast.Call) -> None:
        parameters = callee.args.args[self._own.is_method(callee) :]
        by_name = {each.arg: each for each in parameters + callee.args.kwonlyargs}
        pairs = [*zip(parameters, call.args), *((by_name.get(keyword.arg), keyword.value) for keyword in call.keywords)]
        is_spread = any(isinstance(each, ast.Starred) for each in call.args) or any(not k.arg for k in call.keywords)
        if is_spread:
            for parameter in parameters:
                self._bind(parameter, lambda: one(UNKNOWN))
        for parameter, value in pairs:
            if parameter is not None:
                self._bind(parameter, self._source(value))

    def _declare_parameters(self, function: Any, is_called: bool) -> None:
        arguments = function.args
        plain, optional = list(arguments.args), arguments.args[len(arguments.args) - len(arguments.defaults) :]
        if plain and self._own.is_method(function):
            owner: Any = self._program.parents[function]
            base = self._own.base_kind(owner)
            own = one(OWN) | self._own.classes.tag_of(owner) | (one(base) if base else NOTHING)
            self._bind(plain.pop(0), lambda: own)
        if plain and "RegisterGradient" in self._own.decorators(function):
            self._bind(plain.pop(0), lambda: one(DATA))  # the op, which is as it was
        for parameter, default in zip(optional, arguments.defaults):
            self._bind(parameter, self._source(default))
        for parameter in plain + arguments.kwonlyargs + getattr(arguments, "posonlyargs", []):
            if parameter.arg == "logs":
                self._bind(parameter, lambda: one(LOGS) | one(SCORE))
            elif function in self._own.tensor_functions and parameter not in optional:
                self._bind(parameter, lambda: one(TENSOR))
            elif not is_called:
                self._bind(parameter, lambda: one(UNKNOWN))
        for parameter in filter(None, (arguments.vararg, arguments.kwarg)):
            self._bind(parameter, lambda: one(UNKNOWN))

    def _solve(self) -> None:
        pending = collections.OrderedDict.fromkeys(range(len(self._flows)))
        while pending:
            self._reader, _ = pending.popitem(last=False)
            slot, source = self._flows[self._reader]
            before, count = self._slots.get(slot, NOTHING), len(self._flows)
            after = before | source()
            pending.update(dict.fromkeys(range(count, len(self._flows))))
            if after != before:
                self._slots[slot] = after
                pending.update(dict.fromkeys(self._readers[slot]))
        self._reader, self._final = None, {}

    def _read(self, slot: Hashable) -> Kinds:
        if self._reader is not None:
            self._readers[slot].add(self._reader)
        return self._slots.get(slot, NOTHING)
