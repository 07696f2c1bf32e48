"""Runs programs of the NumPy framework as the sides of a comparison, each in a thread in place of a worker."""

import contextlib
import queue
import threading

from legacy_grads._compare.lockstep import compare_training
from legacy_grads._compare.options import Options
from legacy_grads._compare.records.steps import Remarks, Setup
from legacy_grads._compare.stored import recording
from legacy_grads._values import codec
from legacy_grads._watch.follower import Follower
from legacy_grads._watch.leader import Leader

from .arrays import NumpyWatcher

STEPS = 4


class Stopped(BaseException):
    pass


class ThreadRun:
    has_ended = True  # once there is no next step

    def __init__(self, program, setup, names):
        self._watcher = watcher = NumpyWatcher()
        self._told, self._answers = queue.Queue(), queue.Queue()
        self._role = (Follower if setup.follows else Leader)(watcher, self._tell, setup)
        watcher.steps.role = self._role
        if setup.follows:
            self._role.begin(names, is_spec=False)
        self._has_begun = False
        self._thread = threading.Thread(target=self._run, args=[program], daemon=True)
        self._thread.start()

    def _run(self, program):
        try:
            program(self._watcher)
            self._watcher.steps.conclude()
            self._told.put(None)
        except BaseException as error:
            self._told.put(error)

    def _tell(self, result):
        self._told.put(codec.from_bytes(codec.to_bytes(result)))
        answer = self._answers.get()
        if answer is Stopped:
            raise Stopped
        return answer

    def _heard(self):
        self._has_begun, told = True, self._told.get(timeout=60)
        if isinstance(told, BaseException):
            raise told
        return told

    def next_step(self):
        if self._has_begun:
            self._answers.put(None)
        return self._heard()

    def follow(self, step):
        if not self._has_begun:
            self._heard()
        self._answers.put(step)
        return self._heard()

    def take_plan(self, plan):
        self._role.take_plan(plan)

    def measures(self, step):
        return []

    def keep_model(self, number):
        pass

    def as_old_model(self, number, entries_per_tensor=None):
        return None

    as_new_model = as_old_model

    def remarks(self):
        return self._role.remarks(Remarks("NumPy", [], [], []))

    def close(self):
        self._answers.put(Stopped)
        self._thread.join()


class ThreadLauncher:
    data = None

    def __init__(self, old, new, options):
        self.options, self.notes, self.is_recorded = options, [], isinstance(old, recording.Recording)
        self.runs_of_the_new_side = 0
        self._old, self._new = old, new

    def _running(self, program, names=None, **role):
        return contextlib.closing(ThreadRun(program, Setup(None, None, None, None, **role), names or {}))

    @contextlib.contextmanager
    def both_sides(self, plan):
        self.runs_of_the_new_side += 1
        old = self._old.rewound() if self.is_recorded else self._running(self._old, follows=False)
        with old as old, self._running(self._new, self.options.names, follows=True, plan=plan) as new:
            yield old, new

    @contextlib.contextmanager
    def old_side(self, nudges=(), thins=False):
        with contextlib.ExitStack() as stack:
            old = stack.enter_context(self._running(self._old, follows=False, thins=thins))
            yield old, [stack.enter_context(self._running(self._old, follows=True, nudge=nudge)) for nudge in nudges]

    def traced_operations(self, step, plan):
        return [], []


def parity(old, new, steps=STEPS, **options):
    return compare_training(ThreadLauncher(old, new, Options(**options)), steps, "a program")


def record(old, path, steps=STEPS):
    recording.write(ThreadLauncher(old, None, Options()), steps, path, "old.py", [], None)
    return recording.Recording(path)
