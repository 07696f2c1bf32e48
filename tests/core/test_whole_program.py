"""The rules by which a whole program is compared, on arrays alone."""

import numpy as np
import pytest

from legacy_grads._compare.checks import schedules
from legacy_grads._compare.checks.evaluations import Evaluations
from legacy_grads._compare.checks.orders import Stream
from legacy_grads._compare.checks.steps import Checks
from legacy_grads._compare.records.evaluations import Evaluation
from legacy_grads._compare.records.orders import DATASET, FIT, PYTHON, QUEUE, Order
from legacy_grads._watch.pace import Pace

from . import networks, threads

BLOCKS = [["Tanh"], ["Tanh"]]


def test_a_program_is_followed_to_its_end_or_to_the_limit():
    short, long = (networks.program(BLOCKS, rounds=rounds) for rounds in (30, 300))
    report = threads.parity(short, short, None)
    assert report.ok and report.complete and "to the program's end" in str(report)
    report = threads.parity(long, long, None)
    assert report.ok and not report.complete and "up to step 200" in str(report)


def test_each_fault_is_listed_once_and_can_be_accepted():
    faults = {**dict.fromkeys(range(3, 9), "labels"), **dict.fromkeys(range(25, 28), "rate"), 29: "dropout"}
    programs = networks.program(BLOCKS, rounds=30), networks.program(BLOCKS, faults=faults, rounds=30)
    report = threads.parity(*programs, None)
    assert [(each.id, each.step) for each in report.differences] == [
        ("data:y 0", 3),
        ("sgd_learning_rate", 25),
        ("forward:loss", 29),
    ]
    ids = [each.id for each in report.differences]
    assert threads.parity(*programs, None, accept=ids[:2]).first_difference.step == 29
    report = threads.parity(*programs, None, accept=ids)
    assert report.ok and not report.complete


def test_an_accepted_rate_excuses_no_other_fault_of_the_update():
    def faulty(framework):
        descend = framework.descend
        framework.descend = lambda gradients, rate: descend(
            {**gradients, "Variable_0": 2 * gradients["Variable_0"]}, rate
        )
        networks.program(BLOCKS, faults=networks.from_step(1, "rate"))(framework)

    report = threads.parity(networks.program(BLOCKS), faulty, accept=["sgd_learning_rate"])
    assert [(each.id, each.is_accepted) for each in report.differences] == [
        ("sgd_learning_rate", True),
        ("update:Variable_0", False),
    ]
    assert report.verdict == "different" and "<code>update:Variable_0</code>" in report.to_html()


def evaluation(kind, values, inputs=(), line="train.py:1"):
    return Evaluation(
        kind, line, 1, {name: np.asarray(value, "float32") for name, value in values.items()}, list(inputs)
    )


def compared(olds, news, takes=None):
    evaluations = Evaluations(Checks(None, None))
    evaluations.offer([each.thinned(64) for each in olds])
    for new in news:
        evaluations.follow(new, takes, has_other_data=False)
    return {row.key: row.status for row in evaluations.taken() if not row.ok}, sum(evaluations.lone.values())


def test_evaluations_are_paired_by_their_data_in_any_order():
    train, test = evaluation("evaluate", {"loss": 1}, [5.0]), evaluation("evaluate", {"loss": 2}, [7.0])
    assert compared([train, test], [test, train]) == ({}, 0)
    assert compared([train, test], [test]) == ({}, 1)
    assert compared([train, test], [evaluation("evaluate", {"loss": 1}, [7.0])])[0] == {"evaluate/loss": "differs"}
    assert compared([test], [evaluation("evaluate", {"loss": 2}, [7.1])])[0] == {"evaluate/data": "differs"}


def test_automatic_names_are_paired_by_value_and_chosen_ones_are_not():
    old = evaluation("validation", {"val_dense_1_loss": 1, "val_dense_2_loss": 2})
    assert compared([old], [evaluation("validation", {"val_dense_loss": 1, "val_dense_1_loss": 2})]) == ({}, 0)
    old = evaluation("validation", {"val_a": 1, "val_b": 2})
    assert len(compared([old], [evaluation("validation", {"val_a": 2, "val_b": 1})])[0]) == 2


def test_one_entry_of_a_large_result_shows():
    values = np.random.RandomState(0).rand(1000)
    for at in range(0, 1000, 97):
        spoilt = values + (np.arange(1000) == at)
        assert compared([evaluation("predict", {"output 0": values})], [evaluation("predict", {"output 0": spoilt})])[0]


def test_logits_are_not_held_against_probabilities():
    logits = np.random.RandomState(0).randn(5, 3)
    old = evaluation("run", {"logits:0": logits}, [3.0])
    softmax = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert compared([old], [evaluation("predict", {"output 0": softmax}, [3.0])]) == ({}, 2)
    assert compared([old], [evaluation("predict", {"output 0": logits[::-1]}, [3.0])])[0] == {"run/logits:0": "differs"}


def test_a_tie_is_excused_only_where_a_nudge_breaks_it_too():
    old, new = (evaluation("run", {"classes:0": classes}) for classes in ([0, 1, 2], [0, 2, 2]))
    assert compared([old], [new], lambda: [(old.values, new.values)])[0] == {}
    elsewhere = {"classes:0": np.float32([2, 2, 2])}
    assert compared([old], [new], lambda: [(elsewhere, new.values)])[0] == {"run/classes:0": "differs"}


def mismatches(seed, orders, rows=64, steps=40, change=lambda x, y: (x, y), reshuffles=True):
    random = np.random.RandomState(seed)
    x = random.randn(rows, 5).astype("float32")
    y = (x[:, :1] > 0).astype("float32")

    def batches(x, y, reshuffles):
        order = random.permutation(rows)
        while True:
            yield from ((x[part], y[part]) for part in order.reshape(-1, 8))
            order = random.permutation(rows) if reshuffles else order

    stream = Stream(1)
    stream.orders, stream.unordered_at = orders, 1
    for _, old, new in zip(range(steps), batches(x, y, True), batches(*change(x, y), reshuffles)):
        stream.add({"x": (old[0], new[0]), "y": (old[1], new[1])})
    return [each.cause or each.direction for each in stream.mismatches(has_seen_all=True)]


QUEUES = Order(QUEUE, True), Order(QUEUE, True)


@pytest.mark.parametrize(("rows", "steps"), [(16, 1), (16, 30), (64, 3), (64, 40), (4000, 20)])
def test_two_orders_of_one_dataset_raise_no_alarm(rows, steps):
    for orders in (QUEUES, (Order(FIT, True), Order(PYTHON)), (Order(FIT, True), Order(DATASET, True))):
        assert not any(mismatches(seed, orders, rows, steps) for seed in range(20))


def test_other_rows_show_in_any_order():
    assert mismatches(0, QUEUES, change=lambda x, y: (1.001 * x, y)) == ["data"]
    assert mismatches(0, QUEUES, change=lambda x, y: (x, y[::-1])) == ["data"]
    assert mismatches(0, QUEUES, rows=4000, change=lambda x, y: (1.5 * x, y)) == ["data"]
    assert mismatches(0, (Order(FIT, True), Order(PYTHON)), reshuffles=False) == ["shuffling"]


@pytest.mark.parametrize("numbers", [10, 10**6])
def test_the_pace_reaches_a_far_end_and_skips_none_of_the_first_steps(numbers):
    pace, taken = Pace(), []
    for number in range(200_000):
        call = number % 2
        if pace.is_due(call):
            pace.count_taken(call)
            pace.stepped(numbers)
            taken.append(number)
        else:
            pace.count_skipped(call, 1)
    assert taken[:20] == list(range(20)) and len(taken) < 200 and taken[-1] > 60_000


def test_a_schedule_counts_only_up_to_the_programs_end():
    old, new = ({"step 0": np.where(last > schedules.RATE_STEPS, 0.1, 0.01)} for last in (5000, 6000))
    ((step, row),) = schedules.other_rates(old, new, 20, np.inf)
    assert 5000 <= step <= 5100 and row.status == "differs"
    assert not list(schedules.other_rates(old, new, 20, 4000))
    ((_, row),) = schedules.other_rates(old, {"settable 0": np.full(len(schedules.RATE_STEPS), 0.1)}, 20, np.inf)
    assert row.status == "unresolved"
