"""What language models use of `tf.contrib.legacy_seq2seq` and `tf.contrib.seq2seq`: a plain decoder, and the losses."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from ..._values.framework_types import Layer, Tensors
from .. import stock


def rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Tensors,
    cell: Layer,
    loop_function: Callable[..., Any] | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """With a `loop_function`, each input after the first is made from the output before it."""
    outputs: list[Any] = []
    state = initial_state
    with stock.v1.variable_scope(scope or "rnn_decoder") as variables:
        for given in decoder_inputs:
            if outputs and loop_function:
                with stock.v1.variable_scope("loop_function", reuse=True):
                    given = loop_function(outputs[-1], len(outputs))
            output, state = cell(given, state)
            outputs.append(output)
            variables.reuse_variables()
    return outputs, state


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Each argument is a list with one tensor for each time step."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError("logits, targets and weights must have the same number of time steps.")
    with stock.v1.name_scope(name, "sequence_loss_by_example"):
        steps = [_cross_entropy(*step, softmax_loss_function) for step in zip(logits, targets)]
        total = stock.tf.add_n([loss * weight for loss, weight in zip(steps, weights)])
        return total / (stock.tf.add_n(list(weights)) + 1e-12) if average_across_timesteps else total


def legacy_sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    with stock.v1.name_scope(name, "sequence_loss"):
        rows = sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
        total = stock.tf.reduce_sum(rows)
        return total / stock.tf.cast(stock.tf.shape(targets[0])[0], total.dtype) if average_across_batch else total


def sequence_loss(
    logits: Tensors,
    targets: Tensors,
    weights: Tensors,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """The first two axes of each tensor are the batch and the time.

    An average divides by the sum of the weights. A "sum" divides too, by the number of weights that are not zero.
    """
    tf = stock.tf
    averaged = [axis for axis, is_on in enumerate([average_across_batch, average_across_timesteps]) if is_on]
    summed = [axis for axis, is_on in enumerate([sum_over_batch, sum_over_timesteps]) if is_on]
    if set(averaged) & set(summed):
        raise ValueError("An axis cannot be both averaged and summed. Set its average_across_ argument to False.")
    if [len(each.shape) for each in (logits, targets, weights)] != [3, 2, 2]:
        raise ValueError("logits must have the shape (batch, time, classes), and targets and weights (batch, time).")
    with stock.v1.name_scope(name, "sequence_loss"):
        rows = tf.reshape(logits, [-1, tf.shape(logits)[-1]]), tf.reshape(targets, [-1])
        losses = tf.reshape(_cross_entropy(*rows, softmax_loss_function), tf.shape(weights)) * weights
        axes = averaged or summed
        if not axes:
            return losses
        shares = weights if averaged else tf.cast(tf.not_equal(weights, 0), losses.dtype)
        return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(shares, axes))


def _cross_entropy(logits: Tensors, targets: Tensors, function: Callable[..., Any] | None) -> Any:
    if function:
        return function(labels=targets, logits=logits)
    return stock.tf.nn.sparse_softmax_cross_entropy_with_logits(labels=stock.tf.reshape(targets, [-1]), logits=logits)
