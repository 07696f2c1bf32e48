"""Runs the tests marked `both_modes` in a second pytest for each mode, since a process has one mode for good."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
from typing import IO, Any, NoReturn

import pytest
from _pytest.reports import TestReport
from _pytest.runner import CallInfo, runtestprotocol

from .._keras.process import set_mode
from .._tensorflow.core import process_mode
from . import by_version, summary

MODES = ("eager", "graph")
PARAMETER = "_gradient_mode"
_START = "import sys, json; sys.path[:] = json.loads(sys.argv[1]); from legacy_grads._pytest.modes import main; main()"
_LOG_TAIL_CHARACTERS = 3000
_child: _InChild | None = None


def plugin_for_this_process() -> object:
    return _child or _InParent()


def _mode_of(item: Any) -> str | None:
    return getattr(item, "callspec", None) and item.callspec.params.get(PARAMETER)


class _InParent:
    def __init__(self) -> None:
        self._children: dict[tuple[str, str], _Child] = {}  # by file and mode

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool | None:
        mode = _mode_of(item)
        if mode is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = self._reports(item, mode)
        # The test before may have left fixtures standing for this one.
        left = CallInfo.from_call(lambda: by_version.tear_down(item.session, nextitem), "teardown")
        if left.excinfo is not None:
            reports[-1] = TestReport.from_item_and_call(item, left)
        for report in reports:
            report.user_properties.append((summary.MODE, mode))
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_runtest_setup(self, item: Any) -> None:
        if item.get_closest_marker("both_modes"):
            pytest.fail("both_modes cannot run a unittest.TestCase. Make this a plain pytest test.", pytrace=False)

    def _reports(self, item: Any, mode: str) -> list[Any]:
        key = str(by_version.file_of(item)), mode
        self._close(keep=key[0])
        if key not in self._children:
            self._children[key] = _Child(item.config, *key)
        found = self._children[key].run(_address_of(item))
        if found is not None:
            reports = [
                item.config.hook.pytest_report_from_serializable(config=item.config, data=each) for each in found
            ]
            for report in reports:  # JSON has no tuples, and xdist may have given the test another id
                report.nodeid, report.location = item.nodeid, item.location
                report.longrepr = tuple(report.longrepr) if isinstance(report.longrepr, list) else report.longrepr
                report.user_properties = list(map(tuple, report.user_properties))
            return reports
        failure = (
            f"The process for {mode} mode ended without a result. Its log ends:\n{self._children.pop(key).close()}"
        )
        phases: list[Any] = [("passed", None, "setup"), ("failed", failure, "call"), ("passed", None, "teardown")]
        return [TestReport(item.nodeid, item.location, dict.fromkeys(item.keywords, 1), *phase) for phase in phases]

    def _close(self, keep: str | None = None) -> None:
        for key in [key for key in self._children if key[0] != keep]:
            self._children.pop(key).close()

    def pytest_unconfigure(self) -> None:
        self._close()


def _address_of(item: Any) -> str:
    """Tells a file's tests apart."""
    return "::".join([*(node.name for node in item.listchain() if isinstance(node, pytest.Class)), item.name])


class _Child:
    """A pytest that has collected one file in one mode, and runs its tests as they are asked for."""

    def __init__(self, config: Any, file: str, mode: str) -> None:
        self._folder = tempfile.mkdtemp(prefix="legacy-grads-")
        self._log = open(os.path.join(self._folder, "log"), "w+", errors="replace")  # noqa: SIM115
        arguments = [*map(str, config.invocation_params.args), f"--rootdir={by_version.root_of(config)}"]
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, json.dumps(sys.path), mode, file, self._folder, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=config.invocation_params.dir,
            text=True,
        )

    def run(self, address: str) -> list[Any] | None:
        assert self._process.stdin is not None and self._process.stdout is not None
        try:
            print(json.dumps(address), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            return None

    def close(self) -> str:
        """Lets it tear its fixtures down. Returns the end of its log."""
        try:
            self._process.communicate(json.dumps(None) + "\n", timeout=60)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
        with self._log:
            self._log.seek(0)
            tail = self._log.read()[-_LOG_TAIL_CHARACTERS:]
        shutil.rmtree(self._folder, ignore_errors=True)
        return tail


def main() -> NoReturn:
    global _child
    mode, file, folder, *arguments = sys.argv[2:]
    _child = _InChild(os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w"))
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    set_mode(mode)
    sys.exit(pytest.main(arguments, plugins=[_Options(file, folder)]))


class _Options:
    """The parent's options hold, but for those that spread the run, stop for a person or write its results."""

    def __init__(self, file: str, folder: str) -> None:
        self._file = file
        self._folder = folder

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        config.args[:] = [self._file]
        vars(config.option).update(dict.fromkeys(("numprocesses", "xmlpath", "htmlpath", "report_log")))
        vars(config.option).update(dict.fromkeys(("usepdb", "trace", "lf", "stepwise", "pyargs", "cacheclear"), False))
        vars(config.option).update(dist="no", tx=[], distload=False, basetemp=os.path.join(self._folder, "tmp"))
        yield


class _InChild:
    def __init__(self, requests: IO[str], replies: IO[str]) -> None:
        self._asked: queue.Queue[str | None] = queue.Queue()
        self._replies = replies
        threading.Thread(target=self._listen, args=(requests,), daemon=True).start()

    def _listen(self, requests: IO[str]) -> None:
        """A parent that dies says no goodbye, and takes this process with it."""
        for line in requests:
            self._asked.put(json.loads(line))
            if json.loads(line) is None:
                return
        os._exit(1)

    def pytest_runtest_setup(self, item: Any) -> None:
        if process_mode() != _mode_of(item):
            pytest.fail(
                f"This is the run for {_mode_of(item)} mode, but the tests' code switched to {process_mode()} mode. "
                "Leave the mode to both_modes.",
                pytrace=False,
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> NoReturn:
        items, config = {_address_of(item): item for item in session.items}, session.config
        for address in iter(self._asked.get, None):
            if address not in items:
                pytest.exit(f"{address} was not collected in this mode", 2)
            # With its parent as the next item, the fixtures of the class, module and session stay.
            reports = runtestprotocol(items[address], log=False, nextitem=items[address].parent)
            found = [config.hook.pytest_report_to_serializable(config=config, report=each) for each in reports]
            print(json.dumps(found, default=str), file=self._replies, flush=True)
        with contextlib.suppress(Exception):  # the results are in, and no test is left to carry an error
            by_version.tear_down(session, None)
        os._exit(0)  # before other plugins write this run's results over the parent's
