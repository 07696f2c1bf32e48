"""Lists what the rules find in files, without changing them."""

from __future__ import annotations

import gc
import itertools
import os
import signal
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Callable, Iterable, NamedTuple, Sequence

from .findings import Rule, Severity
from .layout import File, companions, groups_of
from .located import LocatedFinding
from .reading import Reading, collector_paused, placed

_BYTES_WORTH_PROCESSES, _MOST_PROCESSES = 200_000, 8


class Scan(NamedTuple):
    findings: list[LocatedFinding]
    unverified: list[LocatedFinding]  # of the programs that are known to be old; they are no faults


def scan(paths: Sequence[Path], era: str | None) -> Scan:
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(paths))
    if processes < 2 or sum(map(os.path.getsize, filter(os.path.isfile, paths))) < _BYTES_WORTH_PROCESSES:
        with collector_paused():
            found_here = _scan(paths, era, map)
            gc.freeze()  # the process is about to end, which frees the last tree sooner than the collector does
            return found_here
    with ProcessPoolExecutor(processes, initializer=_start_process) as pool:
        return _scan(paths, era, lambda *work: pool.map(*work, chunksize=1 + len(paths) // 200))


def _start_process() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or Ctrl-C prints a traceback for each process


def _scan(paths: Sequence[Path], era: str | None, mapper: Callable[..., Iterable[Any]]) -> Scan:
    by_path: dict[Path, list[LocatedFinding]] = {}
    for part in mapper(_scan_group, groups_of(paths, mapper), itertools.repeat(era)):
        by_path.update(part)
    found = Scan([], [])
    for each in (finding for path in paths for finding in by_path[path]):
        is_a_doubt = each.rule is Rule.UNVERIFIED and each.severity is Severity.UNKNOWN
        (found.unverified if is_a_doubt else found.findings).append(each)
    return found


def _scan_group(group: Sequence[File], era: str | None) -> dict[Path, list[LocatedFinding]]:
    gc.collect(0)  # the trees of the group before
    reading = Reading(group, era, {}, {file.path for file in group if file.is_given})
    found, near = reading.findings(reading.codes), companions(group)
    old = {path for path, findings in found.items() if any(map(_shows_age, findings))}
    listed = {path: [finding] for path, finding in reading.unreadable.items()}
    for path, findings in found.items():
        is_old, source = era is not None or not old.isdisjoint(near[path]), reading.sources[path]
        listed[path] = placed(source, source.code, [finding._replace(edits=()) for finding in findings if is_old])
    return listed


def _shows_age(finding: LocatedFinding) -> bool:
    return not finding.is_common and finding.rule is not Rule.UNVERIFIED
