"""Branches and loops. The functions that they are given may close over symbolic tensors."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ..._tensorflow.core import tf
from ..._values.framework_types import DType, Tensor, Tensors
from ..lifting import lifted


def _value(expression: Tensor) -> Any:
    # Through a function of ours, which gives a captured symbol its value.
    return lifted(tf.identity)(expression() if callable(expression) else expression)


def _by_row(condition: Tensor, chosen: Tensor, other: Tensor) -> Any:
    return tf.where(condition[(..., *[None] * (chosen.shape.rank - condition.shape.rank))], chosen, other)


@lifted
def switch(condition: Tensor, then_expression: Tensor, else_expression: Tensor) -> Any:
    condition = tf.cast(condition, tf.bool)
    if condition.shape.rank:
        return _by_row(condition, _value(then_expression), _value(else_expression))
    return tf.cond(condition, lambda: _value(then_expression), lambda: _value(else_expression))


def _resolving(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: tf.nest.map_structure(_value, function(*args))


@lifted
def map_fn(fn: Callable[..., Any], elems: Tensors, name: str | None = None, dtype: DType = None) -> Any:
    return tf.map_fn(_resolving(fn), elems, fn_output_signature=dtype)


@lifted
def foldl(fn: Callable[..., Any], elems: Tensors, initializer: Tensors = None, name: str | None = None) -> Any:
    return tf.foldl(_resolving(fn), elems, initializer)


@lifted
def foldr(fn: Callable[..., Any], elems: Tensors, initializer: Tensors = None, name: str | None = None) -> Any:
    return tf.foldr(_resolving(fn), elems, initializer)


@lifted
def rnn(
    step_function: Callable[..., Any],
    inputs: Tensors,
    initial_states: Sequence[Any],
    go_backwards: bool = False,
    mask: Tensor = None,
    constants: Sequence[Any] | None = None,
    unroll: bool = False,
    input_length: int | None = None,
) -> tuple[Any, Any, list[Any]]:
    """The last output, all outputs and the last states."""

    def by_time(tensor: Tensor) -> Any:
        swapped = tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])
        return tf.reverse(swapped, [0]) if go_backwards else swapped

    def advance(before: list[Any], step: list[Any]) -> list[Any]:
        output, states = _resolving(step_function)(step[0], [*before[1:], *(constants or ())])
        after = [output, *states]
        if mask is not None:
            # At a masked step, a loop gave its first state as the output, and an unrolled one its last output.
            after = list(map(_by_row, [step[1]] * len(after), after, [before[0 if unroll else 1], *before[1:]]))
        return [tf.ensure_shape(new, old.shape) for new, old in zip(after, before)]

    steps = [by_time(inputs)]
    if mask is not None:
        steps.append(by_time(tf.reshape(tf.cast(mask, tf.bool), tf.shape(inputs)[:2])))
    first, _ = _resolving(step_function)(steps[0][0], [*initial_states, *(constants or ())])
    outputs, *states = tf.scan(advance, steps, [tf.zeros_like(first), *initial_states])
    return outputs[-1], tf.transpose(outputs, [1, 0, *range(2, outputs.shape.rank)]), [each[-1] for each in states]


@lifted
def print_tensor(x: Tensor, message: str = "") -> Any:
    with tf.control_dependencies(list(filter(None, [tf.print(message, x)]))):
        return tf.identity(x)
