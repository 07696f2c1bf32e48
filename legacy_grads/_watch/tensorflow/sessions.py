"""Sees each `Session.run`, which is also how Keras and `K.function` run in graph mode."""

from __future__ import annotations

import functools
import weakref
from typing import Any, Callable, Hashable

import numpy as np
from numpy import ndarray

from ..._compare.records.evaluations import METRICS, RUN, sums_of_squares
from ..._compare.records.orders import QUEUE, Order
from ..._compare.records.steps import BATCH, FEED
from ..._tensorflow.core import graph_store, internal, tf
from ..._values.framework_types import Function, Graph, Model, Proto, Session, Tensor, Tensors, Variable
from ..._values.patching import wrap
from .. import background, callers
from ..draws import Draws
from ..keras.models import Models
from ..steps import Steps
from ..watched import Repeat
from .counters import Counters
from .derivations import Derivations
from .optimizers import TensorFlowOptimizers
from .rates import Rates
from .session_plans import Plan, is_source, plan_of
from .skipping import SessionSkips
from .variables import TrackedWeight, Variables

_QUEUE_ORDER = "order of queues"
_FEEDS_OF_A_MODEL = {"x": "_feed_inputs", "y": "_feed_targets", "sample_weight": "_feed_sample_weights"}


class Sessions:
    def __init__(
        self,
        steps: Steps,
        variables: Variables,
        draws: Draws,
        derivations: Derivations,
        optimizers: TensorFlowOptimizers,
        models: Models,
        rates: Rates,
    ) -> None:
        self._steps = steps
        self._variables = variables
        self._draws = draws
        self._derivations = derivations
        self._optimizers = optimizers
        self._models = models
        self._rates = rates
        self._skips = SessionSkips(variables, rates)
        self._model_of: dict[Hashable, Model] = {}  # each call that may be skipped
        self.last: Session = None  # that took a step
        self.has_racy_evaluations = False  # on rows from a queue, which chance has chosen
        self.counters = Counters(variables)
        self._unoptimized: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self) -> None:
        base = internal("client.session").BaseSession
        wrap(base, "__init__", self._init)
        wrap(base, "_do_run", self._do_run)
        wrap(base, "close", self._close)
        wrap(base, "_make_callable_from_options", _callable_from_options)
        wrap(base, "make_callable", _callable)

    def queue_order(self) -> Order | None:
        """If the last step's graph takes its rows from queues in an order that chance decides."""
        return self.last and graph_store(self.last.graph).get(_QUEUE_ORDER)

    def _init(
        self, original: Function, session: Session, target: str = "", graph: Graph = None, config: Proto = None
    ) -> None:
        """The optimizer of graphs may run an iterator whose outputs are fed, which loses a batch."""
        ops = (graph or tf.compat.v1.get_default_graph()).get_operations()
        if not ops or any(map(is_source, ops)):
            given, config = config or internal("eager.context").context().config, tf.compat.v1.ConfigProto()
            config.CopyFrom(given)
            config.graph_options.rewrite_options.disable_meta_optimizer = True
            self._unoptimized.add(session)
        original(session, target, graph, config)

    def _close(self, original: Function, session: Session) -> None:
        self._skips.flush()
        if any(each.session is session for each in self._variables.all.values()):
            self._steps.end(has_crashed=False)
        original(session)

    def _do_run(
        self,
        original: Function,
        session: Session,
        handle: Tensor,
        targets: Tensors,
        fetches: Tensors,
        feed: Any,
        *rest: Any,
    ) -> Any:
        def run(targets: Tensors, fetches: Tensors, feed: Any) -> Any:
            self._skips.flush()
            details = (None, None) if self._steps.paused else rest  # only one run may fill in the metadata
            return original(session, handle, targets, fetches, feed, *details)

        if handle is not None or self._steps.is_off or background.is_a_librarys_thread():
            return run(targets, fetches, feed)
        plan = plan_of(session.graph, targets, fetches, list(map(_tensor_of, feed)))
        step = self._steps.awaits_update() if plan.updates and plan.optimizers and not plan.calls else None
        if step is not None:
            step.optimizers = [self._optimizers.stepping(each, session) for each in plan.optimizers]
            step.applied = set(step.gradients)
            return run(targets, fetches, feed)
        if plan.computes or plan.is_step:
            self._steps.settle()
        self._draws.next_call()
        if plan.dequeues and _QUEUE_ORDER not in graph_store(session.graph):
            graph_store(session.graph)[_QUEUE_ORDER] = _order_of_queues(session.graph)
        if plan.is_step:
            if plan.sources and session in self._unoptimized:
                batch = original(session, None, [], plan.sources, feed, None, None)
                feed = {**feed, **dict(zip(map(_key_for, plan.sources), batch))}
                plan = plan._replace(takes_batches=False)
            with self._steps.lock:
                return self._step_or_skip(session, plan, functools.partial(run, targets), fetches, feed)
        if plan.written and not plan.computes:
            self._steps.pace.notice(id(plan))
        written = list(filter(None, map(self._variables.by_handle, plan.written)))
        restored = [each for each in written if _is_warm_started(each.variable)]
        written = [each for each in written if each not in restored]
        initialized = [each.weight for each in written if _is_initialized(each, plan, feed)]
        self._draws.is_initializing = bool(initialized)
        try:
            results = run(targets, fetches, feed)
        finally:
            self._draws.is_initializing = False
        for each in written:
            each.session = session
        self._steps.take_in(initialized, is_initial=bool(initialized))
        for each in restored:
            each.session = session
        self._steps.take_in(is_initial=False)  # as any load is, it is compared and not replaced
        if not plan.computes or not plan.results or callers.is_called_by_a_model():
            return results
        again = None if plan.written or plan.takes_batches else functools.partial(run, targets, fetches, feed)
        return self._evaluated(RUN, plan, fetches, feed, results, again)

    def _evaluated(
        self, kind: str, plan: Plan, fetches: Tensors, feed: Any, results: Any, again: Callable[[], Any] | None = None
    ) -> Any:
        """Returns the results for the program."""

        def named(results: Any) -> dict[str, ndarray]:
            return {fetches[at].name: np.asarray(results[at]) for at in plan.results}

        if kind == RUN and not any(map(_is_data, feed.values())) and graph_store(fetches[0].graph).get(_QUEUE_ORDER):
            self.has_racy_evaluations |= plan.takes_batches
            if self.has_racy_evaluations:  # it may read the totals of earlier ones
                return results
        inputs = sums_of_squares(feed.values()) if kind == RUN else []
        old = self._steps.evaluated(kind, named(results), inputs, again and (lambda: named(again())))
        return [old[each.name][()] if each.name in old else own for each, own in zip(fetches, results)] + list(
            results[len(fetches) :]
        )

    def _step_or_skip(
        self, session: Session, plan: Plan, run: Callable[[Any, Any], Any], fetches: Tensors, feed: Any
    ) -> Any:
        self.last = session
        if not self._steps.shortens or not plan.updates:
            return self._step(session, plan, run, fetches, feed)
        # Results of another shape would not fit the batch.
        axes = slice(1 if all(each.shape.rank == 0 for each in fetches) else None)
        call = id(plan.ops), *(np.shape(each)[axes] for each in feed.values())
        if self._steps.skips(call, is_possible=self._skips.knows(call) and not plan.takes_batches):
            _, keys = _named(feed, self._model_of[call], has_settings=True)
            data = [(name.split()[0], np.asarray(feed[key])) for name, key in keys.items()]
            data += self._skips.settings(session, plan)
            self._steps.leave_out(call, data, functools.partial(self._skips.advance, call, session))
            return self._skips.results(call)
        self._model_of[call] = callers.running_model()
        self._rates.note(plan, session)
        counts = self._skips.counts(session, plan)
        results = self._step(session, plan, run, fetches, feed)
        self._skips.learn(call, session, counts, results)
        return results

    def _step(self, session: Session, plan: Plan, run: Callable[[Any, Any], Any], fetches: Tensors, feed: Any) -> Any:
        model = callers.running_model()
        kind, keys = _named(feed, model)
        data = self._steps.fed({name: feed[key] for name, key in keys.items()}, kind)
        step = self._steps.current
        assert step is not None
        feed = {**self._states(plan, step.before), **feed, **{key: data[name] for name, key in keys.items()}}
        counts, uncounted = self.counters.watched(plan, session)
        feed.update({_key_for(session.graph.get_tensor_by_name(name)): count for name, count in counts.items()})
        watched = [tensor for call in plan.calls for tensor in call.fetched]
        numbers = [at for at, each in enumerate(fetches) if each.dtype.is_floating]

        def take() -> list[Any]:
            results = run([*fetches, *watched, *uncounted], {**self._uncontested(plan), **feed})
            arrays = iter(results[len(fetches) :])
            for call in plan.calls:
                self._derivations.report(call, [next(arrays) for _ in call.fetched])
            self.counters.learn(uncounted, list(arrays))
            if self._steps.current is not None and not plan.updates:
                self._steps.current.returned = [np.asarray(results[at]) for at in numbers]
            return list(results[: len(fetches)])

        step.optimizers = [self._optimizers.stepping(each, session) for each in plan.optimizers]
        results = take()
        held = [self._variables.every[id(each)] for each in plan.held if id(each) in self._variables.every]
        repeat = Repeat(take, lambda: self._variables.restored(session, held if plan.updates else []))
        step.repeat = None if plan.takes_batches else repeat
        if model is not None:
            batch = tuple(_group(data, name) for name in _FEEDS_OF_A_MODEL)
            self._models.stepping(model, step, batch if kind == BATCH else None)
        if plan.updates:
            step.applied = set(step.gradients)
            return results if model is not None else self._evaluated(METRICS, plan, fetches, feed, results)
        for at, value in zip(numbers, self._steps.returning([np.asarray(results[at]) for at in numbers])):
            results[at] = value if value.ndim else value[()]
        return results

    def _uncontested(self, plan: Plan) -> dict[Any, ndarray]:
        """A feed of the weights as they are now, so that no gradient reads what another update of this run writes."""
        reads = {self._variables.key_by_handle(handle): its_reads for handle, its_reads in plan.contested}
        values = self._variables.read(filter(None, reads))
        return {
            _key_for(read): value.astype(read.dtype.as_numpy_dtype, copy=False)
            for key, value in values.items()
            for read in reads[key]
        }

    def _states(self, plan: Plan, values: dict[str, ndarray]) -> dict[Any, ndarray]:
        """A feed for the layers' states that are reference variables. The gradients would race with their update."""
        written = filter(None, map(self._variables.by_handle, plan.written))
        states = [each for each in written if getattr(each.owner and each.owner.layer, "stateful", False)]
        return {
            _key_for(each.variable._snapshot): values[each.weight.key]
            for each in states
            if hasattr(each.variable, "_snapshot") and not each.weight.is_tracked
        }


def _order_of_queues(graph: Graph) -> Order | None:
    shuffles = any("RandomShuffle" in op.type for op in graph.get_operations())
    runners = graph.get_collection(tf.compat.v1.GraphKeys.QUEUE_RUNNERS)
    has_threads = any(len(runner.enqueue_ops) > 1 for runner in runners) or bool(background.started)
    return Order(QUEUE, reshuffles=shuffles) if shuffles or has_threads else None


def _is_initialized(tracked: TrackedWeight, plan: Plan, feed: Any) -> bool:
    """`Variable.load` runs the initializer too, and feeds it."""
    op = tracked.variable.initializer
    is_fed = op in plan.ops and any(_tensor_of(key) is each for key in feed for each in op.inputs)
    return op in plan.ops and not (is_fed and tracked.session is not None)


def _is_warm_started(variable: Variable) -> bool:
    """Whether `init_from_checkpoint` has replaced its initializer."""
    return getattr(getattr(getattr(variable, "_initial_value", None), "op", None), "type", "") == "RestoreV2"


def _tensor_of(key: Any) -> Any:
    return key.deref() if hasattr(key, "deref") else key


def _key_for(tensor: Tensor) -> Any:
    return tensor.ref() if hasattr(tensor, "ref") else tensor


def _named(feed: dict[Any, Any], model: Model, has_settings: bool = False) -> tuple[str, dict[str, Any]]:
    """The kind of data, and its keys in the feed by name."""
    keys = {
        id(_tensor_of(key)): key
        for key, value in feed.items()
        if _is_data(np.atleast_1d(value) if has_settings else value)
    }
    inputs = getattr(model, "_feed_inputs", None)
    if not inputs or any(id(each) not in keys for each in inputs):
        return FEED, {_tensor_of(key).name: key for key in keys.values()}
    return BATCH, {
        f"{name} {at}": keys[id(each)]
        for name, attribute in _FEEDS_OF_A_MODEL.items()
        for at, each in enumerate(getattr(model, attribute, None) or ())
        if id(each) in keys
    }


def _is_data(value: Any) -> bool:
    """A single number is a setting, such as a rate or the learning phase."""
    return isinstance(value, ndarray) and value.ndim > 0 and value.dtype.kind in "fiub"


def _group(data: dict[str, ndarray], name: str) -> Any:
    arrays = [value for key, value in data.items() if key.startswith(name + " ")]
    if name == "sample_weight" and all((each == 1).all() for each in arrays):
        return None
    return arrays[0] if len(arrays) == 1 else arrays or None


def _callable(
    original: Function, session: Session, fetches: Tensors, feed_list: Tensors = None, accept_options: bool = False
) -> Any:
    """TensorFlow's own callables go round `_do_run`."""
    return lambda *values, **options: session.run(fetches, dict(zip(feed_list or (), values)), **options)


def _callable_from_options(original: Function, session: Session, options: Proto) -> Any:
    find = session.graph.as_graph_element
    fed, fetches = list(map(find, options.feed)), list(map(find, options.fetch))
    if any(isinstance(each, tf.Operation) and not each.outputs for each in fetches):
        return original(session, options)  # which refuses it, as it does in the program's own run
    fetches = [each.outputs[0] if isinstance(each, tf.Operation) else each for each in fetches]
    targets = [getattr(each, "op", each) for each in map(find, options.target)]
    origins = [find(each.from_tensor) for each in options.tensor_connection]
    fed += [find(each.to_tensor) for each in options.tensor_connection]

    def call(*values: Any, run_metadata: Proto = None) -> Any:
        arrays = [*values, *(session.run(origins) if origins else ())]
        feed = {_key_for(each): np.asarray(value, _dtype_of(each)) for each, value in zip(fed, arrays)}
        return session._do_run(None, targets, fetches, feed, None, run_metadata)

    return call


def _dtype_of(tensor: Tensor) -> Any:
    return None if tensor.dtype == tf.resource else tensor.dtype.as_numpy_dtype
