"""Why a PyTorch port differs. It finds out itself what shows in its gradients. The rest is found here."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Collection, Iterator, NamedTuple, Sequence

from ... import _changes as changes
from ..._changes import ports
from ..records.ports import MEAN, VARIANCE, Clue
from ..records.row import Row
from ..records.steps import LOSS, MOVES, UPDATE, Clipping, Mismatch, OptimizerFacts
from ..report.contents import Cause
from . import port_fixes
from .port_fixes import as_code
from .rule import fix
from .step_evidence import StepEvidence, StepSide

_CLIPS = {
    "all": ("all gradients by one norm of", "torch.nn.utils.clip_grad_norm_(parameters, {:g})"),
    "each": ("each gradient by its own norm of", "for p in parameters:\n    torch.nn.utils.clip_grad_norm_(p, {:g})"),
    "value": ("each entry at", "torch.nn.utils.clip_grad_value_(parameters, {:g})"),
}


class PortCause(NamedTuple):
    cause: Cause
    line: str
    step: int
    updates: Collection[str]  # the old keys in whose updates it shows; none if it shows in the pass


def causes_in_port(seen: StepEvidence) -> list[PortCause]:
    moved = [row for row in seen.failing if row.phase in (UPDATE, MOVES) and row.key in seen.new.weights]
    partners = {seen.new.weights[row.key].key: row.key for row in moved}
    trained = tuple(key for key, old in partners.items() if _role(seen, old) not in (MEAN, VARIANCE))
    clues = [*seen.new.facts.clues, *_in_statistics(seen, moved)]
    if trained and len(seen.old.facts.optimizers) == len(seen.new.facts.optimizers):
        for old, new in zip(seen.old.facts.optimizers, seen.new.facts.optimizers):
            sides = (
                side._replace(facts=side.facts.with_optimizer(its)) for side, its in ((seen.old, old), (seen.new, new))
            )
            clues += [Clue(change.id, new.line, text, code, trained) for change, text, code in _in_optimizer(*sides)]
        clues += _in_clipping(seen, trained)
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


def _role(seen: StepEvidence, old_key: str) -> str:
    use = seen.new.weights[old_key].use
    return use.role if use else ""


def _differ(old: float, new: float) -> bool:
    return not math.isclose(old, new, rel_tol=1e-3)


def _in_optimizer(old: StepSide, new: StepSide) -> Iterator[tuple[ports.PortChange, str, str]]:
    name, version = new.optimizer.name, old.optimizers_keras
    epsilon, given = old.number("epsilon"), new.optimizer.given.get("eps")
    if not new.optimizer.settings or not old.optimizer.settings or old.facts.pytorch:
        return
    if old.kind in ("adam", "adamw") and new.kind in ("adam", "adamw") and _differ(epsilon, new.number("epsilon")):
        seen = f"epsilon is {epsilon:g} on the old side, and the port's {given:g} acts as {new.number('epsilon'):.3g}"
        yield ports.ADAM_EPSILON, seen, port_fixes.ADAM.format(epsilon=epsilon, name=name)
    if old.kind == new.kind == "rmsprop":
        rho = old.number("rho") or old.number("decay")
        is_under_root = (
            version is None or not changes.RMSPROP_EPSILON.applies_to(version) or bool(old.number("momentum"))
        )
        if is_under_root:
            numbers = {"start": version is None, "rho": rho, "momentum": old.number("momentum"), "epsilon": epsilon}
            yield (
                ports.RMSPROP_FORMULA,
                "the old RMSprop has another formula",
                port_fixes.RMSPROP.format(**numbers, name=name),
            )
        elif _differ(rho, new.number("rho")) or _differ(epsilon, new.number("epsilon")):
            seen = f"the decay and epsilon are {rho:g} and {epsilon:g} against {new.number('rho'):g} and {given:g}"
            yield ports.RMSPROP_FORMULA, seen, _constructor(new.optimizer, alpha=rho, eps=epsilon)
    if old.kind == new.kind == "adagrad":
        start, own = (side.number("initial_accumulator_value") for side in (old, new))
        if version is not None and not changes.ADAGRAD_EPSILON.applies_to(version):  # there it is under the root
            start, epsilon = start + epsilon, 0.0
        if _differ(start, own) or (not start and _differ(epsilon, new.number("epsilon"))):
            seen = f"the sums start at {start:g} against {own:g}, and epsilon is {epsilon:g} against {given:g}"
            yield ports.ADAGRAD_FORMULA, seen, _constructor(new.optimizer, initial_accumulator_value=start, eps=epsilon)
    has_momentum = old.number("momentum") and not _differ(old.number("momentum"), new.number("momentum"))
    is_one_rate = (
        not old.number("learning_rate")
        or old.number("decay")
        or not _differ(old.number("learning_rate"), new.number("learning_rate"))
    )
    if (
        old.kind == new.kind == "sgd"
        and has_momentum
        and is_one_rate
        and new.optimizer.given["rates"] > 1
        and not new.optimizer.given["hooks"]
    ):
        yield ports.MOMENTUM_BUFFER, "the rate has changed under momentum", port_fixes.MOMENTUM.format(name=name)


def _constructor(optimizer: OptimizerFacts, **settings: float) -> str:
    settings = {"lr": optimizer.settings.get("learning_rate", 0.0), **settings}
    words = ", ".join(f"{name}={value:.8g}" for name, value in settings.items())
    return f"{optimizer.name} = torch.optim.{optimizer.kind}(parameters, {words})"


def _in_clipping(seen: StepEvidence, keys: tuple[str, ...]) -> Iterator[Clue]:
    old, new = _clipping_of(seen.old), _clipping_of(seen.new)
    if old is not None and (new is None or new.kind != old.kind or _differ(old.limit, new.limit)):
        port = f"{_CLIPS[new.kind][0]} {new.limit:g}" if new else "nothing"
        text = f"the old side clips {_CLIPS[old.kind][0]} {old.limit:g}, and the port {port}"
        yield Clue(
            ports.GRADIENT_CLIPPING.id,
            new.line if new else seen.new.optimizer.line,
            text,
            _CLIPS[old.kind][1].format(old.limit),
            keys,
        )


def _clipping_of(side: StepSide) -> Clipping | None:
    version = side.optimizers_keras
    is_global = version is not None and changes.GLOBAL_CLIPNORM.applies_to(version)
    settings = {"global_clipnorm": "all", "clipnorm": "all" if is_global else "each", "clipvalue": "value"}
    found = [
        Clipping(kind, side.number(name)) for name, kind in settings.items() if side.number(name)
    ] or side.facts.clipping
    if side.facts.pytorch and len(found) > len(side.facts.optimizers) and found[0].kind == "all":
        return Clipping("each", found[0].limit, found[0].line)
    return found[0] if found else None


def _in_statistics(seen: StepEvidence, moved: Sequence[Row]) -> Iterator[Clue]:
    debiases = bool(seen.old.facts.family) and changes.MOVING_STATISTICS.applies_to(seen.old.keras)
    layers: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in (row for row in moved if _role(seen, row.key) in (MEAN, VARIANCE) and row.phase == UPDATE):
        layers[seen.new.weights[row.key].layer][_role(seen, row.key)] = row
    for layer, rows in layers.items():
        own, first = seen.new.facts.layers.get(layer), next(iter(rows.values()))
        old, new = seen.old.weights[first.key], seen.new.weights[first.key]
        if own is None or seen.old.facts.pytorch:
            continue
        kept = seen.old.facts.layers.get(old.layer or old.holder.rpartition("/")[2], {}).get("momentum")
        if kept is None and MEAN in rows and rows[MEAN].is_proportional:
            kept = 1 - own["momentum"] / rows[MEAN].slope
        share = 1 - kept if kept is not None else own["momentum"]
        now = share / (1 - kept ** own["updates"]) if debiases and old.layer and kept else share
        keys, call = (
            tuple(seen.new.weights[row.key].key for row in rows.values()),
            f"average_as_before({as_code(layer)})",
        )
        if now != share:
            factor = "(count if inputs[0].ndim == 4 else count - 1) / (count - 1 - norm.eps)"
            code = port_fixes.AVERAGES.format(
                factor=factor, momentum=f"{share:.6g} / (1 - {kept:.6g} ** (norm.num_batches_tracked.item() + 1))"
            )
        else:
            code = port_fixes.AVERAGES.format(factor="(count - 1) / count", momentum=f"{share:.6g}")
        found = []
        if MEAN in rows and _differ(now, own["momentum"]):
            if _differ(share, own["momentum"]):
                text = f"the old average keeps {1 - share:.6g} of itself, and the port's {1 - own['momentum']:.6g}"
                yield Clue(
                    ports.BATCH_NORM_MOMENTUM.id, new.line, text, f"{as_code(layer)}.momentum = {share:.6g}", keys
                )
            found = [(ports.BATCH_NORM_DEBIASING, "the old side debiases its averages")] * (now != share)
        elif MEAN not in rows and seen.agrees_forward():
            found = [(ports.BATCH_NORM_VARIANCE, "only the moving variance differs")]
        for change, text in found:
            yield from (Clue(change.id, new.line, text, code, keys), Clue(change.id, new.line, text, call, keys))
