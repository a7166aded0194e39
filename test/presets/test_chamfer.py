import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from csi2pc_model.cli.bench_baseline import stock_chamfer
from csi2pc_model.presets.common.chamfer import chamfer, nearest


@given(st.integers(1, 7), st.sampled_from([1, 2, 37, 300, 700]), st.sampled_from([1, 50, 333, 900]))
def test_value_and_gradient_are_those_of_cdist(batch, n, m):
    generator = torch.Generator().manual_seed(batch * n + m)
    a, b = (torch.randn(batch, count, 3, generator=generator, requires_grad=True) for count in (n, m))
    ours, stock = chamfer(a, b), stock_chamfer(a.double(), b.double())
    assert ours.item() == pytest.approx(stock.item(), rel=1e-5)
    for got, wanted in zip(torch.autograd.grad(ours, (a, b)), torch.autograd.grad(stock, (a, b)), strict=True):
        assert ((got - wanted).abs().amax(2) > 1e-6).sum() <= 4  # float32 may settle a near tie the other way


def test_it_is_precise_far_from_the_origin_and_under_mixed_precision():
    torch.manual_seed(0)
    a, b = torch.rand(2, 1, 200, 3) + 1000
    with torch.autocast("cpu", torch.bfloat16):
        there, back = nearest(a, b)
    exact = (a[:, :, None] - b[:, None]).norm(dim=3)
    torch.testing.assert_close((there, back), (exact.amin(2), exact.amin(1)))


def test_points_that_coincide_have_no_loss_and_a_finite_gradient():
    a = torch.arange(30.0).view(1, 10, 3).requires_grad_()
    loss = chamfer(a, a.detach())
    loss.backward()
    assert loss == 0 and not a.grad.any()
