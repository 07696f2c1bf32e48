"""The functions, classes and attributes that a project defines itself."""

from __future__ import annotations

import ast
import collections
import copy
from typing import AbstractSet, Any, Container, Mapping

from .kind_tables import LAYER, METHODS, made_by, one
from .program import Program

_TENSOR_METHODS = ("call", "_merge_function")
_MOST_DEFINITIONS = 20  # of one name; a longer list would only cost time


class OwnCode:
    """That of all linked files. Attributes and methods are known by name alone, among the files of one program."""

    def __init__(self, program: Program, companions: Mapping[Program, Container[Program]]) -> None:
        self._program, self._companions = program, companions
        self._callees: dict[ast.Call, list[Any]] = {}
        self._storing: dict[str, dict[Program, None]] = collections.defaultdict(dict)
        for node in program.by_type[ast.Attribute] + program.by_type[ast.Name]:
            if isinstance(node.ctx, ast.Store) and (isinstance(node, ast.Attribute) or self.is_in_a_class(node)):
                self._storing[getattr(node, "attr", None) or node.id][program.file_of(node)] = None
        self._all_methods: dict[str, list[ast.FunctionDef]] = collections.defaultdict(list)
        for node in program.by_type[ast.FunctionDef]:
            if isinstance(program.parents[node], ast.ClassDef):
                self._all_methods[node.name].append(node)
        self.stored_attributes = set(self._storing)
        self.methods: Mapping[str, list[ast.FunctionDef]] = dict(self._all_methods)
        self.tensor_functions = self._find_tensor_functions()

    def within(self, files: AbstractSet[Program]) -> OwnCode:
        """With only these files' attributes, methods and tensor functions."""
        part, file_of = copy.copy(self), self._program.file_of
        part.stored_attributes = {name for name, storing in self._storing.items() if not files.isdisjoint(storing)}
        methods = {name: [x for x in found if file_of(x) in files] for name, found in self._all_methods.items()}
        part.methods = {name: found for name, found in methods.items() if found}
        part.tensor_functions = {each for each in self.tensor_functions if file_of(each) in files}
        return part

    def files_that_store(self, node: ast.Attribute) -> list[Program]:
        near = self._companions[self._program.file_of(node)]
        return [each for each in self._storing.get(node.attr, ()) if each in near]

    def _methods_for(self, node: ast.Attribute) -> list[ast.FunctionDef]:
        """Those of its own file first."""
        file_of = self._program.file_of
        found = [x for x in self._all_methods.get(node.attr, ()) if file_of(x) in self._companions[file_of(node)]]
        return sorted(found, key=lambda each: file_of(each) is not file_of(node))

    def is_defined_beside(self, node: ast.Attribute) -> bool:
        """Whether the file that uses an attribute also stores or defines one of that name."""
        file_of = self._program.file_of
        methods = self._all_methods.get(node.attr, ())
        return file_of(node) in self._storing.get(node.attr, ()) or any(file_of(x) is file_of(node) for x in methods)

    def is_defined_for_keras(self, node: ast.Attribute) -> bool:
        """Whether an attribute of a subclass of Keras's may be the project's own."""
        classes = (self._program.parents[each] for each in self._methods_for(node))
        return bool(self.files_that_store(node)) or any(map(self.base_kind, classes))  # type: ignore[arg-type]

    def is_guessed(self, call: ast.Call) -> bool:
        """Whether it only has the name of a method in another file."""
        function = call.func
        is_method = isinstance(function, ast.Attribute) and not self._program.bindings_of(function)
        return is_method and not self.is_defined_beside(function)  # type: ignore[arg-type]

    def base_kind(self, node: ast.ClassDef, depth: int = 0) -> str | None:
        """What a class of the script is to Keras."""
        for base in node.bases:
            name = self._program.name(base)
            if name and name.is_framework:
                return next(iter(made_by(name) or one(LAYER)))[0]
            for parent in self.definitions(base, ast.ClassDef) if depth < _MOST_DEFINITIONS else ():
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
                given = call.args[:1] + [each.value for each in call.keywords if each.arg == "function"]
            elif getattr(call.func, "attr", "") == "compile" or (name and name.path == "pinned.loss"):
                given = call.args + [each.value for each in call.keywords if each.arg == "loss"]
            for node in (node for each in given for node in ast.walk(each)):
                if getattr(program.parents.get(node), "func", None) is not node:
                    found.update([node] if isinstance(node, ast.Lambda) else self.definitions(node, ast.FunctionDef))
        return found

    def callees(self, call: ast.Call) -> list[Any]:
        if call not in self._callees:
            self._callees[call] = [] if self._program.name(call.func) else self._find_callees(call.func)
        return self._callees[call]

    def _find_callees(self, function: ast.expr) -> list[Any]:
        if isinstance(function, ast.Attribute) and not self._program.bindings_of(function):
            is_stock = function.attr in METHODS or function.attr.startswith("__")
            return [] if is_stock else self._methods_for(function)[:_MOST_DEFINITIONS]
        return self.functions(function)

    def functions(self, node: ast.AST) -> list[Any]:
        """The definitions of the script's own that a value may be."""
        value = self._program.assigned(node)
        return [value] if isinstance(value, ast.Lambda) else self.definitions(node, ast.FunctionDef)

    def is_method(self, function: Any) -> bool:
        is_static = any(getattr(each, "id", "") == "staticmethod" for each in getattr(function, "decorator_list", ()))
        return isinstance(self._program.parents[function], ast.ClassDef) and not is_static

    def is_in_a_class(self, node: ast.Name) -> bool:
        return isinstance(self._program.scopes[node].node, ast.ClassDef)
