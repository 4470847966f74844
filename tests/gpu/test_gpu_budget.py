"""The plan for the device's memory."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")
pytest.importorskip("triton")

from tonari.search.cuda.budget import plan
from tonari.search.cuda.quantizer import width_for


@given(
    rows=st.integers(1, 2**31 - 1) | st.integers(1, 10**6),
    columns=st.integers(1, 5000),
    value_bytes=st.sampled_from([0, 1, 4, 8]),
    free=st.integers(50 << 20, 200 << 30),
    k=st.integers(1, 2000),
)
def test_a_plan_fits_the_free_memory_and_32_bit_offsets(rows, columns, value_bytes, free, k):
    budget = plan(rows, columns, value_bytes, free)
    held = rows if budget.resident_rows == rows else budget.resident_rows + budget.shard_rows
    assert held * (value_bytes * columns + 2 * width_for(columns)) + budget.workspace <= free
    groups = -(-budget.shard_rows // 2)
    assert budget.pass_queries(groups, 2 * k) * groups < 2**31
    assert budget.verified_queries(budget.shard_rows) * budget.shard_rows < 2**31
    assert budget.block_queries(k) >= 1


def test_a_million_embeddings_are_one_resident_shard_of_a_large_device():
    budget = plan(1 << 20, 768, 4, 24 << 30)
    assert budget.shard_rows == budget.resident_rows == 1 << 20
