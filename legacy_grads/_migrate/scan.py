"""Lists what the rules find in files, without changing them."""

from __future__ import annotations

import gc
import itertools
from pathlib import Path
from typing import NamedTuple, Sequence

from .findings import Rule, Severity
from .layout import File, companions, groups_of
from .located import LocatedFinding
from .processes import mapper_for
from .reading import Reading, placed


class Scan(NamedTuple):
    findings: list[LocatedFinding]
    unverified: list[LocatedFinding]  # of the programs that are known to be old; they are no faults


def scan(paths: Sequence[Path], era: str | None) -> Scan:
    by_path: dict[Path, list[LocatedFinding]] = {}
    with mapper_for(paths) as mapper:
        for part in mapper(_scan_group, groups_of(paths, mapper), itertools.repeat(era)):
            by_path.update(part)
        gc.freeze()  # the process is about to end, which frees the last tree sooner than the collector does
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
