import pytest
from hypothesis import given
from hypothesis import strategies as st

from orders.worker.feed import Coverage


@pytest.mark.parametrize(
    ("heard", "head"),
    [
        pytest.param([(10, 12), (12, 15)], 15, id="in order"),
        pytest.param([(10, 15), (10, 12)], 15, id="an old one again"),
        pytest.param([(10, 10)], 10, id="an empty one"),
        pytest.param([(12, 15)], 10, id="a gap"),
        pytest.param([(12, 15), (15, 20), (10, 12)], 20, id="a gap that is filled"),
        pytest.param([(12, 15), (10, 11)], 11, id="a gap that is half filled"),
        pytest.param([(12, 15), (17, 20), (10, 12)], 12, id="the first of two gaps"),
        pytest.param([(12, 15), (17, 20), (10, 17)], 20, id="both gaps"),
    ],
)
def test_the_head_moves_over_unbroken_runs_alone(heard, head):
    coverage = Coverage(10)

    for after, through in heard:
        coverage.add(after, through)

    assert coverage.head == head


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 4))))
def test_the_head_never_passes_a_change_that_was_not_heard(runs):
    coverage, heard = Coverage(0), set()

    for after, length in runs:
        coverage.add(after, after + length)
        heard.update(range(after + 1, after + length + 1))

        assert heard >= set(range(1, coverage.head + 1))
