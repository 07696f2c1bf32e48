"""The verdict as a classifier: no planted fault above the tolerance is OK, and no model differs from itself."""

import itertools

import numpy as np
import pytest

import legacy_grads as lg

from . import planted

TOLERANCE = {"float64": 1e-10, "float32": 1e-4, "mixed_float16": 2e-2, "mixed_bfloat16": 1e-1}
REQUEST = {"training": True, "wrt": ["weights", "inputs"]}
# How the old side's rounding is known: from float64, from the order of rows, or not at all.
EVIDENCE = ("float64", "op by op", "version 1")
SEEDS = 8


def marks_of(dtype, evidence, seed):
    if (dtype, evidence, seed) == ("float32", "float64", 0):
        return []
    return [pytest.mark.slow if seed < 1 else pytest.mark.thorough]


CASES = [pytest.param(*case, marks=marks_of(*case)) for case in itertools.product(TOLERANCE, EVIDENCE, range(SEEDS))]


@pytest.mark.parametrize(("dtype", "evidence", "seed"), CASES)
def test_random_models_with_and_without_faults(dtype, evidence, seed, eager, tmp_path):
    if eager.name != "keras3":
        pytest.skip("only Keras 3 has every dtype on the CPU")
    seed += SEEDS * (len(EVIDENCE) * list(TOLERANCE).index(dtype) + EVIDENCE.index(evidence))
    family, path, random = planted.Family(eager, seed), tmp_path / "old.npz", np.random.RandomState(seed)
    op_by_op = evidence == "op by op"
    lg.record(family.model(dtype, planted.TWINS["same"], op_by_op=op_by_op), family.x, family.y, path, **REQUEST)
    if evidence == "version 1":
        planted.as_version_1(path)

    report = lg.verify(family.model(dtype, planted.TWINS["rounds otherwise"], op_by_op=op_by_op), path)
    assert report.ok if evidence == "float64" else report.verdict != "different", str(report)

    right, caught = family.true_gradients(planted.TWINS["same"]), 0
    for name in ["factor", *random.choice(list(planted.FAULTS), 2, replace=False)]:
        least = 4 * max(TOLERANCE[dtype], 1e-6)
        size = float(np.exp(random.uniform(np.log(least), np.log(6))))
        error = planted.true_error(right, family.true_gradients(planted.FAULTS[name], size))
        if error > 2 * max(TOLERANCE[dtype], 1e-6):  # nearer than that, rounding decides
            report = lg.verify(family.model(dtype, planted.FAULTS[name], size, op_by_op), path)
            assert report.verdict == "different" if evidence == "float64" else not report.ok, f"{name} {size}: {report}"
            caught += 1
    assert caught
