"""A large table is compared by the rows that move. That must find all that comparing it whole finds."""

import numpy as np
import pytest

from legacy_grads._compare.checks.steps import Checks
from legacy_grads._compare.records import sparse_rows
from legacy_grads._compare.records.sparse_rows import SparseRows
from legacy_grads._compare.stored.thinning import weight_after

SHAPE = (2**18 + 1, 4)
RANDOM = np.random.RandomState(0)
TABLE, SLICES = (RANDOM.randn(*shape).astype("float32") for shape in (SHAPE, (4, 4)))
ROWS = np.array([7, 3, 7, 90000])


def failing(new_rows=ROWS, rate=0.1, decay=0.0, as_given=lambda gradient: gradient):
    old, new = (SparseRows.summed(rows, SLICES, SHAPE) for rows in (ROWS, new_rows))
    after = sparse_rows.change(TABLE, TABLE - 0.1 * old.dense())
    assert isinstance(after, SparseRows) and np.array_equal(weight_after(TABLE, after), TABLE - 0.1 * old.dense())
    checks = Checks(None, None)
    rows = checks.gradients({"table": (old, as_given(new))})
    rows += checks.updates({"table": (TABLE, after, TABLE - rate * new.dense() - decay * TABLE)}, {"table": ""})
    return [row.phase for row in rows if not row.ok]


def test_slices_of_one_row_are_summed():
    expected = np.zeros(SHAPE, "float32")
    np.add.at(expected, ROWS, SLICES)
    gradient = SparseRows.summed(ROWS, SLICES, SHAPE)
    assert np.array_equal(gradient.dense(), expected)
    assert np.array_equal(sparse_rows.added(gradient, gradient).dense(), 2 * expected)


@pytest.mark.parametrize("as_given", [lambda gradient: gradient, SparseRows.dense], ids=["sparse", "dense"])
def test_a_fault_shows_in_any_row(as_given):
    assert failing(as_given=as_given) == []
    assert failing(rate=0.101, as_given=as_given) == ["update"]
    assert "gradient" in failing(new_rows=np.array([7, 3, 7, 90001]), as_given=as_given)


def test_rows_that_only_the_new_side_moves_are_compared_too():
    assert failing(decay=1e-3) == ["update"]
