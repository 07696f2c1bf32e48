import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest

import legacy_grads as lg

from ..conftest import ROOT
from .conftest import python_of, side, spec

pytestmark = pytest.mark.slow

X, Y = np.array([[1.0, 2.0], [0.0, 1.0]]), np.array([0.0, 2.0])
BY_HAND = [[3.0], [5.0]]  # of the mean squared error, at weights of one


@pytest.fixture(scope="module")
def connection():
    with lg.connect(spec("served:linear"), side("tf1.15")) as found:
        yield found


@pytest.fixture
def old(connection):
    connection.set_weights([np.ones((2, 1))])
    return connection


def test_gradients_from_tf1(old):
    found = old.gradients(X, Y)
    assert found == {"score/kernel": BY_HAND} and found.target == 5
    assert (found.runtime.tensorflow, found.runtime.keras, found.backend) == ("1.15.5", "2.2.4", "graph")


def test_arguments_hold_for_one_call(old):
    assert old.gradients(X, Y, sample_weight=[2.0, 1.0], wrt=["weights", lg.inputs()]) == {
        "score/kernel": [[6], [11]],
        "features": [[6, 6], [-1, -1]],
    }
    assert old.gradients(X, [0, 1], class_weight={0: 2.0, 1: 1.0}, batch_size=1, training=True)["score/kernel"][0] == 6
    assert old.gradients(X, of=lg.output([0, 0]), wrt=lg.layers("score")) == {"score/output": [[1], [1]]}
    assert old.gradients(X, Y, per_example=True) == {"score/kernel": [[[6], [12]], [[0], [-2]]]}
    assert old.gradients(X, Y, jit_compile=True) == {"score/kernel": BY_HAND}
    assert old.gradients(X, Y, loss="mae") == {"score/kernel": [[0.5], [0.5]]}
    assert old.gradients(X, Y) == {"score/kernel": BY_HAND}


def test_every_kind_of_data(old):
    def endless():
        while True:
            yield from zip(X[:, None], Y[:, None])

    class Batches:
        on_epoch_end = None

        def __len__(self):
            return 2

        def __getitem__(self, at):
            return X[at : at + 1], Y[at : at + 1]

    for arguments in (
        {"x": X.tolist(), "y": Y.tolist()},
        {"x": {"features": np.asfortranarray(X)}, "y": {"score": Y}},
        {"x": pd.DataFrame({"a": [True, False], "b": [2, 1]}), "y": pd.Series(Y)},
        {"x": endless(), "steps": 2},
        {"x": Batches()},
    ):
        assert old.gradients(**arguments) == {"score/kernel": BY_HAND}
    with pytest.raises(lg.Error, match="endless"):
        old.gradients(itertools.cycle([(X, Y)]))


def test_an_error_leaves_the_connection_usable(old):
    def failing():
        yield X, Y
        yield {}["the user's own"]

    for arguments, kind, message in (
        ({"x": failing()}, KeyError, "the user's own"),
        ({"x": iter([(X, Y), (X[:, :1], Y)])}, lg.errors.DataError, "takes shape"),
        ({"x": X, "of": lambda output: output}, lg.errors.RequestError, "cannot be sent"),
        ({"x": X, "wrt": lg.weights("scroe")}, lg.errors.RequestError, "Did you mean"),
        ({"x": X, "traning": True}, lg.errors.RequestError, "Did you mean 'training'"),
    ):
        with pytest.raises(kind, match=message):
            old.gradients(**arguments)
        assert old.gradients(X, Y) == {"score/kernel": BY_HAND}


def test_warnings_reach_the_caller(old):
    with pytest.warns(lg.GradientWarning, match="mean, weighted by rows|ended after"):
        old.gradients(iter([(X, Y)]), steps=2)


def test_weights_are_read_and_set(old):
    old.set_weights({"score/kernel": [[2.0], [0.0]]})
    assert old.weight_names == ["score/kernel"] and old.get_weights()[0].tolist() == [[2], [0]]
    assert old.gradients(X, Y) == {"score/kernel": [[2], [2]]}
    for wrong, message in (([np.ones(2)], "has shape"), ([], "has 1 weights"), ({"score/kernal": 1}, "Did you mean")):
        with pytest.raises(lg.Error, match=message):
            old.set_weights(wrong)


def test_threads_share_a_connection(old):
    found = {}
    threads = [threading.Thread(target=lambda k=k: found.update({k: old.gradients(k * X)})) for k in range(1, 9)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert found == {k: {"score/kernel": [[k], [3 * k]]} for k in range(1, 9)}


@pytest.mark.thorough
def test_a_gibibyte():
    x = np.ones((2**16, 2**12), "float32")
    x[-1, -1] = 5
    with lg.connect(spec("served:wide"), side("tf1.15")) as old:
        found = old.gradients(x)["score/kernel"]
    assert x.nbytes == 2**30 and found[0, 0] == 2**16 and found[-1, 0] == 2**16 + 4


def test_a_command_that_passes_through_a_shell_on_another_disk(tmp_path, monkeypatch):
    """As ssh does: it prints a banner, joins its arguments for a shell, and starts in another folder."""
    remote = tmp_path / "remote"
    remote.write_text('#!/bin/sh\necho Welcome\ncd /\nexec sh -c "$*"\n')
    remote.chmod(0o755)
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with lg.connect("tests/across/specs/served.py:two_columns", command=[remote, python_of("tf1.15")]) as old:
        found = old.gradients(pd.DataFrame({"height": [3.0], "width": [2.0]}), wrt="inputs")
        assert len(list(tmp_path.glob("legacy-grads-*/*/*/served.py"))) == 1
    assert found == {"width": [[3]], "height": [[2]]}
    assert not list(tmp_path.glob("legacy-grads-*"))


def test_a_python_by_path_sees_none_of_our_packages(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(np.__file__)))
    with lg.connect(spec("served:with_data"), python_of("tf1.15") + ",graph") as old:
        assert old.gradients() == {"score/kernel": [[4], [8]]}
        assert old.gradients(X) == {"score/kernel": [[1], [3]]}
    with pytest.raises(lg.Error, match="is closed"):
        old.gradients(X)


def test_a_crash_is_an_error_with_the_log():
    with pytest.raises(lg.errors.WorkerError, match=r"(?s)signal 11 \(SIGSEGV\).*ONEDNN_OPTS=0.*last words"):
        lg.connect(spec("served:crashing"), side("tf1.15"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": ["no-such-program"]}, "Cannot start 'no-such-program'"),
        ({"command": "sh -c 'echo no route >&2; exit 255'"}, "(?s)exited with status 255.*no route"),
        ({"command": "sh -c 'echo waiting >&2; exec sleep 60'", "timeout": 0.5}, "(?s)time limit of 0.5 .*waiting"),
        ({"side": "tf1.14"}, "Did you mean 'tf1.15'"),
        ({"side": "/no/such/python"}, "names no Python"),
        ({"side": "tf1.15,latest"}, "Keep one"),
        ({"timeout": 0}, "above 0"),
        ({"custom_objects": {"f": print}}, "Name the file"),
    ],
)
def test_a_side_that_cannot_start(options, message):
    with pytest.raises(lg.Error, match=message):
        lg.connect(spec("served:linear"), **options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")


@pytest.mark.parametrize("end", ["ctrl-c", "kill the caller", "kill the worker", "time limit"])
def test_nothing_outlives_a_worker_that_hangs_in_c(end, tmp_path):
    """The caller has forked, so a child of it could hold the worker's pipes."""
    program = f"""
import os, signal, threading, time
import legacy_grads as lg
from legacy_grads._worker import client
signal.signal(signal.SIGINT, signal.default_int_handler)
def meanwhile():
    while not os.listdir({str(tmp_path)!r}):
        time.sleep(0.05)
    if os.fork() == 0:
        os.close(2)
        os.read(0, 1)
        os._exit(0)
    os.mkdir({str(tmp_path / "forked")!r})
    if {end!r} == "time limit":  # set only now, so that a slow start cannot use it up
        next(iter(client._RUNNING))._timeout = 0.1
threading.Thread(target=meanwhile).start()
lg.connect({spec("served:hanging")!r}, {side("tf1.15")!r})
"""
    environment = {**os.environ, "NOTE_IDS_IN": str(tmp_path)}
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], env=environment, cwd=ROOT, **pipes) as caller:
        assert wait_for((tmp_path / "forked").exists)
        ids = list(map(int, next(tmp_path.glob("ids *")).name.split()[1:]))
        if end != "time limit":
            os.kill(
                ids[0] if end == "kill the worker" else caller.pid, signal.SIGINT if end == "ctrl-c" else signal.SIGKILL
            )
        caller.wait(60)
        assert wait_for(lambda: all(map(has_ended, ids)))
        message = caller.stderr.read()
    expected = {"ctrl-c": "KeyboardInterrupt", "kill the worker": "SIGKILL", "time limit": "time limit"}
    assert expected.get(end, "") in message and ("last words" in message) == (end in ("kill the worker", "time limit"))
