"""What kind of object an expression may be, as far as the script itself shows. It ignores the order of statements."""

from __future__ import annotations

import ast
import collections
import functools
from typing import Any, Callable, Hashable, Iterable

from .kind_tables import (
    ATTRIBUTES,
    DATA,
    FUNCTION,
    KERAS_KINDS,
    LAYER,
    LAZY,
    LOGS,
    METHODS,
    MODEL,
    NOTHING,
    OWN,
    RAW,
    SCORE,
    SHAPE,
    TENSOR,
    UNKNOWN,
    VARIABLE,
    WEIGHT,
    Kinds,
    made_by,
    one,
)
from .program import BUILTINS, COMPREHENSIONS, FUNCTIONS, Program, index_of

_DEEPEST = 3
_KEEPING = ("list", "tuple", "set", "dict", "sorted", "reversed", "iter")
_PICKING = ("next", "sum", "max", "min")
_UNKNOWABLE = ("getattr", "map", "filter", "super", "vars", "eval", "zip", "enumerate")
_TENSOR_METHODS = ("call", "_merge_function")
Source = Callable[[], Kinds]


@functools.lru_cache(maxsize=None)
def _names(kinds: Kinds, depth: int | None) -> frozenset[str]:
    return frozenset(kind for kind, level in kinds if depth in (None, level))


@functools.lru_cache(maxsize=None)
def _many(kinds: Kinds) -> Kinds:
    return frozenset((kind, min(depth + 1, _DEEPEST)) for kind, depth in kinds)


@functools.lru_cache(maxsize=None)
def _element(kinds: Kinds) -> Kinds:
    inner = {
        (kind, max(depth - 1, 0)) for kind, depth in kinds if depth or kind in (SHAPE, SCORE)
    }  # a dimension counts as one
    return frozenset(inner) | _computed([frozenset(each for each in kinds if not each[1])])


def _union(parts: Iterable[Kinds]) -> Kinds:
    return NOTHING.union(*parts)


def _computed(operands: Iterable[Kinds], *, is_symbolic: bool = False) -> Kinds:
    return _computed_from(frozenset(operands), is_symbolic)


@functools.lru_cache(maxsize=None)
def _computed_from(operands: frozenset[Kinds], is_symbolic: bool) -> Kinds:
    """The result of an operator or, with `is_symbolic`, of a function of tensors. It only grows as they do."""
    names = [{kind for kind, _ in each} for each in operands]
    found = {TENSOR, RAW} if any(TENSOR in each for each in names) else set()
    if all(each - {TENSOR, RAW} for each in names):
        others = set().union(*names)
        found |= {LAZY} if is_symbolic or others & {LAZY, VARIABLE, WEIGHT} else set()
        found |= {UNKNOWN} & others
        found |= (
            {DATA} if not is_symbolic and all(each - {TENSOR, RAW, LAZY, VARIABLE, WEIGHT} for each in names) else set()
        )
    return frozenset((kind, 0) for kind in found)


class Inference:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._slots: dict[Hashable, Kinds] = {}
        self._flows: list[tuple[Hashable, Source]] = []
        self._readers: dict[Hashable, set[int]] = collections.defaultdict(set)
        self._reader: int | None = None
        self._callees: dict[ast.Call, list[Any]] = {}
        self._final: dict[ast.AST, Kinds] | None = None
        self.stored_attributes = {
            node.attr for node in program.by_type[ast.Attribute] if isinstance(node.ctx, ast.Store)
        }
        self.stored_attributes.update(
            node.id
            for node in program.by_type[ast.Name]
            if isinstance(node.ctx, ast.Store) and self._is_in_a_class(node)
        )
        self.methods: dict[str, list[ast.FunctionDef]] = collections.defaultdict(list)
        for node in program.by_type[ast.FunctionDef]:
            if isinstance(program.parents[node], ast.ClassDef):
                self.methods[node.name].append(node)
        self.tensor_functions = self._find_tensor_functions()
        self._collect()
        self._solve()

    def names(self, node: ast.AST, depth: int | None = None) -> frozenset[str]:
        """The kinds of the value itself at depth 0, of its elements at 1, and of either with None."""
        return _names(self.of(node), depth)

    def base_kind(self, node: ast.ClassDef, depth: int = 0) -> str | None:
        """What a class of the script is to Keras."""
        for base in node.bases:
            name = self._program.name(base)
            if name and name.is_framework:
                return next(iter(made_by(name) or one(LAYER)))[0]
            for parent in self._definitions(base, ast.ClassDef) if depth < 20 else ():
                if parent is not node and self.base_kind(parent, depth + 1):
                    return self.base_kind(parent, depth + 1)
        return None

    def is_function(self, node: ast.AST) -> bool:
        """Whether it is a function of the script's own, or what one of them or `partial` gives."""
        if isinstance(node, ast.Call):
            name = self._program.name(node.func)
            return (
                self.is_function(node.args[0]) if name and name.path == "functools.partial" else self.is_own_code(node)
            )
        is_method = isinstance(node, ast.Attribute) and node.attr in self.methods
        return is_method or isinstance(node, ast.Lambda) or bool(self._definitions(node, ast.FunctionDef))

    def is_own_code(self, call: ast.Call) -> bool:
        return bool(self.callees(call) or self._definitions(call.func, ast.ClassDef))

    def _definitions(self, node: ast.AST, kind: Any) -> list[Any]:
        bindings = self._program.bindings_of(node) if isinstance(node, ast.Name) else []
        return [each for each in bindings[:20] if isinstance(each, kind)]

    def _decorators(self, function: ast.AST) -> set[str]:
        names = (self._program.name(getattr(each, "func", each)) for each in getattr(function, "decorator_list", ()))
        return {name.last for name in names if name}

    def _find_tensor_functions(self) -> set[ast.AST]:
        """Those that Keras or TensorFlow calls with the tensors of a running model."""
        program, found = self._program, set()
        for node in program.by_type[ast.FunctionDef] + program.by_type[ast.Lambda]:
            is_gradient = self._decorators(node) & {"RegisterGradient", "custom_gradient"}
            is_call = getattr(node, "name", "") in _TENSOR_METHODS and isinstance(program.parents[node], ast.ClassDef)
            if is_gradient or is_call or [each.arg for each in node.args.args[:2]] == ["y_true", "y_pred"]:
                found.add(node)
        for call in program.by_type[ast.Call]:
            name, given = program.name(call.func), []
            if name and name.path == "keras.layers.Lambda":
                given = call.args[:1] + [each.value for each in call.keywords if each.arg == "function"]
            elif getattr(call.func, "attr", "") == "compile" or (name and name.path == "pinned.loss"):
                given = call.args + [each.value for each in call.keywords if each.arg == "loss"]
            for node in (node for each in given for node in ast.walk(each)):
                if getattr(program.parents.get(node), "func", None) is not node:
                    found.update([node] if isinstance(node, ast.Lambda) else self._definitions(node, ast.FunctionDef))
        return found

    # Where values flow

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
        return lambda: change(self.of(node))

    def _assign(self, target: ast.AST, value: ast.AST) -> None:
        parts = getattr(target, "elts", None)
        if parts and len(parts) == len(getattr(value, "elts", ())):
            for part, item in zip(parts, value.elts):  # type: ignore[attr-defined]
                self._assign(part, item)
        elif parts and isinstance(value, ast.Call) and self.callees(value):
            for position, part in enumerate(parts):
                slots = [(callee, position) for callee in self.callees(value)] + [
                    (c, None) for c in self.callees(value)
                ]
                self._bind(part, lambda slots=slots: _union(map(self._read, slots)))  # type: ignore[misc]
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
            self._bind(target, self._source(iterable, _element))

    def _bind(self, target: ast.AST, source: Source) -> None:
        if isinstance(target, (ast.Tuple, ast.List)):
            for part in target.elts:
                self._bind(part, lambda: _element(source()))
        elif isinstance(target, (ast.Starred, ast.Subscript)):
            self._bind(target.value, lambda: _many(source()))
        elif isinstance(target, (ast.Name, ast.arg, ast.Attribute)):
            self._flows.append((self._slot(target), source))
            if isinstance(target, ast.Name) and self._is_in_a_class(target):
                self._flows.append((target.id, source))

    def _is_in_a_class(self, node: ast.Name) -> bool:
        return isinstance(self._program.scopes[node].node, ast.ClassDef)

    def _slot(self, node: ast.Name | ast.arg | ast.Attribute) -> Hashable:
        if isinstance(node, ast.Attribute):
            return node.attr
        name = node.id if isinstance(node, ast.Name) else node.arg
        return self._program.scopes[node].holder_of(name), name

    def _return(self, function: ast.AST, value: ast.AST | None) -> None:
        if value is not None:
            self._flows.append((function, self._source(value)))
            parts = list(enumerate(value.elts)) if isinstance(value, ast.Tuple) else []
            self._flows += [((function, position), self._source(part)) for position, part in parts]
            self._flows += [((function, None), self._source(value, _element))] * (not parts)

    def callees(self, call: ast.Call) -> list[Any]:
        if call not in self._callees:
            self._callees[call] = [] if self._program.name(call.func) else self._find_callees(call.func)
        return self._callees[call]

    def _find_callees(self, function: ast.expr) -> list[Any]:
        if isinstance(function, ast.Attribute):
            is_stock = function.attr in METHODS or function.attr.startswith("__")
            return [] if is_stock else self.methods.get(function.attr, [])[:20]
        return self.functions(function)

    def functions(self, node: ast.AST) -> list[Any]:
        """The definitions of the script's own that a value may be."""
        value = self._program.assigned(node)
        return [value] if isinstance(value, ast.Lambda) else self._definitions(node, ast.FunctionDef)

    def _pass_arguments(self, call: ast.Call) -> list[Any]:
        function = call.func
        if isinstance(function, ast.Attribute) and function.attr in ("append", "extend", "insert") and call.args:
            self._bind(
                function.value, self._source(call.args[-1], _many if function.attr != "extend" else _union_of_one)
            )
        classes = self._definitions(function, ast.ClassDef)
        callees = self.callees(call) + [
            x for each in classes for x in each.body if getattr(x, "name", "") == "__init__"
        ]
        for callee in callees:
            parameters = callee.args.args[self._is_method(callee) :]
            by_name = {each.arg: each for each in parameters + callee.args.kwonlyargs}
            pairs = [*zip(parameters, call.args), *((by_name.get(each.arg), each.value) for each in call.keywords)]
            is_spread = any(isinstance(each, ast.Starred) for each in call.args) or any(
                not k.arg for k in call.keywords
            )
            for parameter in parameters if is_spread else ():
                self._bind(parameter, lambda: one(UNKNOWN))
            for parameter, value in pairs:
                if parameter is not None:
                    self._bind(parameter, self._source(value))
        return callees

    def _is_method(self, function: Any) -> bool:
        is_static = any(getattr(each, "id", "") == "staticmethod" for each in getattr(function, "decorator_list", ()))
        return isinstance(self._program.parents[function], ast.ClassDef) and not is_static

    def _declare_parameters(self, function: Any, is_called: bool) -> None:
        arguments = function.args
        plain, optional = list(arguments.args), arguments.args[len(arguments.args) - len(arguments.defaults) :]
        if plain and self._is_method(function):
            base = self.base_kind(self._program.parents[function])  # type: ignore[arg-type]
            self._bind(plain.pop(0), lambda: one(OWN) | (one(base) if base else NOTHING))
        if plain and "RegisterGradient" in self._decorators(function):
            self._bind(plain.pop(0), lambda: one(DATA))  # the op, which is as it was
        for parameter, default in zip(optional, arguments.defaults):
            self._bind(parameter, self._source(default))
        for parameter in plain + arguments.kwonlyargs + getattr(arguments, "posonlyargs", []):
            if parameter.arg == "logs":
                self._bind(parameter, lambda: one(LOGS) | one(SCORE))
            elif function in self.tensor_functions and parameter not in optional:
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
            before = self._slots.get(slot, NOTHING)
            after = before | source()
            if after != before:
                self._slots[slot] = after
                pending.update(dict.fromkeys(self._readers[slot]))
        self._reader, self._final = None, {}

    def _read(self, slot: Hashable) -> Kinds:
        if self._reader is not None:
            self._readers[slot].add(self._reader)
        return self._slots.get(slot, NOTHING)

    # What an expression gives

    def of(self, node: ast.AST) -> Kinds:
        if self._final is None:
            return self._evaluate(node)
        if node not in self._final:
            self._final[node] = self._evaluate(node)
        return self._final[node]

    def _evaluate(self, node: Any) -> Kinds:
        if isinstance(node, ast.Name):
            bindings = self._program.bindings_of(node)
            is_value = bindings and isinstance(bindings[-1], (ast.Name, ast.arg))
            return self._read(self._slot(node)) if is_value else self._of_import(node)
        if isinstance(node, ast.Attribute):
            return self._of_import(node) if self._program.name(node) else self._of_attribute(node)
        if isinstance(node, ast.Call):
            return self._of_call(node)
        if isinstance(node, ast.Subscript):
            kinds = self.of(node.value)
            is_part = isinstance(index_of(node), ast.Slice) and any(depth for _, depth in kinds)
            return kinds if is_part else _element(kinds)
        if isinstance(node, (ast.BinOp, ast.AugAssign, ast.UnaryOp, ast.Compare)):
            operands = [self.of(each) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
            lists = frozenset(each for kinds in operands for each in kinds if each[1])
            return lists | _computed([frozenset(each for each in kinds if not each[1]) for kinds in operands])
        if isinstance(node, (ast.List, ast.Tuple, ast.Set, ast.Dict)):
            return _many(_union(map(self.of, node.values if isinstance(node, ast.Dict) else node.elts)))
        if isinstance(node, COMPREHENSIONS):
            return _many(self.of(node.value if isinstance(node, ast.DictComp) else node.elt))
        if isinstance(node, (ast.IfExp, ast.BoolOp)):
            return _union(map(self.of, node.values if isinstance(node, ast.BoolOp) else (node.body, node.orelse)))
        return _element(self.of(node.value)) if isinstance(node, ast.Starred) else one(DATA)

    def _of_import(self, node: ast.AST) -> Kinds:
        name = self._program.name(node)
        is_definition = isinstance(node, ast.Name) and not name and self._program.bindings_of(node)
        return (
            one(DATA) if is_definition or (name and (name.is_framework or made_by(name) == one(DATA))) else one(UNKNOWN)
        )

    def _of_attribute(self, node: ast.Attribute) -> Kinds:
        receiver = {kind for kind, depth in self.of(node.value) if not depth}
        is_stored = node.attr in self.stored_attributes
        found = self._read(node.attr) if is_stored and receiver else NOTHING
        if receiver & {*KERAS_KINDS, UNKNOWN} and not (is_stored and OWN in receiver and node.attr != "model"):
            found |= ATTRIBUTES.get(node.attr, one(UNKNOWN) if UNKNOWN in receiver and not is_stored else one(DATA))
        elif OWN in receiver and not is_stored:
            found |= one(UNKNOWN)
        return found | (one(DATA) if DATA in receiver and not is_stored else NOTHING)

    def _of_call(self, call: ast.Call) -> Kinds:
        function = call.func
        name = self._program.name(function)
        given = [*call.args, *(each.value for each in call.keywords)]
        arguments = [part for each in given for part in getattr(each, "elts", [each])]
        if name is not None:
            made = made_by(name)
            return _computed(list(map(self.of, arguments)), is_symbolic=True) if made is None else made
        callees, classes = self.callees(call), self._definitions(function, ast.ClassDef)
        if callees or classes:
            bases = filter(None, map(self.base_kind, classes))
            return _union([*map(self._read, callees), *map(one, bases), one(OWN) if classes else NOTHING])
        if isinstance(function, ast.Name) and not self._program.bindings_of(function):
            first = self.of(call.args[0]) if call.args else NOTHING
            if function.id in _KEEPING or function.id in _PICKING:
                return first if function.id in _KEEPING else _element(first)
            return one(DATA if function.id in BUILTINS and function.id not in _UNKNOWABLE else UNKNOWN)
        if isinstance(function, ast.Attribute) and function.attr not in self.stored_attributes:
            return self._of_method(function)
        called = {kind for kind, depth in self.of(function) if not depth}
        results = {LAYER: TENSOR, MODEL: TENSOR, FUNCTION: DATA}
        return _union(
            one(results.get(kind, UNKNOWN)) for kind in called - ({OWN} if called & {LAYER, MODEL} else set())
        )

    def _of_method(self, function: ast.Attribute) -> Kinds:
        receiver = self.of(function.value)
        lists, single = frozenset(each for each in receiver if each[1]), {kind for kind, depth in receiver if not depth}
        found = (_element(lists) if function.attr in ("get", "pop") else lists) if lists else NOTHING
        if single & {*KERAS_KINDS, UNKNOWN, OWN}:
            found |= METHODS.get(function.attr, one(UNKNOWN) if single & {UNKNOWN, OWN} else one(DATA))
        return found | (one(DATA) if DATA in single else NOTHING)


def _union_of_one(kinds: Kinds) -> Kinds:
    return kinds
