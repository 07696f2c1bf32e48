"""Takes the races out of Keras's updates, and gives each the outcome that it mostly had on TF 1.15."""

from __future__ import annotations

from typing import Any, Sequence

from ..._tensorflow import graph_walk
from ..._tensorflow.core import is_symbolic, release
from ..._values.framework_types import Function, Module, Operation, Optimizer, Tensor, Variable
from ..._values.patching import intercepting
from .. import stock
from ..differences import warn_of_the_step_counter

_WRITES = ("Assign", "AssignAdd", "AssignVariableOp", "AssignAddVariableOp")


def fix(keras: Module) -> None:
    base = keras.optimizers.Optimizer
    for optimizer in {each for each in vars(keras.optimizers).values() if isinstance(each, type)}:
        if issubclass(optimizer, base):
            _order_updates(optimizer, keras)
    base.__init_subclass__ = classmethod(lambda optimizer: _order_updates(optimizer, keras))

    @intercepting(base, "get_gradients")
    def get_gradients(original: Function, optimizer: Optimizer, loss: Tensor, params: Sequence[Variable]) -> Any:
        gradients = original(optimizer, loss, params)
        if not gradients or not vars(optimizer).get("_is_stepping"):
            return gradients
        # So that no weight changes before the loss and every gradient have read it.
        return stock.tf.tuple(gradients, control_inputs=[stock.tf.convert_to_tensor(loss)])


def _order_updates(kind: type, keras: Module) -> None:
    if "get_updates" not in vars(kind):
        return

    @intercepting(kind, "get_updates")
    def get_updates(original: Function, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        if vars(optimizer).get("_is_stepping"):  # a subclass's call of its base
            return original(optimizer, *args, **kwargs)
        before = set(_users_of_counter(optimizer))
        optimizer._is_stepping = True
        try:
            updates = original(optimizer, *args, **kwargs)
        finally:
            del optimizer._is_stepping
        added = [op for op in _users_of_counter(optimizer) if op not in before]
        if _order_counter(added, _mostly_read_first(optimizer, updates, keras)):
            warn_of_the_step_counter(f"Keras {keras.__version__}", type(optimizer).__name__)
        if isinstance(optimizer, keras.optimizers.Nadam):
            _assign_pairs_last(updates)
        return updates


def _mostly_read_first(optimizer: Optimizer, updates: list[Any], keras: Module) -> bool:
    """As counted on TF 1.15: with reference variables, the loop of a recurrent layer turns the order round."""
    if release(keras.__version__) >= (2, 3):
        return False
    ops = graph_walk.ancestors(update for update in updates if is_symbolic(update))
    is_turned = hasattr(vars(optimizer).get("iterations"), "_snapshot") and any(op.type == "LoopCond" for op in ops)
    return isinstance(optimizer, keras.optimizers.SGD) != is_turned


def _assign_pairs_last(updates: list[Any]) -> None:
    """Nadam gives its schedule as a pair of a variable and a value, and its other updates still read the old one."""
    with stock.tf.control_dependencies([update for update in updates if not isinstance(update, tuple)]):
        updates[:] = [(each[0], stock.tf.identity(each[1])) if isinstance(each, tuple) else each for each in updates]


def _users_of_counter(optimizer: Optimizer) -> list[Any]:
    counter = optimizer.__dict__.get("iterations")
    if hasattr(counter, "_snapshot"):  # a reference variable, which ops read through that tensor
        return [*counter._variable.consumers(), *counter._snapshot.consumers()]
    return counter.handle.consumers() if hasattr(counter, "handle") else []


def _order_counter(ops: Sequence[Operation], reads_first: bool) -> bool:
    """Returns whether there was a race. Ops that the optimizer has put in order itself are left alone."""
    free = [op for op in ops if not op.control_inputs and op._control_flow_context is None]
    writes = [op for op in free if op.type in _WRITES]
    reads = [op for op in free if op not in writes and op.type != "Switch" and any(x.consumers() for x in op.outputs)]
    if len(writes) != 1:
        return False
    for read in reads:
        if reads_first or read._id < writes[0]._id:
            writes[0]._add_control_input(read)
        else:
            read._add_control_input(writes[0])
    return bool(reads)
