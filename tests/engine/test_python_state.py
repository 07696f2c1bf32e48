"""`lg.gradients` follows all Python state, reuses what is unchanged, and lets no graph grow for nothing."""

import collections
import dataclasses
import functools
import itertools
import os
import time
import types

import numpy as np
import pytest

import legacy_grads as lg
from legacy_grads._engine import cache, programs, reach

from ..matrix.zoo import functional
from .models import X, Y, assert_close, by_hand, classifier, node_count

FACTOR = 1.0


@pytest.fixture
def builds(monkeypatch):
    """A list that grows whenever a program is built."""
    calls, real = [], programs.Programs._built
    monkeypatch.setattr(programs.Programs, "_built", lambda *arguments: calls.append(1) or real(*arguments))
    return calls


def places(monkeypatch):
    """For each place where a number can hide: a function that reads it, and one that sets it."""

    class Base:
        value = 1.0

    class Config(Base):
        def __init__(self):
            self.copied = Base.value

        @classmethod
        def get(cls):
            return cls.value

        def method(self):
            return FACTOR

        def unused(self):
            return time.time()

    class Slots:
        __slots__ = ("_value",)
        value = property(lambda self: self._value)

    @dataclasses.dataclass
    class Fields:
        value: float = 1.0

    def imported():
        from tests.engine import test_python_state

        return test_python_state.FACTOR

    def marked():
        return marked.value

    module, slots, fields, instance = types.ModuleType("settings"), Slots(), Fields(), Config()
    holder = types.SimpleNamespace(module=module)
    array, queue, nested, name = np.ones(3), collections.deque([1.0], 1), {"a": [{"b": 1.0}]}, "value"
    remembered = functools.lru_cache(None)(lambda: nested["a"][0]["b"])

    def on(owner, attribute="value"):
        return lambda value: setattr(owner, attribute, value)

    def set_global(value):
        monkeypatch.setitem(globals(), "FACTOR", value)

    def set_nested(value):
        nested["a"][0]["b"] = value
        remembered.cache_clear()

    return {
        "a base class": (lambda: Config.value, on(Base)),
        "a class, through an instance": (lambda: instance.get(), on(Base)),
        "a method": (lambda: instance.method(), set_global),
        "a method, by getattr": (lambda: getattr(instance, "meth" + name[:0] + "od")(), set_global),
        "a constructor": (lambda: Config().copied, on(Base)),
        "a module": (lambda: module.value, on(module)),
        "a module in an attribute": (lambda: holder.module.value, on(module)),
        "a module, by getattr": (lambda: getattr(module, name), on(module)),
        "a global": (lambda: FACTOR, set_global),
        "globals()": (lambda: globals()["FACTOR"], set_global),
        "an import": (imported, set_global),
        "a slot behind a property": (lambda: slots.value, on(slots, "_value")),
        "a dataclass": (lambda: dataclasses.asdict(fields)["value"], on(fields)),
        "a function's attribute": (marked, on(marked)),
        "an array": (lambda: float(array[1]), array.fill),
        "a deque": (lambda: queue[-1], queue.append),
        "nested containers": (lambda: nested["a"][0]["b"], set_nested),
        "a memo": (remembered, set_nested),
        "the environment": (lambda: float(os.getenv("FACTOR")), lambda value: monkeypatch.setenv("FACTOR", str(value))),
    }


def test_no_change_leaves_the_state_as_it_was(f, monkeypatch):
    unseen = set()
    for place, (read, write) in places(monkeypatch).items():
        states = []
        for value in (1.0, 1.0, 3.0):
            write(value)
            assert read() == value
            states.append(reach.state_of([read]))
        if states == [None] * 3:
            unseen.add(place)
        else:
            assert states[0] == states[1] != states[2], place
    assert unseen <= {"a method, by getattr", "globals()", "a dataclass", "a memo", "the environment"}
    counter, generator = itertools.count(), np.random.RandomState()
    for read in (lambda: time.time(), lambda: np.random.rand(), lambda: next(counter), lambda: generator.rand()):
        assert reach.state_of([read]) is None


@pytest.mark.slow
@pytest.mark.parametrize("place", ["a base class", "a module in an attribute", "globals()"])
def test_a_loss_a_function_and_a_layer_follow_what_they_read(f, place, monkeypatch):
    read, write = places(monkeypatch)[place]
    write(1.0)

    class Scale(f.layers.Layer):
        def call(self, inputs):
            return read() * inputs

    plain, scaled = (functional(f, (5,), [layer]) for layer in (f.layers.Activation("linear"), Scale()))
    has_own_graph = f.mode == "graph" and f.can_train  # there the layer is as it was built, as it is for fit
    for value in (1.0, 3.0, 1.0):
        write(value)
        found = lg.gradients(plain, X, X, loss=lambda y, out: read() * 6 * f.tf.reduce_sum(out, -1), wrt="inputs")
        assert_close(found, [np.full(X.shape, value)])
        assert_close(lg.gradients(plain, X, of=lambda out: read() * out, wrt="inputs"), [np.full(X.shape, value)])
        assert_close(lg.gradients(scaled, X, wrt="inputs"), [np.full(X.shape, 1.0 if has_own_graph else value)])


@pytest.mark.core
def test_a_regulariser_and_an_activation_are_followed(eager, builds):
    f = eager
    layer = f.layers.Dense(3, use_bias=False, kernel_regularizer=f.keras.regularizers.l2(0.5))
    model = functional(f, (5,), [layer])
    (kernel,) = f.values(model.weights)
    function = lg.gradient_function(model, loss="mse")
    for strength in (0.5, 0.5, 2.0):
        layer.kernel_regularizer.l2 = strength
        expected = [2 * X.T @ (X @ kernel - Y) / Y.size + 2 * strength * kernel]
        assert_close(lg.gradients(model, X, Y, loss="mse"), expected)
        assert_close(function(X, Y), expected)
    for slope in (0.1, 0.9):
        layer.activation = functools.partial(f.tf.nn.leaky_relu, alpha=slope)
        assert_close(lg.gradients(model, X), [X.T @ np.where(X @ kernel > 0, 1, slope)])


@pytest.mark.core
def test_user_code_is_reused_through_training_until_its_state_changes(eager, builds):
    f, tf = eager, eager.tf

    class Scale(f.layers.Layer):
        def __init__(self):
            super().__init__()
            self._factors = {"main": [float(np.random.randint(1, 2))]}

        def call(self, inputs):
            return inputs * self._factors["main"][0] + 0 * tf.random.normal(()) * np.pi

    class Net(f.keras.Model):
        def __init__(self):
            super().__init__()
            self.scale, self.head = Scale(), f.layers.Dense(3, activation=lambda t: tf.identity(t))

        def call(self, inputs):
            return self.head(self.scale(inputs))

    model = Net()
    model.compile(f.sgd(0.01), lambda y, out: f.K.epsilon() + tf.square(y - out))

    def check(factor):
        found = lg.gradients(model, X, wrt="inputs")
        assert_close(found, [np.tile(factor * f.values(model.weights)[0].sum(1), (6, 1))])

    model.fit(X, Y, verbose=0)
    check(1)
    model.fit(X, Y, verbose=0, validation_data=(X, Y))
    model.predict(X, verbose=0)
    model(tf.constant(X, tf.float32))
    check(1)
    assert len(builds) == 1
    model.scale._factors["main"][0] = 3.0
    check(3)


@pytest.mark.core
def test_a_gradient_function_follows_the_state_that_can_be_seen(f, builds):
    class Config:
        factor = 1.0

    model = functional(f, (5,), [f.layers.Activation("linear")])
    function = lg.gradient_function(model, of=lambda out: out * Config.factor, wrt="inputs")
    for factor in (1.0, 1.0, 3.0, 3.0):
        Config.factor = factor
        assert (function(X)["input"] == factor).all()
    assert len(builds) == 2


@pytest.mark.slow
def test_a_gradient_function_is_built_once_where_some_state_is_hidden(f, builds):
    class Config:
        factor = 1.0

    def of(out):
        return out * Config.factor * min(time.time(), 1.0)

    model = functional(f, (5,), [f.layers.Activation("linear")])
    first = lg.gradient_function(model, of=of, wrt="inputs")
    assert (first(X)["input"] == 1).all()
    Config.factor = 3.0
    assert (first(X)["input"] == 1).all() and len(builds) == 1
    assert (lg.gradient_function(model, of=of, wrt="inputs")(X)["input"] == 3).all()
    assert (lg.gradients(model, X, of=of, wrt="inputs")["input"] == 3).all()


@pytest.mark.slow
def test_a_graph_grows_only_when_the_ops_change(f):
    if f.mode != "graph":
        pytest.skip("needs graph mode")
    tf, settings = f.tf, types.SimpleNamespace(step=0, slope=1.0)

    def steep(tensor):
        @tf.custom_gradient
        def identity(value):
            return tf.identity(value), lambda upstream: settings.slope * upstream

        return identity(tensor) * min(time.time(), 1.0)

    def in_session(fn):
        with tf.compat.v1.Session():
            return lg.from_function(fn, constant)

    def loss(y, out):
        value = 6 * tf.reduce_sum(steep(out), -1)
        return tf.cond(tf.size(y) > 0, lambda: value, lambda: 2 * value)

    model, constant = functional(f, (5,), [f.layers.Lambda(lambda t: t + 0 * time.time())]), tf.constant(X)
    inside = functional(f, (5,), [f.layers.Activation(steep)])
    calls = [
        lambda: lg.gradients(inside, X, wrt="inputs"),
        lambda: lg.gradients(model, X, of=steep, wrt="inputs"),
        lambda: lg.gradients(model, X, X, loss=loss, wrt="inputs"),
        lambda: lg.gradients(model, X, of=steep, wrt="inputs", backend="tape"),
        lambda: in_session(lambda: steep(constant)),
    ]
    for call in calls:
        sizes = []
        for settings.step, settings.slope in enumerate((1.0, 3.0, 3.0, 1.0)):
            assert_close(call(), [np.full(X.shape, settings.slope)])
            sizes.append(node_count(f))
        assert sizes[0] < sizes[1] == sizes[2] == sizes[3]
    items = iter([2.0, 5.0])
    for expected in (2.0, 5.0):
        assert_close(in_session(lambda: next(items) * constant), [np.full(X.shape, expected)])


@pytest.mark.core
def test_an_equal_loss_object_is_not_traced_again(f, builds):
    if f.is_keras224:
        pytest.skip("Keras 2.2.4 has no loss objects")

    class Scaled(f.keras.losses.Loss):
        def __init__(self, factor):
            super().__init__()
            self.factor = factor

        def call(self, y, out):
            return -self.factor * f.tf.reduce_sum(y * f.tf.math.log(out), -1)

    model = classifier(f, None)
    expected = by_hand(f, model)
    for _ in range(3):
        assert_close(lg.gradients(model, X, Y, loss=f.keras.losses.CategoricalCrossentropy()), expected)
        assert_close(lg.gradients(model, X, Y, loss=Scaled(1.0)), expected)
    assert len(builds) == 2
    assert_close(lg.gradients(model, X, Y, loss=Scaled(2.0)), {key: 2 * each for key, each in expected.items()})


@pytest.mark.core
def test_a_py_func_is_not_shared_with_an_equal_object(f, builds):
    tf = f.tf

    class Scale:
        early = 1.0

        def __init__(self):
            self.late = 1.0

        def __call__(self, out):
            early = Scale.early
            return out * tf.reshape(tf.numpy_function(lambda: np.float32(early * self.late), [], tf.float32), ())

    def slope(of):
        return lg.gradients(model, X, of=of, wrt="inputs")["input"].mean()

    model, first = functional(f, (5,), [f.layers.Activation("linear")]), Scale()
    assert slope(first) == slope(first) == 1 and len(builds) == 1
    first.late = 2.0
    assert (slope(first), slope(Scale())) == (2, 1)
    Scale.early = 3.0
    assert slope(first) == 6


def test_keys_stay_apart_after_their_objects_die():
    class Thing:
        pass

    kept = cache.RecentlyUsed(4)
    keys = [reach.ByIdentity(Thing()) for _ in range(50)]
    assert len(set(map(hash, keys))) < 50  # ids were used again
    for at, key in enumerate(keys):
        assert kept.get(key) is None
        kept.put(key, at + 1)
    assert [kept.get(key) for key in keys[-5:]] == [None, 47, 48, 49, 50]
