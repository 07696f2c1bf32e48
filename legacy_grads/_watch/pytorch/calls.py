"""Sees each call of a PyTorch function. It cuts the program into steps, and puts its passes on the tape."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ..._values.framework_types import Function
from ..._values.patching import Depth, wrapped
from ..steps import Steps
from . import uses
from .batches import Batches
from .derivations import Derivations
from .names import Modules
from .noise import Noise, is_making_a_module
from .readings import Readings
from .tape import Node, Result, Tape, tensors_in, writes_first
from .tensors import Tensors

_FACTS = {"dim", "size", "numel", "__len__", "_set_grad_enabled", "is_floating_point", "is_contiguous", "data_ptr"}
_ATTRIBUTES = ("T", "mT", "data")  # those that are tensors made of their owner
_ALIASES, _COPIES = ("data", "detach"), ("clone", "__deepcopy__")


class Calls(TorchFunctionMode):  # type: ignore[misc]
    def __init__(
        self,
        steps: Steps,
        tape: Tape,
        modules: Modules,
        tensors: Tensors,
        noise: Noise,
        batches: Batches,
        derivations: Derivations,
        readings: Readings,
        unwatched: Depth,
    ) -> None:
        super().__init__()
        self._steps = steps
        self._tape = tape
        self._modules = modules
        self._tensors = tensors
        self._noise = noise
        self._batches = batches
        self._derivations = derivations
        self._readings = readings
        self._unwatched = unwatched
        self._running: list[nn.Module] = []

    def install(self) -> None:
        nn.modules.module.register_module_forward_pre_hook(self._enter)
        nn.modules.module.register_module_forward_hook(self._leave, always_call=True)
        torch.autograd.Function.apply = classmethod(wrapped(torch.autograd.Function.apply.__func__, self._own_op))
        self.__enter__()

    @property
    def _is_off(self) -> bool:
        return bool(self._unwatched) or self._steps.is_off

    def _own_op(self, original: Function, cls: type, *args: Any, **kwargs: Any) -> Any:
        """An op with a gradient of the program's own counts as one call."""
        function = original.__get__(cls)
        if not torch._C._is_torch_function_mode_enabled():
            return function(*args, **kwargs)
        return torch.overrides.handle_torch_function(function, tensors_in(args), *args, **kwargs)

    def _enter(self, module: nn.Module, args: Any) -> None:
        """A batch norm of the program's own may work on its averages before it calls the function."""
        self._running.append(module)
        if isinstance(module, nn.modules.batchnorm._BatchNorm) and args and not self._is_off:
            with torch._C.DisableTorchFunction():
                given = (args[0], module.running_mean, module.running_var, module.weight, module.bias)
                results = self._results_in("batch_norm", given, {})
                self._use(self._tape.node_for("batch_norm", torch.batch_norm, given, {}, results))

    def _leave(self, module: nn.Module, args: Any, result: Any) -> None:
        del self._running[-1:]
        if not self._running and not self._is_off:
            with torch._C.DisableTorchFunction():
                self._readings.of_module(module, tensors_in(result))

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, function.__name__
        if name in ("__get__", "__set__"):
            attribute = getattr(function.__self__, "__name__", "")
            if (name, attribute) == ("__set__", "requires_grad"):
                return self.__torch_function__(Tensor.requires_grad_, types, args)
            if attribute not in _ATTRIBUTES:
                return function(*args, **kwargs)
            name = attribute if name == "__get__" else name
        if name in _FACTS or self._is_off:
            return function(*args, **kwargs)
        if name == "backward" or (name == "grad" and not kwargs.get("create_graph")):
            result = self._derivations.derive(function, args, kwargs)
            self._readings.note_training(each.result for each in self._derivations.last.targets)
            return result
        if name == "requires_grad_" and not self._is_inside_a_pass(args[0]):
            return function(*args, **kwargs)
        results = self._results_in(name, args, kwargs)
        if self._batches.may_replace:
            args, kwargs = self._batches.replaced(name, args, kwargs, self._is_training)
            results = self._results_in(name, args, kwargs)
        if not results and not self._noise.may_draw(function):
            return function(*args, **kwargs)
        return self._call(self._tape.node_for(name, function, args, kwargs, results), args, kwargs)

    def _is_inside_a_pass(self, tensor: Tensor) -> bool:
        """For one that asks for a gradient. Else it may be a new weight, or the next value of one, updated by hand."""
        result, step = self._tape.result_of(tensor), self._steps.current
        if result is None or not result.node.behind:
            if not self._steps.has_weights:
                self._noise.count_as_first_values(tensor)
            return False
        if result.node.function is None:
            return False
        if (
            step is not None
            and step.derivations
            and self._tensors.rebind(self._tape.weights_behind(result.node), tensor)
        ):
            self._derivations.applied_by_hand(step)
            return False
        return True

    def _results_in(self, name: str, args: Any, kwargs: Any) -> dict[int, Result]:
        """Those of the call's tensors that are on the tape, by their ids. A weight gets there now."""
        results = {}
        for tensor in tensors_in((args, tuple(kwargs.values()))):
            result = self._tape.result_of(tensor)
            if result is None or not result.node.behind:
                is_statistic = name in ("batch_norm", "instance_norm") and tensor.ndim == 1
                if is_statistic or self._tensors.is_a_weight(tensor, bool(self._steps.closed)):
                    self._steps.role.prepare()
                    result = self._tape.add_weight(tensor)
            if result is not None:
                results[id(tensor)] = result
        return results

    def _call(self, node: Node, args: Any, kwargs: Any) -> Any:
        first = next(iter((*node.args, *node.kwargs.values())), None)
        if writes_first(node.name) and isinstance(first, Result) and first.node.weights:
            return self._write(node, args, kwargs)
        takes_weights = any(each.node.weights for each in node.inputs)
        is_layer = takes_weights and not node.weights and self._is_part_of_a_pass(node)
        if is_layer or ("dropout" in node.name and kwargs.get("training")):
            self._use(node)
        result, outputs = self._run(node, args, kwargs)
        if takes_weights and not is_layer and self._computes(node, outputs) and self._use(node):
            result, outputs = self._run(node, args, kwargs)
        if node.name in _COPIES and node.weights and not self._steps.closed:
            self._tensors.note_copy(outputs[0])
        if outputs and (node.inputs or (node.draws and "dropout" in node.name)) and node.name != "__deepcopy__":
            self._tape.add(node, outputs)
        if is_layer and outputs and outputs[0].is_floating_point():
            self._tensors.note_call(node, outputs[0])
        if node.behind and not node.weights:
            self._readings.of_call(node, args, outputs)
        return result

    def _run(self, node: Node, args: Any, kwargs: Any) -> tuple[Any, list[Tensor]]:
        """The result, and the tensors that the call has made or changed."""
        function = node.function
        assert function is not None
        may_draw = self._noise.may_draw(function)
        result = self._noise.run(node, function, args, kwargs) if may_draw else function(*args, **kwargs)
        return result, [args[0]] if node.name == "__setitem__" else tensors_in(result)

    def _write(self, node: Node, args: Any, kwargs: Any) -> Any:
        """An initializer, a load, or an update by hand."""
        result, step = self._run(node, args, kwargs)[0], self._steps.current
        is_of_live = any(self._tensors.key_of(each) and each.requires_grad for each in node.inputs[0].node.weights)
        if step is not None and step.derivations and is_of_live:
            self._derivations.applied_by_hand(step)
        return result

    def _is_part_of_a_pass(self, node: Node) -> bool:
        """For a call on weights and other tensors, as an update by hand is too."""
        reads_a_pass = any(each.node.behind and not each.node.weights for each in node.inputs)
        step = self._steps.current
        is_updating = not self._running and not node.has_gradients and step is not None and bool(step.derivations)
        return uses.is_a_layer(node.name) or (reads_a_pass and not is_updating and not _takes_only_data_of(node))

    def _computes(self, node: Node, outputs: list[Tensor]) -> bool:
        """Whether a pass is at work. A view may be made for an initializer, and shows later values anyway."""
        made = [each for each in outputs if each.is_floating_point() and each._base is None]
        if node.name in (*_ALIASES, *_COPIES) or any(each is weight for each in made for weight in node.weights):
            return False
        return any(each.requires_grad or (self._running and not node.name.endswith("_like")) for each in made)

    def _is_training(self) -> bool:
        is_evaluating = self._running and not self._running[0].training and self._modules.are_all_evaluating
        return torch.is_grad_enabled() and not is_evaluating

    def _use(self, node: Node) -> bool:
        """Comes before a pass computes with weights. Returns whether their values may have changed."""
        steps, tensors = self._steps, self._tensors
        is_new = any(tensors.key_of(weight) is None for each in node.inputs for weight in each.node.weights)
        step = steps.current
        is_under_way = step is not None and step.applied is None and (not step.derivations or steps.awaits_update())
        if (is_under_way and not is_new) or (is_new and is_making_a_module()):
            return False
        if not is_under_way:
            steps.settle()
        if is_new:
            self._adopt(node)
        if not is_under_way and self._is_training():
            steps.begin()
        self._tape.step = steps.closed
        return is_new or steps.current is not step

    def _adopt(self, node: Node) -> None:
        """A weight that no draw explains once training has begun is a copy of others, and is compared as it is."""
        steps, tensors = self._steps, self._tensors
        pairs, known = steps.role.plan.pairs, set(tensors.live)
        tensors.columns.update((key, pair.columns) for pair in pairs for key in pair.new if pair.columns)
        tensors.adopt(node)
        fresh = tensors.live.keys() - known
        fellows = [key for pair in pairs if not fresh.isdisjoint(pair.new) for key in pair.new if key not in fresh]
        tensors.adopt_unused(fellows)
        steps.take_in(is_initial=not (steps.closed and any(map(tensors.has_moved, fresh))))


def _takes_only_data_of(node: Node) -> bool:
    """As in `w.data - rate * w.grad`."""
    return all(each.node.name in _ALIASES for each in node.inputs if each.node.weights)
