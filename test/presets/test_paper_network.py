import numpy as np
import pytest
import torch

from csi2pc_model.cli.bench_baseline import StockNetwork
from csi2pc_model.csi.packet import Stream
from csi2pc_model.csi.streams import Trace
from csi2pc_model.presets.paper import layers as paper_layers
from csi2pc_model.presets.paper.checkpoint import from_stock
from csi2pc_model.presets.paper.features import amplitude_and_phase, paper_input
from csi2pc_model.presets.paper.network import PaperNetwork, regulariser
from csi2pc_model.presets.paper.settings import PaperSettings


def twins(settings):
    torch.manual_seed(0)
    stock = StockNetwork(settings, 2, 5)
    for parameter in stock.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    ours = PaperNetwork(settings, 2, 5)
    ours.load_state_dict(from_stock(stock.state_dict(), settings.heads)[1].state_dict())
    return stock, ours


def test_the_defaults_have_the_released_networks_size():
    with torch.device("meta"):
        network = PaperNetwork(PaperSettings(head="two-layer"), 3, 114)
    assert sum(parameter.numel() for parameter in network.parameters()) == 30_367_747


def test_outputs_and_gradients_are_those_of_stock_layers(tiny):
    stock, ours = twins(tiny.model_copy(update={"dropout": 0.0}))
    csi = torch.randn(3, 2, 5, 2, 10)
    for network in (stock, ours):
        network(csi).square().sum().backward()
    stock_gradients = {name: parameter.grad for name, parameter in stock.named_parameters()}
    wanted = from_stock(stock_gradients, tiny.heads)[1].state_dict()
    for name, parameter in ours.named_parameters():
        torch.testing.assert_close(parameter.grad, wanted[name], rtol=1e-3, atol=1e-3)
    ours.eval().fold_constants()
    torch.testing.assert_close(ours(csi), stock.eval()(csi))


def test_dropout_scatters_the_points_as_that_of_stock_layers_does(tiny):
    stock, ours = twins(tiny)
    csi = torch.randn(1, 2, 5, 2, 10).expand(1000, -1, -1, -1, -1)
    with torch.no_grad():
        (deviation, mean), (stock_deviation, stock_mean) = (torch.std_mean(net(csi), 0) for net in (ours, stock))
    assert deviation.mean() / stock_deviation.mean() == pytest.approx(1, abs=0.015)
    assert ((mean - stock_mean) / stock_deviation).abs().max() < 0.2


def test_attention_drops_its_share_of_the_weights_and_keeps_their_sum():
    torch.manual_seed(0)
    flat = torch.zeros(4, 2, 101, 101)
    weights = paper_layers.attend(flat, flat, torch.eye(101).expand_as(flat), 0.1)
    assert (weights == 0).float().mean() == pytest.approx(0.1, abs=0.005)
    assert weights.sum(3).mean() == pytest.approx(1, abs=0.005)
    assert not torch.equal(weights[0, 0], weights[0, 1]) and not torch.equal(weights[0], weights[1])


def test_the_regulariser_is_equation_3():
    rotation = torch.linalg.qr(torch.randn(4, 4)).Q
    assert regulariser(rotation[None]) == pytest.approx(0, abs=1e-9)
    assert regulariser(torch.stack([2 * rotation, rotation])) == pytest.approx(4 * 3**2 / 4**2 / 2)


def trace(values, rate_hz=100):
    _, chains, tones = values.shape
    stamps = (np.arange(len(values)) * 1e9 / rate_hz).astype(np.int64)
    return Trace(Stream("csi", "", chains, 1, tuple(range(tones))), stamps, values.astype(np.complex64))


def random_csi(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)) @ [30, 30j]


def test_the_input_is_scaled_decibels_and_raw_phase_with_zeros_filled():
    values = random_csi(10, 3, 8)
    values[4, 1, 2] = 0
    decibels = 20 * np.log10(np.abs(np.where(values == 0, np.nan, values)))
    decibels[4, 1, 2] = np.nanmean(decibels[4])
    wanted = np.stack([(decibels - decibels.min()) / np.ptp(decibels), np.angle(values)]).transpose(2, 3, 0, 1)
    got = paper_input([trace(values)], PaperSettings())
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, (wanted - wanted.mean()) / wanted.std(ddof=1), atol=1e-5)
    fixed = paper_input([trace(values)], PaperSettings(input_moments=(1, 2)))
    np.testing.assert_allclose(fixed, (wanted - 1) / 2, atol=1e-5)


def test_any_packet_rate_and_a_short_window_fill_the_slots():
    values = random_csi(100, 1, 4)
    fast = amplitude_and_phase([trace(values, 1000)], PaperSettings())
    np.testing.assert_allclose(fast[0, :, 1].T, np.angle(values[[*range(14, 95, 10), 99], 0]), atol=1e-5)
    single = paper_input([trace(np.ones((1, 1, 4)))], PaperSettings())
    assert single.shape == (1, 4, 2, 10) and np.isfinite(single).all()


def test_receivers_stand_side_by_side_even_if_one_is_narrow_or_silent():
    window = [trace(random_csi(10, 3, 8)), trace(random_csi(10, 1, 5)), trace(random_csi(0, 2, 8))]
    features = paper_input(window, PaperSettings())
    assert features.shape == (6, 8, 2, 10) and np.isfinite(features).all()
