"""Takes two sides through their training together."""

from __future__ import annotations

import dataclasses

from ..pairing.proposals import advice_on
from ..records.pairs import Plan
from ..report.training import TrainingReport
from ..sides import Launcher
from .one_run import Lockstep
from .search import confirmed_plan

_MOST_PLANS = 4


def compare_training(launcher: Launcher, steps: int | None, name: str) -> TrainingReport:
    """Runs both sides under the first guess at a pairing, and again if that is wrong.

    Without `steps` it goes as far as it can. `name` says what is compared, for the report's head.
    """
    lockstep = Lockstep(launcher, Plan(), steps)
    lockstep.take()
    if lockstep.survey.is_of_a_port:
        return _of_port(lockstep, launcher, steps, name)
    if lockstep.agrees or not lockstep.survey.old:
        return lockstep.report(name)
    proposals = lockstep.survey.proposals(launcher.options.names)
    doubted = proposals.doubted & lockstep.survey.trained
    if lockstep.survey.confirms(doubted):
        return lockstep.report(name)
    plans = [Plan(pairs, proposals.revised(pairs)) for pairs in proposals.pairings]
    untried = [plan for plan in plans if plan.revised and len(plans) > 1]
    plan = confirmed_plan(launcher, untried, doubted) or plans[0]
    if plan.revised:
        launcher.options.progress("Starting again, with the weights paired in another way")
        lockstep = Lockstep(launcher, plan, steps)
        lockstep.take()
    report = lockstep.report(name)
    report = dataclasses.replace(report, notes=(*report.notes, *proposals.notes(plan.pairs)))
    if report.verdict != "different" or report.causes:
        return report
    # Weights that were made in another order may have had their noise drawn in another order too.
    may_have_other_noise = (
        lockstep.survey.has_alike_draws if plan.revised else proposals.doubted and lockstep.survey.has_alike_bare_draws
    )
    is_unconfirmed = (untried or proposals.leave_doubt() or may_have_other_noise) and not lockstep.survey.confirms(
        doubted
    )
    if is_unconfirmed or (plan.revised and proposals.are_by_order([row.key for row in report.rows if not row.ok])):
        return dataclasses.replace(report, differences=())._with_unconfirmed_pairs(proposals.advice())
    return report


def _of_port(lockstep: Lockstep, launcher: Launcher, steps: int | None, name: str) -> TrainingReport:
    """A port looks for its own pairing, anew at each step that brings further weights."""
    for left in reversed(range(_MOST_PLANS)):
        if lockstep.better_plan is not None:
            launcher.options.progress("Starting again, with the weights paired in another way")
            lockstep = Lockstep(launcher, lockstep.better_plan, steps, may_replan=bool(left))
            lockstep.take()
    report = lockstep.report(name)
    if report.verdict == "different" and lockstep.doubted:
        return dataclasses.replace(report, differences=(), causes=())._with_unconfirmed_pairs(
            advice_on(lockstep.doubted)
        )
    return report
