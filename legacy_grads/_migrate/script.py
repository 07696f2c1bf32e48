"""One script as the rules see it: what it uses, how old it is, and what they have said about it."""

from __future__ import annotations

import ast
import collections
import functools
from typing import Any, Callable, Container, NamedTuple, Sequence, TypeVar, cast

from .._changes import Change
from .._changes.versions import KERAS_2_2_4, KERAS_3, OF_STACK, SUPPORTED, TF_1_15, Version
from .edits import AddImport, Edit, EditCall, Key, Remove
from .findings import NodeFinding, Rule, Severity, usual_severity
from .index import Index
from .kind_tables import KERAS_KINDS, RAW, TENSOR, UNKNOWN
from .kinds import Inference
from .known.names import BACKEND, PINNED, Name, name_of, rest_of
from .known.signatures import Signature
from .own_code import OwnCode
from .program import Program
from .spread import Forms, UsesByFile

_Value = TypeVar("_Value")
_Node = TypeVar("_Node", bound=ast.AST)
_Method = TypeVar("_Method", bound=Callable[..., Any])


_NO_NAME = name_of("")
# Each with the names to try for it.
_NEW_IMPORTS = {
    BACKEND: (("K", "backend", "lg_backend"), "from legacy_grads import backend"),
    PINNED: (("pinned", "lg_pinned"), "from legacy_grads import pinned"),
    "legacy_grads": (("lg", "legacy_grads"), "import legacy_grads"),
    "tensorflow": (("tf", "tensorflow"), "import tensorflow"),
    "keras": (("keras", "keras3"), "import keras"),
}


def _remembered(method: _Method) -> _Method:
    """Rules ask the same question for each of many nodes. Callers must not change the answer."""

    @functools.wraps(method)
    def ask(script: Script, *args: Any, **options: Any) -> Any:
        key = (method, args, *((name, frozenset(x) if isinstance(x, set) else x) for name, x in options.items()))
        if key not in script._facts:
            script._facts[key] = method(script, *args, **options)
        return script._facts[key]

    return cast(_Method, ask)


class Argument(NamedTuple):
    key: Key
    value: ast.expr


class Script:
    """One file, which sees all those that run in a program with it.

    `uses`, `calls`, `attributes`, `strings` and the facts cover them all: this file's nodes come first, and of many in
    other files, some of each form. `references`, `program.imports` and `program.by_type` are this file's alone. Each
    file has its own turn, so a rule may report any node that it meets.
    """

    def __init__(
        self,
        index: Index,
        kinds: Inference,
        forms: Forms,
        own: OwnCode,
        era: str | None,
        whole: Script | None = None,
        counter_is_raised_first: bool | None = None,
    ) -> None:
        self.program, self.kinds, self.own, self.era = index.program, kinds, own, era
        self.whole = whole or self  # all those files as one script, to ask and not to report to
        # The order that Keras 2.2.4's optimizers took in a recording of this code; None without one, or if they differ.
        self.counter_is_raised_first = counter_is_raised_first
        self.references = index.references
        self.findings: list[NodeFinding] = []
        self.settled: set[ast.AST] = set(index.own_members)  # the nodes that a rule has vouched for or reported
        self._forms = forms
        self._facts: dict[Any, Any] = {}
        self._index: Index = whole._index if whole else index
        self.strings = self._index.strings
        self.uses_framework: bool = whole.uses_framework if whole else any(name.is_framework for name in index.names)
        self._flavours: set[str] = whole._flavours if whole else _flavours_of(index.names)

    def fact(self, find: Callable[[Script], _Value]) -> _Value:
        """Something that is found once. Those of `facts` are about the whole program, and any other about this file."""
        if self.whole is not self and find.__module__ == f"{__package__}.facts":
            return self.whole.fact(find)
        if find not in self._facts:
            self._facts[find] = find(self)
        return self._facts[find]

    def in_each_file(self, find: Callable[[Script, Program], list[_Node]]) -> list[_Node]:
        """For what a file's own names and kinds tell. It is found once, however many programs share the file."""
        for file in self.program.files:
            if find not in file.facts:
                file.facts[find] = find(self, file)
        return [node for file in self.program.files for node in file.facts[find]]

    def holds(self, node: ast.AST) -> bool:
        """Whether the node is in this file."""
        return self.program.file_of(node) is self.program

    def _from_whole(self, nodes: list[_Node]) -> list[_Node]:
        """This file's nodes first. The list is one that `whole` remembers."""
        known = self.whole._facts
        if id(nodes) not in known:
            known[id(nodes)] = UsesByFile(nodes, self.program, self._forms)
        return known[id(nodes)].seen_from(self.program)

    # Finding uses

    def name(self, node: ast.AST) -> Name:
        found = self.program.name(node.func if isinstance(node, ast.Call) else node)
        return found or _NO_NAME

    @_remembered
    def uses(self, *paths: str) -> list[ast.expr]:
        if self.whole is not self:
            return self._from_whole(self.whole.uses(*paths))
        return [node for path in paths for node in self._index.uses.get(path, ())]

    @_remembered
    def uses_in(self, *modules: str) -> list[ast.expr]:
        return self.uses(*dict.fromkeys(path for module in modules for path in self._index.paths_in.get(module, ())))

    def call_of(self, node: ast.AST) -> ast.Call | None:
        parent = self.program.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else None

    @_remembered
    def calls(self, *paths: str) -> list[ast.Call]:
        return list(filter(None, map(self.call_of, self.uses(*paths))))

    def attribute_names(self) -> list[str]:
        return list(self._index.attributes)

    @_remembered
    def attributes(self, *names: str, of: Container[str] = KERAS_KINDS, strict: bool = False) -> list[ast.Attribute]:
        """Those whose object may be of these kinds. Without `strict`, an unknown object counts too."""
        if self.whole is not self:
            return self._from_whole(self.whole.attributes(*names, of=of, strict=strict))
        nodes = (node for name in names for node in self._index.attributes.get(name, ()))
        return [node for node in nodes if self._may_be(node, of, strict)]

    def _may_be(self, node: ast.Attribute, of: Container[str], strict: bool) -> bool:
        kinds = self.kinds.names(node.value, 0)
        is_own = self.own.classes.is_defined_beside(node)
        if self.kinds.is_own_member(node):
            return False
        is_unknown = not self.kinds.of(node.value) or UNKNOWN in kinds
        return any(kind in of for kind in kinds) or (is_unknown and not strict and not is_own)

    @_remembered
    def method_calls(self, *names: str, of: Container[str] = KERAS_KINDS) -> list[ast.Call]:
        return list(filter(None, map(self.call_of, self.attributes(*names, of=of, strict=not self.uses_framework))))

    def is_tensor(self, node: ast.AST) -> bool:
        """Whether it surely depends on an input, or is a list of such."""
        return TENSOR in self.kinds.names(node) and self.kinds.names(node) <= {TENSOR, RAW}

    def is_run_by_keras(self, node: ast.AST) -> bool:
        """Whether it stands in a layer's call or in a loss, where tensors have values."""
        return not self.own.tensor_functions.isdisjoint(self.program.ancestors(node))

    def is_printed(self, node: ast.AST) -> bool:
        calls = (ancestor for ancestor in self.program.ancestors(node) if isinstance(ancestor, ast.Call))
        return any(getattr(call.func, "id", "") == "print" for call in calls)

    def arguments(self, call: ast.Call, signature: Signature) -> dict[str, Argument]:
        """Those that the signature knows, by today's names."""
        found = {name: Argument(at, value) for at, (name, value) in enumerate(zip(signature.positional, call.args))}
        for keyword in call.keywords:
            name = signature.renamed.get(keyword.arg or "", keyword.arg or "")
            if name in signature.keywords:
                found[name] = Argument(keyword.arg or "", keyword.value)
        return found

    def unknown_arguments(self, call: ast.Call, signature: Signature) -> list[str]:
        unknown = ["*args"] if any(isinstance(argument, ast.Starred) for argument in call.args) else []
        unknown += [f"argument {at + 1}" for at in range(len(signature.positional), len(call.args))]
        names = (keyword.arg or "**kwargs" for keyword in call.keywords)
        return unknown + [name for name in names if name not in signature.keywords and name not in signature.renamed]

    def parts_of(self, node: ast.AST, depth: int = 2) -> list[Any]:
        """What lists and dicts hold, as those of the losses and the metrics do; or the value itself."""
        value = self.program.assigned(node)
        parts = value.values if isinstance(value, ast.Dict) else getattr(value, "elts", None)
        return [value] if parts is None or not depth else [x for part in parts for x in self.parts_of(part, depth - 1)]

    def constant(self, arguments: dict[str, Argument], name: str, default: object = None) -> Any:
        return self.program.constant(arguments[name].value) if name in arguments else default

    # Its age

    def versions(self, node: ast.AST | None = None) -> set[Version]:
        """Those that the script, or one name of Keras in it, may have been written for."""
        return self._versions_of(None if node is None else self.name(node).flavour)

    @_remembered
    def _versions_of(self, flavour: str | None) -> set[Version]:
        flavours = {flavour} if flavour else self._flavours
        if self.era is not None:
            version = OF_STACK[self.era]
            return {KERAS_2_2_4 if version.is_tf1 and each == "keras" else version for each in flavours}
        if self.uses_in("keras.ops", "keras.random") and not self.uses_in("pinned", "K"):
            return {KERAS_3}
        oldest = {KERAS_2_2_4 if each == "keras" else TF_1_15 for each in flavours}
        return oldest | {version for version in SUPPORTED if not version.is_tf1}

    def may_have(self, change: Change, node: ast.AST | None = None) -> bool:
        """Whether it may have been written for the old behaviour."""
        return any(map(change.applies_to, self.versions(node)))

    def surely_has(self, change: Change, node: ast.AST | None = None) -> bool:
        return self.may_have(change, node) and all(map(change.applies_to, self.versions(node)))

    # What the rules say

    def vouch(self, *nodes: ast.AST) -> None:
        for node in nodes:
            self.settled.update((node, node.func) if isinstance(node, ast.Call) else (node,))

    def report(
        self,
        rule: Rule,
        node: ast.AST,
        message: str,
        *edits: Edit,
        is_common: bool = False,
        severity: Severity | None = None,
    ) -> None:
        self.vouch(node)
        self.findings.append(NodeFinding(rule, severity or usual_severity(rule), node, message, edits, is_common))

    def doubt(self, node: ast.AST, message: str) -> None:
        self.report(Rule.UNVERIFIED, node, message)

    def changed(
        self,
        change: Change,
        node: ast.AST,
        message: str,
        *edits: Edit,
        rule: Rule = Rule.CHANGED_DEFAULT,
        is_common: bool = True,
        severity: Severity = Severity.CHANGES,
    ) -> bool:
        """Reports what meant something else before this change. The edits pin it, if the script surely is that old."""
        if not self.may_have(change, node):
            return False
        if edits and not self.surely_has(change, node):
            advice = (
                "Pass --from to pin it." if self.era is None else "The imports do not tell keras from tf.keras here."
            )
            message, edits = f"{message} {advice}", ()
        self.report(rule, node, message, *edits, is_common=is_common, severity=severity)
        self.findings[-1] = self.findings[-1]._replace(change=change)
        return True

    def check_arguments(self, call: ast.Call, signature: Signature, what: str) -> dict[str, Argument]:
        """Renames the old keywords, and doubts the unknown arguments."""
        self.vouch(call)
        unknown = self.unknown_arguments(call, signature)
        if unknown:
            self.doubt(call, f"No test shows that {what} takes {', '.join(unknown)} as it did.")
        given = {keyword.arg for keyword in call.keywords}
        renamed: dict[Key, str] = {old: new for old, new in signature.renamed.items() if old in given}
        if renamed:
            words = ", ".join(f"{old} is now {new}" for old, new in renamed.items())
            self.report(Rule.MOVED_NAME, call, f"In {what}, {words}.", EditCall(call, keywords=renamed))
        return self.arguments(call, signature)

    def removal(self, call: ast.AST) -> list[Edit]:
        """Takes out a call that is a statement of its own."""
        statement = self.program.parents[call]
        return [Remove(statement)] if isinstance(statement, ast.Expr) else []

    # Writing names

    def reach(self, home: str, at: ast.AST) -> tuple[str, Sequence[Edit]]:
        """Code for a dotted name at a place, and the import that it needs, if any."""
        if not self.holds(at):
            return home, ()  # its own file makes the edit
        scope, start = self.program.scope_of(at), _start(at)
        best: tuple[int, str] | None = None
        for local, (bound_at, bound) in self.fact(_modules_at_the_top).items():
            rest = rest_of(home, bound)
            is_shorter = rest is not None and (best is None or len(rest) < best[0])
            is_submodule = bound == "legacy_grads" and home.startswith((BACKEND, PINNED))  # which it does not import
            is_its_own_value = bound_at == _start(self.program.statement_of(at))  # as in K = keras.backend
            if (
                is_shorter
                and not is_submodule
                and not is_its_own_value
                and bound_at < start
                and scope.holder_of(local) is self.program.top
            ):
                best = (len(rest or ""), f"{local}{rest}")
        if best is not None:
            return best[1], ()
        module = next(imported for imported in _NEW_IMPORTS if rest_of(home, imported) is not None)
        names, statement = _NEW_IMPORTS[module]
        local = next((name for name in names if self._is_free(name, module)), f"{names[0]}_")
        statement += "" if statement.endswith(f" {local}") else f" as {local}"
        return f"{local}{rest_of(home, module)}", (AddImport(statement),)

    def _is_free(self, local: str, module: str) -> bool:
        """Whether a new import can bind this name. A star import carries it to other files, and theirs to this one."""
        meanings = self.fact(_names_from_stars).get(local, set())
        return local not in self.fact(_names_in_use) and meanings <= {module}

    def call_to(self, home: str, call: ast.Call, **changes: Any) -> list[Edit]:
        code, imports = self.reach(home, call)
        return [EditCall(call, code, **changes), *imports]


def _flavours_of(names: set[Name]) -> set[str]:
    """Those that the models are of. A utility from the other Keras does not blur that."""
    building = [name for name in names if name.is_in("keras.layers", "keras.models", "keras.applications")]
    found = {name.flavour for name in building if name.flavour} or {name.flavour for name in names if name.flavour}
    # Our backend and tf.keras.preprocessing may have replaced the import of either.
    return found or ({"keras", "tf.keras"} if any(name.is_in("K", "keras") for name in names) else {"tf.keras"})


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _modules_at_the_top(script: Script) -> dict[str, tuple[tuple[int, int], str]]:
    """Each name that only an import binds, with its place and what it will stand for once that is rewritten."""
    program, found = script.program, {}
    for local, bindings in program.top.bindings.items():
        spelled = program.alias(program.top, local)
        statements = [getattr(each, "statement", None) or program.statement_of(each) for each in bindings[:2]]
        is_plain = all(hasattr(binding, "statement") for binding in bindings) or len(bindings) == 1
        if spelled and is_plain and local != "*" and program.parents[statements[0]] is program.tree:
            found[local] = (_start(statements[0]), name_of(spelled).home)
    return found


def _names_in_use(script: Script) -> set[str]:
    program = script.program
    kinds = (ast.Name, ast.arg, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)
    scopes = {program.scopes[node] for kind in kinds for node in program.by_type[kind]} | {program.top}
    return {name for scope in scopes for name in scope.bindings} | {imported.local for imported in program.imports}


def _names_from_stars(script: Script) -> dict[str, set[str | None]]:
    """What each name stands for in the files that star imports join, if a new import here could change that."""
    found: dict[str, set[str | None]] = collections.defaultdict(set)
    for program in script.program.exports.sharing_names_with(script.program):
        for local in program.top.bindings:
            spelled = program.alias(program.top, local)
            found[local].add(spelled and name_of(spelled).home)
        if program.stars:
            for node in program.by_type[ast.Name]:
                if program.scopes[node].holder_of(node.id) is None:
                    name = program.name(node)
                    found[node.id].add(name and name.home)
    return found
