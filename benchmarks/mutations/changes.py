"""Lists the small changes that can be made to a program's source. It needs Python 3.8 or later."""

import ast
import random
from typing import NamedTuple

_OPERATORS = {
    ast.Add: ("+", "-"),
    ast.Sub: ("-", "+"),
    ast.Mult: ("*", "/"),
    ast.Div: ("/", "*"),
    ast.Lt: ("<", "<="),
    ast.LtE: ("<=", "<"),
    ast.Gt: (">", ">="),
    ast.GtE: (">=", ">"),
    ast.Eq: ("==", "!="),
}
# Names, and strings, that are easily taken for each other.
_ALIKE = (
    ("relu", "tanh", "sigmoid", "elu"),
    ("mean", "sum"),
    ("reduce_mean", "reduce_sum"),
    ("max", "min"),
    ("argmax", "argmin"),
    ("zeros", "ones"),
    ("random_normal", "truncated_normal", "random_uniform"),
    ("randn", "rand"),
    ("he_normal", "he_uniform", "glorot_normal"),
    ("adam", "rmsprop", "adadelta"),
    ("Adam", "RMSprop", "Adadelta"),
    ("AdamOptimizer", "RMSPropOptimizer", "GradientDescentOptimizer"),
    ("categorical_crossentropy", "binary_crossentropy"),
    ("MaxPooling2D", "AveragePooling2D"),
    ("max_pool", "avg_pool"),
    ("x_train", "x_test"),
    ("y_train", "y_test"),
    ("train", "test"),
)
_OTHERS = {word: [other for other in group if other != word] for group in _ALIKE for word in group}


class Change(NamedTuple):
    kind: str
    line: int
    start: int  # in bytes
    end: int
    text: str

    def applied_to(self, source):
        return source[: self.start] + self.text.encode() + source[self.end :]


def changes_to(source, lines_run, seed):
    """One change of each kind for each place. `source` is bytes, and only statements that ran are changed."""
    finder = _Finder(source, random.Random(seed))
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.stmt) and not lines_run.isdisjoint(_own_lines(statement)):
            yield from finder.in_statement(statement)


def _own_lines(statement):
    end = statement.body[0].lineno - 1 if hasattr(statement, "body") else statement.end_lineno
    return range(statement.lineno, max(end, statement.lineno) + 1)


def _expressions(node):
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.stmt, ast.JoinedStr)):
            yield child
            yield from _expressions(child)


class _Finder:
    def __init__(self, source, chance):
        self._source = source
        self._choose = chance.choice
        self._starts = [0]
        for line in source.splitlines(keepends=True):
            self._starts.append(self._starts[-1] + len(line))

    def in_statement(self, statement):
        is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
        if is_call or isinstance(statement, (ast.AugAssign, ast.Break)) or _reassigns(statement):
            yield self._replaced("dropped line", statement, "pass")
        for node in _expressions(statement):
            if isinstance(node, ast.Constant):
                yield from self._in_constant(node)
            elif isinstance(node, ast.Call):
                yield from self._in_call(node)
            elif isinstance(node, ast.BinOp):
                yield from self._in_operator(node.left, node.op, node.right)
            elif isinstance(node, ast.Compare):
                yield from self._in_operator(node.left, node.ops[0], node.comparators[0])
            elif isinstance(node, (ast.Name, ast.Attribute)) and isinstance(node.ctx, ast.Load):
                name = node.id if isinstance(node, ast.Name) else node.attr
                if name in _OTHERS:
                    end = self._span(node)[1]
                    yield Change("name", node.end_lineno, end - len(name), end, self._choose(_OTHERS[name]))

    def _in_constant(self, node):
        value = node.value
        if isinstance(value, bool):
            yield self._replaced("constant", node, repr(not value))
        elif isinstance(value, int):
            yield self._replaced("constant", node, repr(self._choose([value + 1, abs(value - 1), 2 * value or 1])))
        elif isinstance(value, float):
            other = value * self._choose([0.5, 0.9, 1.1, 2]) or 0.1
            yield self._replaced("constant", node, repr(float(f"{other:.6g}")))
        elif value in _OTHERS:
            yield self._replaced("name", node, repr(self._choose(_OTHERS[value])))

    def _in_call(self, call):
        arguments = sorted([*call.args, *(keyword.value for keyword in call.keywords)], key=self._span)
        for before, value in zip(arguments, arguments[1:]):
            if value not in call.args and value is not arguments[0]:
                yield Change("argument", value.lineno, self._span(before)[1], self._span(value)[1], "")
        if len(call.args) >= 2 and all(isinstance(value, ast.Name) for value in call.args[:2]):
            first, second = call.args[:2]
            yield Change(
                "argument", first.lineno, self._span(first)[0], self._span(second)[1], f"{second.id}, {first.id}"
            )

    def _in_operator(self, left, operator, right):
        if type(operator) in _OPERATORS:
            old, new = _OPERATORS[type(operator)]
            start = self._source.index(old.encode(), self._span(left)[1], self._span(right)[0])
            yield Change("operator", left.end_lineno, start, start + len(old), new)

    def _replaced(self, kind, node, text):
        return Change(kind, node.lineno, *self._span(node), text)

    def _span(self, node):
        return self._starts[node.lineno - 1] + node.col_offset, self._starts[node.end_lineno - 1] + node.end_col_offset


def _reassigns(statement):
    """As `x = relu(x)` or `layer.trainable = False` does. Without any other assignment a program just crashes."""
    if not isinstance(statement, ast.Assign):
        return False
    target = statement.targets[0]
    read = {node.id for node in ast.walk(statement.value) if isinstance(node, ast.Name)}
    return isinstance(target, (ast.Attribute, ast.Subscript)) or getattr(target, "id", None) in read
