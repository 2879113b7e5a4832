import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import erf, softmax

from emmareport.embedding.cpu import PackedLinear, attend


def attention_in_float64(queries, keys, values):
    queries, keys, values = (part.double().numpy() for part in (queries, keys, values))
    weights = softmax(queries @ keys.transpose(0, 2, 1) * np.log(2), axis=-1)
    return (weights @ values).transpose(1, 0, 2)


@given(st.integers(1, 500), st.sampled_from([8, 16, 24, 64]))
def test_attention_matches_the_formula(length, size):
    parts = torch.randn(3, 2, length, size, generator=torch.Generator().manual_seed(length))
    np.testing.assert_allclose(attend(*parts), attention_in_float64(*parts), atol=5e-5)


@pytest.mark.parametrize("offset", [-30, 0, 30])
def test_attention_survives_scores_beyond_the_range_of_float32(offset):
    queries, keys, values = torch.randn(3, 3, 300, 16, generator=torch.Generator().manual_seed(0))
    queries += 1
    keys += offset  # shifts whole rows of scores by hundreds
    queries[1] *= 25  # spreads one head's scores over hundreds
    expected = attention_in_float64(queries, keys, values)
    np.testing.assert_allclose(attend(queries, keys, values), expected, atol=5e-3)


def test_the_fused_gelu_is_the_exact_one():
    rows = torch.linspace(-8, 8, 4000).view(-1, 4)
    expected = rows.double().numpy() * (1 + erf(rows.double().numpy() / np.sqrt(2))) / 2
    # The tanh approximation is off by up to 5e-4.
    np.testing.assert_allclose(
        PackedLinear(torch.eye(4), None, gelu=True)(rows), expected, atol=3e-6
    )
