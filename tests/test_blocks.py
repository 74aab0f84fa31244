import pytest
from hypothesis import given
from hypothesis import strategies as st

from vibrolab._arrays import BLOCK_SIZE, map_blocks


@given(
    n=st.integers(1, 200),
    rows_per_block=st.integers(1, 20),
    n_jobs=st.sampled_from([1, 2, 7, -1, None]),
)
def test_blocks_cover_each_row_once_in_order(n, rows_per_block, n_jobs):
    blocks = map_blocks(lambda block: range(n)[block], n, BLOCK_SIZE // rows_per_block, n_jobs)
    assert [row for block in blocks for row in block] == list(range(n))


@pytest.mark.parametrize("failing_block", range(6))
def test_block_exception_propagates_to_caller(failing_block):
    with pytest.raises(ZeroDivisionError):
        map_blocks(lambda block: 1 / (block.start - failing_block), 6, BLOCK_SIZE, 3)
