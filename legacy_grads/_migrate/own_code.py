"""The functions, classes and attributes that a project defines itself."""

from __future__ import annotations

import ast
import copy
from typing import AbstractSet, Any, Container, Mapping

from .classes import Classes
from .kind_tables import LAYER, METHODS, made_by, one
from .program import Program

_TENSOR_METHODS = ("call", "_merge_function")
_MOST_DEFINITIONS = 20  # of one name; a longer list would only cost time


class OwnCode:
    """That of all linked files. Within a file, an attribute is known by its name; beyond it, by its object's class."""

    def __init__(self, program: Program, companions: Mapping[Program, Container[Program]]) -> None:
        self._program = program
        self._callees: dict[ast.Call, list[Any]] = {}
        self._by_class: dict[ast.Call, list[ast.FunctionDef]] = {}
        self._called_within: dict[ast.AST, set[Any]] = {}
        self.classes = Classes(program, companions)
        self.stored_attributes = set(self.classes.stores)
        self.methods: Mapping[str, list[ast.FunctionDef]] = dict(self.classes.methods)
        self.tensor_functions = self._find_tensor_functions()

    def within(self, files: AbstractSet[Program]) -> OwnCode:
        """With only these files' attributes, methods and tensor functions."""
        part, file_of = copy.copy(self), self._program.file_of
        stores = self.classes.stores
        part.stored_attributes = {name for name in stores if any(each.file in files for each in stores[name])}
        methods = {name: [x for x in found if file_of(x) in files] for name, found in self.classes.methods.items()}
        part.methods = {name: found for name, found in methods.items() if found}
        part.tensor_functions = {function for function in self.tensor_functions if file_of(function) in files}
        return part

    def base_kind(self, node: ast.ClassDef, depth: int = 0) -> str | None:
        """What a class of the script is to Keras."""
        for base in node.bases:
            name = self._program.name(base)
            if name and name.is_framework:
                return next(iter(made_by(name) or one(LAYER)))[0]
            if depth >= _MOST_DEFINITIONS:
                continue
            for parent in self.definitions(base, ast.ClassDef):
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
        return is_method or isinstance(node, ast.Lambda) or bool(self.definitions(node, ast.FunctionDef))

    def is_own_code(self, call: ast.Call) -> bool:
        return bool(self.callees(call) or self.definitions(call.func, ast.ClassDef))

    def definitions(self, node: ast.AST, kind: Any) -> list[Any]:
        bindings = self._program.bindings_of(node)
        return [each for each in bindings[:_MOST_DEFINITIONS] if isinstance(each, kind)]

    def decorators(self, function: ast.AST) -> set[str]:
        names = (self._program.name(getattr(each, "func", each)) for each in getattr(function, "decorator_list", ()))
        return {name.last for name in names if name}

    def _find_tensor_functions(self) -> set[ast.AST]:
        """Those that Keras or TensorFlow calls with the tensors of a running model."""
        program, found = self._program, set()
        for node in program.by_type[ast.FunctionDef] + program.by_type[ast.Lambda]:
            is_gradient = self.decorators(node) & {"RegisterGradient", "custom_gradient"}
            is_call = getattr(node, "name", "") in _TENSOR_METHODS and isinstance(program.parents[node], ast.ClassDef)
            if is_gradient or is_call or [each.arg for each in node.args.args[:2]] == ["y_true", "y_pred"]:
                found.add(node)
        for call in program.by_type[ast.Call]:
            name, given = program.name(call.func), []
            if name and name.path == "keras.layers.Lambda":
                given = call.args[:1] + [keyword.value for keyword in call.keywords if keyword.arg == "function"]
            elif getattr(call.func, "attr", "") == "compile" or (name and name.path == "pinned.loss"):
                given = call.args + [keyword.value for keyword in call.keywords if keyword.arg == "loss"]
            for node in (node for each in given for node in ast.walk(each)):
                if getattr(program.parents.get(node), "func", None) is not node:
                    found.update([node] if isinstance(node, ast.Lambda) else self.definitions(node, ast.FunctionDef))
        return found

    def callees(self, call: ast.Call) -> list[Any]:
        """The functions that it may call. Once the kinds are known, also the methods of its object's class."""
        return self.named_callees(call) + self._by_class.get(call, [])

    def called_within(self, function: ast.AST) -> set[Any]:
        """Ask only once the kinds are known."""
        if function not in self._called_within:
            calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
            self._called_within[function] = {callee for call in calls for callee in self.callees(call)}
        return self._called_within[function]

    def named_callees(self, call: ast.Call) -> list[Any]:
        if call not in self._callees:
            self._callees[call] = [] if self._program.name(call.func) else self._find_callees(call.func)
        return self._callees[call]

    def add_callees(self, call: ast.Call, methods: list[ast.FunctionDef]) -> None:
        self._by_class[call] = methods

    def _find_callees(self, function: ast.expr) -> list[Any]:
        if isinstance(function, ast.Attribute) and not self._program.bindings_of(function):
            is_stock = function.attr in METHODS or function.attr.startswith("__")
            return [] if is_stock else self.classes.methods_beside(function)[:_MOST_DEFINITIONS]
        return self.functions(function)

    def functions(self, node: ast.AST) -> list[Any]:
        """The definitions of the script's own that a value may be."""
        value = self._program.assigned(node)
        return [value] if isinstance(value, ast.Lambda) else self.definitions(node, ast.FunctionDef)

    def is_method(self, function: ast.AST) -> bool:
        is_static = any(getattr(each, "id", "") == "staticmethod" for each in getattr(function, "decorator_list", ()))
        return isinstance(self._program.parents[function], ast.ClassDef) and not is_static
