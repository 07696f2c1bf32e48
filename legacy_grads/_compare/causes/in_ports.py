"""The causes of a port's step. It finds out itself what shows in its gradients, and the rules add the rest."""

from __future__ import annotations

from collections import defaultdict
from typing import Collection, Iterator, NamedTuple, Sequence

from ..._changes import ports
from ..records.ports import Clue
from ..records.steps import LOSS, MOVES, UPDATE, Mismatch
from ..report.contents import Cause
from .port_statistics import clues_in_statistics, is_a_statistic
from .port_updates import clues_in_updates
from .rule import fix
from .step_evidence import StepEvidence


class PortCause(NamedTuple):
    cause: Cause
    line: str
    step: int
    updates: Collection[str]  # the old keys in whose updates it shows; none if it shows in the pass


def causes_in_port(seen: StepEvidence) -> list[PortCause]:
    moved = [row for row in seen.failing if row.phase in (UPDATE, MOVES) and row.key in seen.new.weights]
    partners = {seen.new.weights[row.key].key: row.key for row in moved}
    trained = tuple(key for key, old in partners.items() if not is_a_statistic(seen.new.weights[old]))
    clues = [
        *seen.new.facts.clues,
        *clues_in_statistics(seen, moved),
        *(clues_in_updates(seen, trained) if trained else ()),
    ]
    by_cause = defaultdict(list)
    for clue in clues:
        if clue.cause == ports.EXTRA_WEIGHTS.id:
            partners.update((key, key) for key in clue.keys)
        if not clue.keys or not partners.keys().isdisjoint(clue.keys):
            by_cause[clue.cause].append(clue)
    found = []
    for name, alike in by_cause.items():
        keys = [partners[key] for clue in alike for key in clue.keys if key in partners]
        places = dict.fromkeys((key in seen.old.weights and seen.old.weights[key].layer) or key for key in keys)
        cause = _cause(name, alike, tuple(places) or (alike[0].line or LOSS,))
        found.append(PortCause(cause, alike[0].line, seen.number, keys))
    return found


def causes_of_mismatches(mismatches: Sequence[Mismatch]) -> Iterator[Cause]:
    for name in dict.fromkeys(each.cause for each in mismatches if each.code):
        alike = [each for each in mismatches if each.cause == name]
        more = f" So {'do' if len(alike) > 2 else 'does'} {len(alike) - 1} more" if len(alike) > 1 else ""
        first = Clue(name, alike[0].line, f"{alike[0].key!r} differs: {alike[0].detail}{more and '.' + more}")
        code = "\n".join(dict.fromkeys(line for each in alike for line in each.code.splitlines()))
        yield _cause(name, [Clue(name, first.line, first.seen, code)], tuple(each.key for each in alike))


def _cause(name: str, clues: Sequence[Clue], places: tuple[str, ...]) -> Cause:
    change = ports.BY_ID[name]
    sentences = dict.fromkeys(
        f"At {clue.line}, {clue.seen}." if clue.line else f"{clue.seen[0].upper()}{clue.seen[1:]}." for clue in clues
    )
    code = "\n".join(dict.fromkeys(clue.code for clue in clues if clue.code))
    return Cause(name, " ".join([*sentences, change.what]), fix(change.advice, code), places)
