"""These tests start workers on other stacks. nox runs them in a Python that has no TensorFlow."""

import contextlib

import pytest

import legacy_grads as lg
from legacy_grads._proof import live, snapshots
from legacy_grads._values.side import python_in
from legacy_grads._watch.tensorflow.probes.service import ParityService
from legacy_grads._worker import environments
from legacy_grads._worker.client import Worker

from ..conftest import ROOT

SPECS = ROOT / "tests/across/specs"


def spec(name):
    file, _, function = name.partition(":")
    return f"{SPECS / file}.py:{function}"


def side(words):
    """The stack's name if it is built or is this Python; else the Python of its nox session."""
    stack, comma, rest = words.partition(",")
    if environments.built_version(stack) or environments.is_this_python(stack):
        return words
    folder = ROOT / ".nox" / stack.replace(".", "-")
    if not folder.exists():
        pytest.skip(f"needs the stack {stack}: legacy-grads stack create {stack}")
    return python_in(str(folder)) + comma + rest


def python_of(stack):
    found = side(stack)
    return environments.python_of(stack) if found == stack else found


class Pool:
    """Lends real workers again and again, since starting TensorFlow takes longer than most comparisons."""

    def __init__(self):
        self.idle = {}

    def worker(self, side, **options):
        pool = self

        class Lent(Worker):
            def __exit__(self, kind, *details):
                if kind is None and self.close.alive:
                    pool.idle.setdefault(side, []).append(self)
                else:
                    self.close()

        return self.idle[side].pop() if self.idle.get(side) else Lent(side, service=ParityService, **options)

    def close(self):
        for workers in self.idle.values():
            for worker in workers:
                worker.close()


@pytest.fixture(scope="session")
def pool():
    found = Pool()
    yield found
    found.close()


@pytest.fixture
def warm(pool, monkeypatch):
    for module in (live, snapshots):
        monkeypatch.setattr(module, "Pool", lambda: contextlib.nullcontext(pool))


@pytest.fixture
def parity(warm):
    def run(name, old="tf1.15", new="latest", **options):
        return lg.parity(
            spec(name) if ":" in str(name) and "/" not in str(name) else name, side(old), side(new), **options
        )

    return run


def cause_ids(report):
    return [cause.id for cause in report.causes]
