"""Puts the parts of the watcher together, and into PyTorch."""

from __future__ import annotations

import io
from typing import Any, Callable, Mapping, Sequence

import torch
import torch.utils.checkpoint
from numpy import ndarray

from ..._compare.checks.tolerance import coarsest
from ..._compare.records.operations import OperationTrace
from ..._compare.records.orders import Order
from ..._compare.records.steps import Facts
from ..._values.framework_types import Function
from ..._values.names import listed
from ..._values.patching import Depth, wrap
from ..draws import Draws
from ..inquiry import Trial
from ..steps import Steps
from ..watched import WatchedStep
from .batches import Batches
from .calls import Calls
from .derivations import Derivations
from .names import Modules
from .noise import Noise
from .optimizers import Optimizers
from .readings import Readings
from .replay import Replay
from .tape import Tape
from .tensors import Tensors
from .trials import trials_for

_OF_CHECKPOINT = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug", "early_stop")


class PyTorchWatcher:
    def __init__(self) -> None:
        tape, unwatched, self._modules = Tape(), Depth(), Modules()
        self.weights = Tensors(tape, self._modules)
        self.steps = Steps(self.weights)
        self.draws = Draws(self.steps)
        self.raised_first: dict[int, bool] = {}
        self._noise = Noise(self.steps, self.draws, self.weights.columns_of)
        self._batches = Batches(self.steps, tape, unwatched, lambda: self._noise.has_shuffled)
        self._derivations = Derivations(self.steps, tape, self.weights, self._batches)
        self._optimizers = Optimizers(self.steps, self.weights, self._derivations, unwatched)
        readings = Readings(self.steps, tape, lambda: self._batches.passes)
        parts = self._modules, self.weights, self._noise, self._batches, self._derivations, readings
        self._calls = Calls(self.steps, tape, *parts, unwatched)
        self._has_dropped_compiler = False

    def trace_operations(self, step: int) -> Sequence[OperationTrace]:
        traces: list[OperationTrace] = []

        def trace() -> None:
            if self.steps.closed + 1 == step:
                traces[:] = [self.replay().trace(self.weights.read())]

        self._derivations.then = trace
        return traces

    def install(self, enter_stack: Callable[[], object]) -> None:
        torch.manual_seed(0)
        # A GPU's own kernels round products to 10 bits, sum in any order, and draw dropout where we cannot share it.
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.enabled = False
        if torch.cuda.is_available():
            torch.use_deterministic_algorithms(True, warn_only=True)
            torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH).__enter__()
        torch.jit._state.disable()
        wrap(torch, "compile", self._uncompiled)
        wrap(torch.utils.checkpoint, "checkpoint", _without_checkpoint)
        for part in (self._modules, self._noise, self._batches, self._optimizers, self._calls):
            part.install()

    def _uncompiled(self, original: Function, model: Function | None = None, **options: Any) -> Function:
        self._has_dropped_compiler = True
        return (lambda function: function) if model is None else model

    def replay(self) -> Replay:
        return Replay(self._derivations.last, self.weights, self._noise, self.steps.role.step.draws)

    def trials(self, replay: Replay, lone: Sequence[str], data: Mapping[str, ndarray]) -> list[Trial]:
        with torch._C.DisableTorchFunction():
            return trials_for(replay.nodes, {key: self.weights.live[key] for key in lone}, data)

    def saved(self) -> bytes:
        """A `state_dict`. Several models and bare tensors give a dict of them, by their variables' names."""
        with torch._C.DisableTorchFunction():
            states = {name: root.state_dict() for name, root in self._modules.roots().items()}
            bare = {
                key: each.detach() for key, each in self.weights.live.items() if not self.weights.described[key].layer
            }
            file = io.BytesIO()
            torch.save(next(iter(states.values())) if len(states) == 1 and not bare else {**states, **bare}, file)
        return file.getvalue()

    def facts_of(self, step: WatchedStep) -> Facts:
        derived, clipping, self._optimizers.clipping = self._derivations.last, self._optimizers.clipping, []
        return Facts(
            step.optimizers,
            layers=self.weights.statistics,
            precision=coarsest(*self.weights.precisions or ["float32"]),
            order=self.order(),
            pytorch=str(torch.__version__),
            clues=[each for each in derived.clues if derived.step is step and set(each.keys) & (step.applied or set())],
            clipping=clipping,
        )

    def can_repeat(self, step: WatchedStep) -> bool:
        return False

    def runtime(self, step: WatchedStep | None) -> str:
        return f"PyTorch {torch.__version__}"

    def notes(self, is_old_side: bool) -> list[str]:
        with torch._C.DisableTorchFunction():
            is_on_gpu = any(each.is_cuda for each in self.weights.live.values())
        return ["On the GPU, TF32, cuDNN and non-deterministic kernels were turned off."] if is_on_gpu else []

    def order(self) -> Order:
        return self._batches.order()

    def averages(self, values: Mapping[str, ndarray]) -> dict[str, ndarray]:
        return {}

    def schedules(self) -> dict[str, ndarray]:
        return {}

    def unreached(self) -> list[str]:
        left_out = {
            f"the noise of {listed(sorted(self._noise.unshared))}, which cannot be shared": self._noise.unshared,
            "the code as torch.compile compiles it": self._has_dropped_compiler,
        }
        return [text for text, applies in left_out.items() if applies]

    def idle(self) -> list[str]:
        return self._optimizers.idle()


def _without_checkpoint(original: Function, function: Function, *args: Any, **kwargs: Any) -> Any:
    """It would run the function again where we cannot give it the same noise."""
    return function(*args, **{name: value for name, value in kwargs.items() if name not in _OF_CHECKPOINT})
